"""`mosesplug evaluate`: sacrebleu's BLEU and chrF, with its paired bootstrap test."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from unittest import mock

from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest
from tabulate import tabulate

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.files import read_parallel

RESAMPLES = 1000


@dataclass(frozen=True)
class Score:
    value: float
    margin: float  # half the 95% confidence interval
    p_value: float | None  # against the baseline


@dataclass(frozen=True)
class Evaluation:
    systems: Sequence[StrPath]
    scores: dict[str, list[Score]]  # by metric, in the order of the systems
    signatures: dict[str, str]
    references: list[list[str]]
    outputs: list[list[str]]  # by system
    bleu: BLEU

    def table(self) -> str:
        headers, columns = ["system"], [[os.fspath(system) for system in self.systems]]
        for metric, scores in self.scores.items():
            headers += [metric, "95% CI", "p"]
            columns += [
                [f"{score.value:.2f}" for score in scores],
                [f"+-{score.margin:.2f}" for score in scores],
                ["-" if score.p_value is None else f"{score.p_value:.3f}" for score in scores],
            ]
        table = tabulate(zip(*columns, strict=True), headers, "plain", disable_numparse=True)
        return "\n".join([table, "", *(f"{m}: {s}" for m, s in self.signatures.items())])


def evaluate(
    references: Sequence[StrPath], systems: Sequence[StrPath], tokenize: str = "none", seed: int = 1
) -> Evaluation:
    """The first system is the baseline."""
    truths, outputs = _read(references, systems)
    metrics = {
        "BLEU": BLEU(tokenize=tokenize, force=True, references=truths),
        "chrF": CHRF(references=truths),
    }
    logging.getLogger("sacrebleu").setLevel(logging.WARNING)
    # sacrebleu takes its seed from the environment only, and reads 0 as none.
    with mock.patch.dict(os.environ, SACREBLEU_SEED=str(seed or 12345)):
        named = [(str(i), output) for i, output in enumerate(outputs)]
        signatures, results = PairedTest(named, metrics, None, "bs", RESAMPLES)()
    scores = {}
    for metric, name in zip(metrics, signatures, strict=True):
        scores[metric] = [
            # For equal outputs sacrebleu reports its smallest p-value, where the right one is 1.
            Score(r.score, r.ci, 1.0 if i and r.score == results[name][0].score else r.p_value)
            for i, r in enumerate(results[name])
        ]
    named_signatures = dict(zip(metrics, map(str, signatures.values()), strict=True))
    return Evaluation(systems, scores, named_signatures, truths, outputs, metrics["BLEU"])


def corpus_bleu(references: Sequence[StrPath], system: StrPath) -> float:
    """Of tokenised text."""
    truths, (output,) = _read(references, [system])
    return float(BLEU(tokenize="none", force=True).corpus_score(output, truths).score)


def _read(
    references: Sequence[StrPath], systems: Sequence[StrPath]
) -> tuple[list[list[str]], list[list[str]]]:
    rows = list(read_parallel([*references, *systems]))
    if not rows:
        raise MosesplugError("the file is empty", references[0])
    texts = [[line.decode() for line in column] for column in zip(*rows, strict=True)]
    return texts[: len(references)], texts[len(references) :]

"""One self-contained HTML page that shows where a system gains and loses."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from importlib.resources import files

import jinja2
import numpy as np
from sacrebleu.metrics import CHRF

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.files import open_output, read_lines, split_words
from mosesplug.formats.weights import Weights
from mosesplug.rescore.evaluate import Evaluation

_BANDS = 5  # of sentence length, with about equal numbers of sentences
_EXAMPLES = 10  # of gains, and of losses

Marked = list[tuple[str, bool]]  # stretches of text, and whether the other translation lacks them


@dataclass(frozen=True)
class Band:
    shortest: int
    longest: int
    sentences: int
    bleus: list[float]  # by system


@dataclass(frozen=True)
class Change:
    line: int
    gain: float  # in the sentence's chrF
    source: str | None
    reference: str
    before: Marked
    after: Marked


def write_report(
    path: StrPath, evaluation: Evaluation, source: StrPath | None, weights: Weights | None
) -> None:
    references = evaluation.references[0]
    sources = [line.decode() for line in read_lines(source)] if source else None
    if sources is not None and len(sources) != len(references):
        message = f"has {len(sources)} lines, but the references have {len(references)}"
        raise MosesplugError(message, source)
    template = files(__package__).joinpath("report.html").read_text("utf-8")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page = environment.from_string(template).render(
        names=[os.fsencode(system).decode(errors="replace") for system in evaluation.systems],
        scores=evaluation.scores,
        signatures=evaluation.signatures,
        sentences=len(references),
        measured="source" if sources else "reference",
        bands=list(_bands(evaluation, sources or references)),
        weights=weights.values if weights else {},
        changes=[_changes(evaluation, output, sources) for output in evaluation.outputs[1:]],
    )
    with open_output(path) as out:
        out.write(page.encode())


def _words(line: str) -> list[str]:
    return [word.decode() for word in split_words(line.encode())]


def _bands(evaluation: Evaluation, lines: Sequence[str]) -> Iterator[Band]:
    lengths = np.array([len(_words(line)) for line in lines])
    band_of = np.searchsorted(np.quantile(lengths, np.arange(1, _BANDS) / _BANDS), lengths)
    for band in np.unique(band_of):
        rows = np.flatnonzero(band_of == band)
        truths = [[text[i] for i in rows] for text in evaluation.references]
        bleus = [
            evaluation.bleu.corpus_score([output[i] for i in rows], truths).score
            for output in evaluation.outputs
        ]
        yield Band(lengths[rows].min(), lengths[rows].max(), len(rows), bleus)


def _changes(
    evaluation: Evaluation, output: Sequence[str], sources: Sequence[str] | None
) -> dict[str, list[Change] | int]:
    baseline, references, chrf = evaluation.outputs[0], evaluation.references, CHRF()

    def gain(i: int) -> float:
        truths = [text[i] for text in references]
        before, after = (chrf.sentence_score(text[i], truths).score for text in (baseline, output))
        return float(after - before)

    def change(i: int) -> Change:
        source = sources[i] if sources else None
        return Change(i + 1, gains[i], source, references[0][i], *_marked(baseline[i], output[i]))

    gains = {i: gain(i) for i, line in enumerate(output) if _words(line) != _words(baseline[i])}
    largest = sorted(gains, key=lambda i: -abs(gains[i]))
    better, worse = ([i for i in largest if sign * gains[i] > 0] for sign in (1, -1))
    return {
        "changed": len(gains),
        "better": len(better),
        "worse": len(worse),
        "gains": [change(i) for i in better[:_EXAMPLES]],
        "losses": [change(i) for i in worse[:_EXAMPLES]],
    }


def _marked(before: str, after: str) -> tuple[Marked, Marked]:
    old, new = _words(before), _words(after)
    edits = SequenceMatcher(None, old, new).get_opcodes()
    return (
        [(" ".join(old[i:j]), edit != "equal") for edit, i, j, _, _ in edits if i < j],
        [(" ".join(new[i:j]), edit != "equal") for edit, _, _, i, j in edits if i < j],
    )

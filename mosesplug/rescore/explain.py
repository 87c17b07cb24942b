"""`mosesplug explain`: why one sentence's translations rank as they do."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np
from tabulate import tabulate

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.features import Features, by_label, parse_features
from mosesplug.formats.nbest import FEATURES, Hypotheses, read_nbest
from mosesplug.formats.sentences import Sentences
from mosesplug.formats.tuple_text import BOUNDARY_TEXT, spell_tuples
from mosesplug.formats.weights import Weights
from mosesplug.models.model import Model
from mosesplug.rescore import checks
from mosesplug.rescore.pool import recover_weights
from mosesplug.rescore.rescore import Rescorer, weighted
from mosesplug.rescore.source import Source

_SAMPLE_LINES = 3000  # that the list's weights are recovered from
_VISIBLE = 0.0005
_RECOVERED = (
    "This is the list's own ranking, with weights recovered from its totals.\n"
    "Give --weights to rank with the models."
)


def explain(
    rescorer: Rescorer,
    nbest: StrPath,
    source: StrPath,
    sentence: int,
    top: int,
    weights: Weights | None,
) -> str:
    line, old, sample = _find(nbest, source, sentence)
    new_totals = weighted(weights) if weights else lambda old, _: old.totals
    only = Source(source, iter([line]), range(sentence, sentence + 1))
    (new,) = replace(rescorer, new_totals=new_totals, checks_text=False).run(iter([old]), only)
    assert new is not None
    features = parse_features(new.columns[FEATURES], None, nbest, old.numbers)
    pairs = checks.parse(line, new, rescorer.needs_links).each()
    names = {label: getattr(model, "features", ()) for label, model in rescorer.scorers.items()}
    used = weights or _recovered(sample)

    parts = [f"Sentence {sentence}: {line.decode().strip()}"]
    for row, pair in zip(range(top), pairs, strict=False):
        parts.append(f"{row + 1}. {new.texts[row].decode().strip()}  (total {new.totals[row]:.3f})")
        for label, model in rescorer.scorers.items():
            if isinstance(model, Model) and len(
                (read := new.read(pair, model.reading)).source.keys
            ):
                parts.append(_steps(label, model, read))
        if row:
            parts.append(_lead(features, names, used, row, new.totals[0] - new.totals[row]))
    return "\n\n".join(parts if weights else [*parts, _RECOVERED]) + "\n"


def _find(
    nbest: StrPath, source: StrPath, sentence: int
) -> tuple[bytes, Hypotheses, list[Hypotheses]]:
    """The source line, its translations, and a sample of the list that ends with them."""
    sample: list[Hypotheses] = []
    size = 0
    for line, hypotheses in Source.whole(source).beside(read_nbest(nbest)):
        if hypotheses and hypotheses.sentence == sentence:
            return line, hypotheses, [*sample, hypotheses]
        if hypotheses and size < _SAMPLE_LINES:
            sample.append(hypotheses)
            size += len(hypotheses)
    raise MosesplugError(f"no line has the id {sentence}; ids count source lines from 0", nbest)


def _recovered(sample: Sequence[Hypotheses]) -> Weights:
    differences = np.concatenate([h.features.dense - h.features.dense[0] for h in sample])
    totals = np.concatenate([h.totals - h.totals[0] for h in sample])
    return Weights(by_label(sample[0].features.layout, recover_weights(differences.T, totals)))


def _steps(label: str, model: Model, pair: Sentences) -> str:
    (tuples,) = spell_tuples(pair, pair.tuples(model.design.kind))
    columns, sums = model.score_steps(pair), model.score_sentences(pair)[0]
    texts = [text.decode() for text in (*tuples, BOUNDARY_TEXT)]
    rows = [*zip(texts, *columns, strict=False), ("whole sentence", *sums)]
    return _table(rows, [label, *model.features])


def _lead(
    features: Features, names: dict[str, Sequence[str]], weights: Weights, row: int, lead: float
) -> str:
    """Each value's share in the best translation's lead over another, largest first."""
    best, other = features.row(0), features.row(row)
    for line, label, value in features.sparse:
        if line in (0, row) and label in weights.values:
            for side, wanted in ((best, 0), (other, row)):
                side.setdefault(label, [0])[0] += value * (line == wanted)
    rows: list[tuple[str, float | None, float | None, float | None, float]] = []
    for label, values in best.items():
        numbered = range(1, len(values) + 1) if len(values) > 1 else [""]
        for name, first, second, weight in zip_longest(
            names.get(label) or numbered,
            values,
            other[label],
            weights.values.get(label, ()),
            fillvalue=0,
        ):
            if abs(first - second) > _VISIBLE:
                share = weight * (first - second) + 0.0
                rows.append((f"{label} {name}".strip(), first, second, weight, share))
    if abs(rest := lead - sum(cells[-1] for cells in rows)) > 10 * _VISIBLE:
        rows.append(("other features", None, None, None, rest))
    rows.sort(key=lambda cells: -abs(cells[-1]))
    title = f"Why 1 leads {row + 1} by {lead:.3f}"
    return _table(rows, [title, "in 1", f"in {row + 1}", "weight", "share"])


def _table(rows: Sequence[Sequence[object]], headers: list[str]) -> str:
    table = tabulate(rows, headers, floatfmt=".3f", disable_numparse=[0] if rows else False)
    return textwrap.indent(table, "   ")

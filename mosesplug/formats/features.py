"""The feature field of an n-best line: `Name0= v v Name1= v Sparse0_key= v`."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice

import numpy as np

from mosesplug.errors import MosesplugError, StrPath, quote
from mosesplug.formats.column import Column, joined
from mosesplug.formats.files import split_words
from mosesplug.formats.sentences import parse_words
from mosesplug.kernel.fields import NUMBER
from mosesplug.kernel.struct import DoubleRows, Keys

Layout = dict[str, int]  # the dense labels in order, each with its number of values

_CURES = (  # by the first token of a field that has no label
    (re.compile(rb"[^=]+=.").match, "put a space after each '=', which Joshua leaves out"),
    (
        re.compile(rb"\d+-\d|[\d.e-]+,").match,
        "Marian puts alignments here, so decode without --alignment and --word-scores",
    ),
    (re.compile(rb"[-\d]").match, "decode without -labeled-n-best-list false"),
)


def is_sparse(label: str) -> bool:
    return "_" in label  # Moses' own rule


def parse_number(token: bytes) -> float:
    """Raises a ValueError that is fit to show."""
    try:
        if math.isfinite(value := float(token)) and b"_" not in token:
            return value
    except ValueError:
        pass
    raise ValueError(f"expected a finite number, found {quote(token.strip())}")


def parse_labelled(text: bytes) -> dict[str, list[float]]:
    """Labels and their values. Raises a ValueError that is fit to show."""
    features: dict[str, list[float]] = {}
    values = None
    for token in split_words(text):
        if len(token) > 1 and token.endswith((b"=", b":")):
            if (label := token[:-1].decode()) in features:
                raise ValueError(f"{label} stands twice")
            values = features[label] = []
        elif values is None:
            cure = next((f"; {cure}" for form, cure in _CURES if form(token)), "")
            raise ValueError(f"expected a label such as 'LM0= ', found {quote(token)}{cure}")
        else:
            values.append(parse_number(token))
    for label, values in features.items():
        if not values:
            raise ValueError(f"{label} has no values")
        if is_sparse(label) and len(values) > 1:
            raise ValueError(
                f"{label} has {len(values)} values, but Moses' tools take a name with an "
                "underscore for a sparse feature, which has one; rename it"
            )
    return features


def layout_of(features: dict[str, list[float]]) -> Layout:
    return {label: len(values) for label, values in features.items() if not is_sparse(label)}


@dataclass(frozen=True)
class Features:
    """The values of a run of lines."""

    layout: Layout
    dense: DoubleRows
    sparse: list[tuple[int, str, float]] = field(default_factory=list)  # row, label, value

    def row(self, index: int) -> dict[str, list[float]]:
        return by_label(self.layout, self.dense[index].tolist())


def by_label(layout: Layout, values: Iterable[float]) -> dict[str, list[float]]:
    remaining = iter(values)
    return {label: list(islice(remaining, count)) for label, count in layout.items()}


def parse_features(
    fields: Column, layout: Layout | None, path: StrPath, numbers: Sequence[int]
) -> Features:
    """Every line must have the dense features of `layout`, or else those of the first line."""
    if layout is None:
        layout = _parse_each(fields[:1], None, path, numbers).layout
    if (dense := fields.values(_pattern(tuple(layout.items())))) is not None:
        return Features(layout, dense)
    return _parse_each(fields, layout, path, numbers)


def _parse_each(
    fields: Column, layout: Layout | None, path: StrPath, numbers: Sequence[int]
) -> Features:
    rows, sparse = [], []
    for row, text in enumerate(fields):
        try:
            features = parse_labelled(text)
        except ValueError as error:
            raise MosesplugError(f"in the features, {error}", path, numbers[row]) from None
        found = layout_of(features)
        layout = found if layout is None else layout
        if found != layout:
            message = f"the features change from {describe(layout)} to {describe(found)}"
            raise MosesplugError(message, path, numbers[row])
        rows.append([value for label in layout for value in features[label]])
        sparse += [(row, label, v[0]) for label, v in features.items() if label not in layout]
    return Features(layout or {}, np.array(rows, np.float64), sparse)


@lru_cache
def _pattern(layout: tuple[tuple[str, int], ...]) -> Keys:
    keys = parse_words([label.encode() for label, _ in layout]).keys.tolist()
    tokens = ([key, *[NUMBER] * count] for key, (_, count) in zip(keys, layout, strict=True))
    return np.array([*chain.from_iterable(tokens)], np.uint64)


def describe(layout: Layout) -> str:
    return ", ".join(f"{label} ({count})" for label, count in layout.items()) or "none"


def with_feature(fields: Column, layout: Layout, label: str, values: DoubleRows) -> Column:
    """Put a feature at the end of each field, or in its place if `layout` has it."""
    texts = Column.printed(label.encode() + b"=" + b" %.7g" * values.shape[1], values)
    if label not in layout:
        return joined([fields.rstripped(), texts], b" ", b" ")
    old_text = re.compile(
        rb"(?<![^ \t])%b[=:](?:[ \t]+[^ \t]+){%d}" % (label.encode(), layout[label])
    )
    return Column.of([old_text.sub(text, old, 1) for old, text in zip(fields, texts, strict=True)])

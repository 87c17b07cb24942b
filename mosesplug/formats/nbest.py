"""Moses n-best lists: `id ||| text ||| features ||| total`, then optional fields."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mosesplug.errors import MosesplugError, StrPath, quote
from mosesplug.formats.features import Features, Layout, parse_features, parse_number
from mosesplug.formats.files import read_lines
from mosesplug.kernel.struct import Doubles

ID, TEXT, FEATURES, TOTAL, OPTIONAL = range(5)
SEPARATOR = b"|||"
MAX_HYPOTHESES = 1_000_000  # of one sentence

_LINKS = re.compile(rb"[ \t]*\d+-\d+(?![^ \t])").match
_SEGMENTS = re.compile(rb"[ \t]*\d+(-\d+)?=\d").match
# `-t` writes |0-1| after each phrase, and `-tt` adds scores inside the bars.
_MARKER = re.compile(rb"(?<![^ \t])\|\d+-\d+(?:,[^|]*)?\|(?![^ \t])[ \t]*")


@dataclass(frozen=True)
class Hypotheses:
    """The lines of one sentence, as columns of untouched fields."""

    path: StrPath
    sentence: int
    numbers: Sequence[int]
    columns: list[Sequence[bytes]]
    features: Features
    totals: Doubles

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def texts(self) -> Sequence[bytes]:
        """The translations, without segmentation markers."""
        texts = self.columns[TEXT]
        return [_MARKER.sub(b"", text) for text in texts] if b"|" in b"".join(texts) else texts

    @property
    def links(self) -> Sequence[bytes] | None:
        """The word alignments, or None if no field can be them. Empty ones are possible."""
        return self._optional_field(_LINKS)

    @property
    def segmentations(self) -> Sequence[bytes] | None:
        return self._optional_field(_SEGMENTS)

    def _optional_field(self, fits: Callable[[bytes], object]) -> Sequence[bytes] | None:
        blank = None
        for column in self.columns[OPTIONAL:]:
            first = next((field for field in column if field.strip()), None)
            if first is None:
                blank = column
            elif fits(first):
                return column
        return blank


def join_columns(columns: list[Sequence[bytes]]) -> list[bytes]:
    return list(map(SEPARATOR.join, zip(*columns, strict=True)))


def read_nbest(path: StrPath) -> Iterator[Hypotheses]:
    layout: Layout | None = None
    for sentence, numbers, rows in _sentences(path):
        columns: list[Sequence[bytes]] = list(zip(*rows, strict=True))
        features = parse_features(columns[FEATURES], layout, path, numbers)
        layout = features.layout
        totals = _totals(columns[TOTAL], path, numbers)
        yield Hypotheses(path, sentence, numbers, columns, features, totals)
    if layout is None:
        raise MosesplugError("the n-best list is empty", path)


def _sentences(path: StrPath) -> Iterator[tuple[int, list[int], list[list[bytes]]]]:
    sentence, id_field, width = -1, None, 0
    numbers: list[int] = []
    rows: list[list[bytes]] = []
    for number, line in enumerate(read_lines(path), 1):
        fields = line.split(SEPARATOR)
        if fields[ID] != id_field or len(fields) != width:
            if not line.strip():
                continue
            id_field, width = fields[ID], width or len(fields)
            following = _check_line(fields, width, sentence, path, number)
            if following != sentence and rows:
                yield sentence, numbers, rows
                numbers, rows = [], []
            sentence = following
        elif len(rows) == MAX_HYPOTHESES:
            raise MosesplugError(
                f"a sentence may have {MAX_HYPOTHESES:,} lines at most", path, number
            )
        numbers.append(number)
        rows.append(fields)
    if rows:
        yield sentence, numbers, rows


def _check_line(fields: list[bytes], width: int, sentence: int, path: StrPath, number: int) -> int:
    """The line's sentence id."""
    digits = fields[ID].strip()
    if len(fields) < OPTIONAL or not digits.isdigit() or len(digits) > 18:
        message = "expected an n-best line, 'id ||| text ||| features ||| total', found "
        raise MosesplugError(message + quote(SEPARATOR.join(fields)), path, number)
    if len(fields) != width:
        raise MosesplugError(
            f"{len(fields)} fields, where earlier lines have {width}", path, number
        )
    if int(digits) < sentence:
        message = f"id {int(digits)} follows id {sentence}; order the list with `sort -s -n -k1,1`"
        raise MosesplugError(message, path, number)
    return int(digits)


def _totals(fields: Sequence[bytes], path: StrPath, numbers: Sequence[int]) -> Doubles:
    totals: list[float] = []
    try:
        totals.extend(map(parse_number, fields))
    except ValueError as error:
        raise MosesplugError(f"in the total, {error}", path, numbers[len(totals)]) from None
    return np.array(totals)

"""Moses n-best lists: `id ||| text ||| features ||| total`, then optional fields."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from mosesplug.errors import MosesplugError, StrPath, quote
from mosesplug.formats.column import Column
from mosesplug.formats.features import Features, Layout, parse_features, parse_number
from mosesplug.formats.files import read_blocks, split_words
from mosesplug.formats.reading import Reading
from mosesplug.formats.sentences import Sentences
from mosesplug.kernel import fields
from mosesplug.kernel.struct import Doubles, Offsets

ID, TEXT, FEATURES, TOTAL, OPTIONAL = range(5)
SEPARATOR = b"|||"
MAX_HYPOTHESES = 1_000_000  # of one sentence
MAX_SENTENCE_BYTES = 1 << 30
ALL = range(sys.maxsize)

_ONE_NUMBER = np.array([fields.NUMBER], np.uint64)
_LINKS = re.compile(rb"[ \t]*\d+-\d+(?![^ \t])").match
_SEGMENTS = re.compile(rb"[ \t]*\d+(-\d+)?=\d").match
# Before 2013, Moses wrote a segmentation and then each side's links, as in `2=2,4 3=-1`.
_OLD_WIDTH, _OLD_LINKS = 7, re.compile(rb"(?:[ \t]*\d+=-?\d+(?:,\d+)*(?![^ \t]))+[ \t]*").fullmatch
# `-t` writes |0-1| after each phrase, and `-tt` adds scores inside the bars.
_MARKER = re.compile(rb"(?<![^ \t])\|\d+-\d+(?:,[^|]*)?\|(?![^ \t])[ \t]*")


@dataclass(frozen=True)
class Hypotheses:
    """The lines of one sentence, as columns of untouched fields."""

    path: StrPath
    sentence: int
    numbers: Sequence[int]
    columns: list[Column]
    features: Features
    totals: Doubles

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def texts(self) -> Sequence[bytes]:
        """The translations, without segmentation markers."""
        texts = self.columns[TEXT]
        return [_MARKER.sub(b"", text) for text in texts] if b"|" in texts.lines else texts

    @property
    def links(self) -> Sequence[bytes] | None:
        """The word alignments, or None if no field can be them. Empty ones are possible."""
        if len(self.columns) == _OLD_WIDTH and _OLD_LINKS(self.columns[-2][0]):
            return [_old_links(field) for field in self.columns[-2]]
        return self._optional_field(_LINKS)

    @property
    def segmentations(self) -> Sequence[bytes] | None:
        return self._optional_field(_SEGMENTS)

    def read(self, sentences: Sentences, reading: Reading) -> Sentences:
        """These lines, parsed, as a model reads them."""
        return reading.of(sentences, (self.path, self.path), self.numbers)

    def _optional_field(self, fits: Callable[[bytes], object]) -> Sequence[bytes] | None:
        blank = None
        for column in self.columns[OPTIONAL:]:
            first = column[0].strip() or next((field for field in column if field.strip()), None)
            if first is None:
                blank = column
            elif fits(first):
                return column
        return blank


def _old_links(field: bytes) -> bytes:
    groups = (word.partition(b"=") for word in split_words(field))
    return b" ".join(s + b"-" + t for s, _, ts in groups for t in ts.split(b",") if t != b"-1")


def read_nbest(path: StrPath, wanted: range = ALL) -> Iterator[Hypotheses]:
    """The sentences whose ids are `wanted`."""
    layout: Layout | None = None
    for sentence, pieces in groupby(_runs(path), attrgetter("sentence")):
        if sentence >= wanted.stop and layout is not None:
            return
        if sentence in wanted or layout is None:
            columns, numbers = _gathered(pieces, path)
            features = parse_features(columns[FEATURES], layout, path, numbers)
            layout, totals = features.layout, _totals(columns[TOTAL], path, numbers)
            if sentence in wanted:
                yield Hypotheses(path, sentence, numbers, columns, features, totals)
    if layout is None:
        raise MosesplugError("the n-best list is empty", path)


class _Run(NamedTuple):
    """The lines of one sentence that lie in one block of the file."""

    sentence: int
    text: bytes
    starts: Offsets  # as `find_fields` leaves them
    numbers: Offsets


def _runs(path: StrPath) -> Iterator[_Run]:
    width = sentence = 0
    for numbers, text in read_blocks(path):
        if not width:
            if text.isspace():
                continue
            width = max(text.lstrip().partition(b"\n")[0].count(SEPARATOR) + 1, OPTIONAL)
        starts, ids = (
            np.zeros((width + 1, len(numbers)), np.int64),
            np.empty(len(numbers), np.int64),
        )
        fields.find_fields(np.frombuffer(text, np.uint8), starts, ids)
        rows = np.flatnonzero(ids != fields.BLANK)
        if not len(rows):
            continue
        steps = np.diff(ids[rows], prepend=sentence)
        for first, end in pairwise([0, *(np.flatnonzero(steps[1:]) + 1).tolist(), len(rows)]):
            if steps[first] < 0:
                line = text[starts[0, rows[first]] :].partition(b"\n")[0]
                raise MosesplugError(_fault(line, width, sentence), path, numbers[rows[first]])
            run, sentence = rows[first:end], int(ids[rows[first]])
            yield _Run(sentence, text, starts.take(run, axis=1), run + numbers.start)


def _fault(line: bytes, width: int, sentence: int) -> str:
    parts = line.split(SEPARATOR)
    digits = parts[ID].lstrip(b" \t").rstrip()
    if len(parts) < OPTIONAL or not digits.isdigit() or len(digits) > 18:
        return f"expected an n-best line, 'id ||| text ||| features ||| total', found {quote(line)}"
    if len(parts) != width:
        return f"{len(parts)} fields, where earlier lines have {width}"
    return f"id {int(digits)} follows id {sentence}; order the list with `sort -s -n -k1,1`"


def _gathered(runs: Iterable[_Run], path: StrPath) -> tuple[list[Column], list[int]]:
    texts, starts, numbers, size = [], [], [], 0
    for run in runs:
        first, end = run.starts[0, 0], run.starts[-1, -1] - len(SEPARATOR)
        texts.append(run.text[first:end])
        starts.append(run.starts + (size - first))
        numbers += run.numbers.tolist()
        size += end - first
        if len(numbers) > MAX_HYPOTHESES or size > MAX_SENTENCE_BYTES:
            message = f"a sentence may have {MAX_HYPOTHESES:,} lines and 1 GiB at most"
            raise MosesplugError(message, path, numbers[: MAX_HYPOTHESES + 1][-1])
    text, bounds = b"".join(texts), np.concatenate(starts, axis=1)
    ends = bounds[1:] - len(SEPARATOR)
    return [Column(text, *span) for span in zip(bounds[:-1], ends, strict=True)], numbers


def _totals(column: Column, path: StrPath, numbers: Sequence[int]) -> Doubles:
    if (usual := column.values(_ONE_NUMBER)) is not None:
        return usual.ravel()
    totals: list[float] = []
    try:
        totals.extend(map(parse_number, column))
    except ValueError as error:
        raise MosesplugError(f"in the total, {error}", path, numbers[len(totals)]) from None
    return np.array(totals)

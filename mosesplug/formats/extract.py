"""Phrase pairs from extract.o, with their orientations counted, or from a phrase table."""

import contextlib
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mosesplug.errors import MosesplugError, StrPath, quote
from mosesplug.formats.features import parse_number
from mosesplug.formats.files import read_blocks
from mosesplug.formats.reordering_type import LABELS, UNITS, ReorderingType
from mosesplug.formats.sentences import parse_word_spans
from mosesplug.formats.sorting import sort_lines
from mosesplug.kernel.reordering import lines as kernels
from mosesplug.kernel.sentences import Words
from mosesplug.kernel.struct import Bytes, DoubleRows, IntRows, Offsets

_CHUNK_BYTES = 1 << 20
_HEAVIEST = 1e30


@dataclass(frozen=True)
class Rules:
    """A row for each phrase pair. A rule is a pair with one joint label."""

    text: Bytes
    pairs: IntRows  # as `group_lines` leaves them
    counts: DoubleRows  # [row, joint label] weighted
    lines: Offsets  # [row] unweighted

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, rows: slice | np.ndarray) -> "Rules":
        return Rules(self.text, self.pairs[rows], self.counts[rows], self.lines[rows])

    @property
    def lengths(self) -> IntRows:
        """[row] source words, target words"""
        return self.pairs[:, 3:]

    def spans(self, side: int) -> IntRows:
        start, middle, end = self.pairs.T[:3]
        gap = kernels.SEPARATOR_SIZE
        bounds = (
            (start, middle) if side == 0 else (middle + gap, np.maximum(end - gap, middle + gap))
        )
        return np.stack(bounds, axis=1)

    def words(self, side: int) -> Words:
        return parse_word_spans(self.text, self.spans(side))

    def lone_words(self, side: int) -> dict[bytes, int]:
        """How often each word is a phrase by itself, which is near its count in the corpus."""
        alone, counts = self[self.lengths[:, side] == 1], Counter[bytes]()
        for (start, end), lines in zip(
            alone.spans(side).tolist(), alone.lines.tolist(), strict=True
        ):
            counts[self.text[start:end].tobytes()] += lines
        return counts


@dataclass(frozen=True)
class Extract:
    """An extract file, checked and sorted on disk. Each pass gives its rules in Moses' order."""

    type: ReorderingType
    directory: Path  # scratch space that lasts as long as this does
    threads: int

    @property
    def path(self) -> Path:
        return self.directory / "rules"

    def __iter__(self) -> Iterator[Rules]:
        with self.path.open("rb") as file:
            blocks = iter(lambda: file.read(_CHUNK_BYTES) + file.readline(), b"")
            yield from _grouped(blocks, self.type)


@contextlib.contextmanager
def open_extract(path: StrPath, type_: ReorderingType, threads: int) -> Iterator[Extract]:
    with tempfile.TemporaryDirectory(prefix="mosesplug-") as directory:
        extract = Extract(type_, Path(directory), threads)
        sort_lines(_plain_lines(path, type_, UNITS.index(type_.unit)), extract.path, threads)
        yield extract


def read_phrase_pairs(path: StrPath, type_: ReorderingType) -> Iterator[Rules]:
    """The pairs of a text phrase table, in its order. Their counts mean nothing."""
    return _grouped(_plain_lines(path, type_, kernels.NO_LABELS), type_)


def _plain_lines(path: StrPath, type_: ReorderingType, slot: int) -> Iterator[bytes]:
    dialect = kernels.Dialect(
        slot=slot,
        has_target=type_.has_target,
        width=type_.width,
        label_columns=np.array(type_.label_columns, np.int32),
    )
    size = 0
    for numbers, block in read_blocks(path):
        out = kernels.Rewritten(
            text=np.empty(len(block) + 2 * len(numbers), np.uint8),
            weights=np.zeros((len(numbers), 2), np.int32),
        )
        fault = kernels.rewrite_lines(dialect, np.frombuffer(block, np.uint8), out)
        _weights(block, out.weights, path, numbers)
        if fault != kernels.FINE:
            line = block.split(b"\n")[out.lines]
            raise MosesplugError(_explain(fault, line, type_, slot), path, numbers[out.lines])
        size += out.size
        if out.size:
            yield out.text[: out.size].tobytes()
    if not size:
        raise MosesplugError("the file is empty", path)


def _explain(fault: int, line: bytes, type_: ReorderingType, slot: int) -> str:
    if fault == kernels.NO_PAIR:
        rest = "scores" if slot == kernels.NO_LABELS else "orientations"
        return f"expected 'source ||| target ||| {rest}', found {quote(line)}"
    _, _, labels, *weight = line.split(b"|||")
    found = quote(labels.strip())
    held = [unit for unit, text in zip(UNITS, labels.split(b"|"), strict=False) if text.strip()]
    return {
        kernels.NO_SLOT: f"the line has no {type_.unit} orientations"
        + (f", only {' and '.join(held)} ones" if held else "")
        + "; change --type, or extract again with that type",
        kernels.NOT_TWO_LABELS: f"expected a backward and a forward orientation, found {found}",
        kernels.UNKNOWN_LABEL: f"unknown label in {found}; extract.o has {', '.join(LABELS)}",
        kernels.COARSE_LABEL: f"the labels in {found} are too coarse for {type_.orientation}; "
        "change --type, or extract again with that type",
        kernels.BAD_WEIGHT: f"expected one weight, found {quote(b'|||'.join(weight).strip())}",
    }[fault]


def _weights(text: bytes, spans: IntRows, path: StrPath, numbers: Sequence[int]) -> np.ndarray:
    """In single precision, as Moses' scorer reads them. A line without one weighs 1."""
    weights = np.ones(len(spans), np.float32)
    weighted = np.flatnonzero(spans[:, 0] < spans[:, 1])
    for line, (start, end) in zip(weighted.tolist(), spans[weighted].tolist(), strict=True):
        try:
            if not 0 <= (weight := parse_number(text[start:end])) < _HEAVIEST:
                raise ValueError(f"expected a number from 0 to {_HEAVIEST}, found {weight}")
        except ValueError as error:
            raise MosesplugError(f"in the weight, {error}", path, numbers[line]) from None
        weights[line] = weight
    return weights


def _grouped(blocks: Iterable[bytes], type_: ReorderingType) -> Iterator[Rules]:
    """A pair can span many blocks, so each block's last one is carried into the next."""
    last, last_line = None, b""
    for block in blocks:
        rules = _count(last_line + block, type_.width**2)
        if last is not None:
            rules.counts[0] += last.counts[0]
            rules.lines[0] += last.lines[0] - 1
        last = rules[-1:]
        last_line = last.text[last.pairs[0, 0] : last.pairs[0, 2]].tobytes() + b"A0\n"  # weighs 0
        if len(rules) > 1:
            yield rules[:-1]
    if last is not None:
        yield last


def _count(block: bytes, labels_per_row: int) -> Rules:
    text = np.frombuffer(block, np.uint8)
    size = np.count_nonzero(text == ord("\n"))
    pairs, spans = np.empty((size, 5), np.int32), np.empty((size, 2), np.int32)
    rows, labels = np.empty((2, size), np.int32)
    count = kernels.group_lines(text, pairs, rows, labels, spans)
    weights = _weights(block, spans, "", range(size))
    counts = np.bincount(rows * labels_per_row + labels, weights, count * labels_per_row)
    return Rules(
        text, pairs[:count], np.asarray(counts, np.float64).reshape(count, -1), np.bincount(rows)
    )

"""Tokenised sentences and their word alignments."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from mosesplug.errors import MosesplugError, StrPath, quote
from mosesplug.formats.column import Column
from mosesplug.kernel.sentences import (
    MAX_WORDS,
    Links,
    Segments,
    Words,
    find_misfit,
    find_stray_link,
)
from mosesplug.kernel.struct import Bytes, IntRows
from mosesplug.kernel.text import (
    read_link_lines,
    read_segment_lines,
    read_word_lines,
    read_word_spans,
)
from mosesplug.kernel.tuples import KINDS, TupleBatch, tuple_batch


class TooLong(MosesplugError):
    pass


def joined_lines(lines: Sequence[bytes]) -> bytes:
    return lines.lines if isinstance(lines, Column) else b"\n".join(lines)


def _joined(lines: Sequence[bytes]) -> Bytes:
    return np.frombuffer(joined_lines(lines), np.uint8)


def parse_words(lines: Sequence[bytes]) -> Words:
    text = _joined(lines)
    keys, offsets = np.empty(len(text) // 2 + 1, np.uint64), np.empty(len(lines) + 1, np.int64)
    read_word_lines(text, keys, offsets)
    return Words(keys=keys[: offsets[-1]], offsets=offsets)


def parse_word_spans(text: Bytes, spans: IntRows) -> Words:
    keys, offsets = np.empty(len(text) // 2 + 1, np.uint64), np.empty(len(spans) + 1, np.int64)
    read_word_spans(text, spans, keys, offsets)
    return Words(keys=keys[: offsets[-1]], offsets=offsets)


def parse_links(
    lines: Sequence[bytes], source: Words, target: Words, path: StrPath, numbers: Sequence[int]
) -> Links:
    """Read `source-target` pairs and check them."""
    text = _joined(lines)
    pairs, offsets = np.empty((len(text) // 4 + 1, 2), np.int32), np.empty(len(lines) + 1, np.int64)
    if (malformed := read_link_lines(text, pairs, offsets)) >= 0:
        message = f"expected links such as '0-0 1-2', found {quote(lines[malformed].strip())}"
        raise MosesplugError(message, path, numbers[malformed])
    pairs = pairs[: offsets[-1]]

    links = Links(pairs=pairs, offsets=offsets)
    line, link, *lengths = find_stray_link(links, source, target)
    if line >= 0:
        raise MosesplugError(
            "link {}-{} is outside its sentence of {} source and {} target words; positions count "
            "from 0, source first, so check that these files belong together and are not "
            "swapped".format(*pairs[link], *lengths),
            path,
            numbers[line],
        )
    return links


@dataclass(frozen=True)
class Sentences:
    """Aligned sentence pairs, as text and as keys. A single source serves all the targets."""

    source_lines: Sequence[bytes]
    target_lines: Sequence[bytes]
    link_lines: Sequence[bytes]
    source: Words
    target: Words
    links: Links
    segments: Segments | None = None

    @classmethod
    def parse(
        cls,
        source_lines: Sequence[bytes],
        target_lines: Sequence[bytes],
        link_lines: Sequence[bytes],
        path: StrPath,
        numbers: Sequence[int],
    ) -> "Sentences":
        """`path` and `numbers` say where the links stood."""
        source, target = parse_words(source_lines), parse_words(target_lines)
        links = parse_links(link_lines, source, target, path, numbers)
        return cls(source_lines, target_lines, link_lines, source, target, links)

    @classmethod
    def from_rows(
        cls, rows: Sequence[tuple[bytes, ...]], path: StrPath, numbers: Sequence[int]
    ) -> "Sentences":
        source_lines, target_lines, link_lines = zip(*rows, strict=True)
        return cls.parse(source_lines, target_lines, link_lines, path, numbers)

    def check_lengths(self, path: StrPath, numbers: Sequence[int]) -> None:
        """Before scoring translations of one source."""
        lengths = np.maximum(np.diff(self.target.offsets), len(self.source.keys))
        if lengths[row := int(lengths.argmax())] > MAX_WORDS:
            raise TooLong(
                f"the source or its translation has {lengths[row]:,} words, past the limit of "
                f"{MAX_WORDS:,}; split the text into sentences",
                path,
                numbers[row],
            )

    def each(self) -> Iterator["Sentences"]:
        """Pair by pair."""
        for row in zip(cycle(self.source_lines), self.target_lines, self.link_lines):
            yield Sentences.from_rows([row], "", [0])

    def tuples(self, kind: str) -> TupleBatch:
        return tuple_batch(KINDS[kind], self.source, self.target, self.links)


def parse_segments(
    lines: Sequence[bytes], sentences: Sentences, path: StrPath, numbers: Sequence[int]
) -> Segments:
    """Read the segmentations of one sentence's translations, and check that they cover it."""
    text = _joined(lines)
    phrases, offsets = (
        np.empty((len(text) // 4 + 1, 3), np.int32),
        np.empty(len(lines) + 1, np.int64),
    )
    if (bad := read_segment_lines(text, phrases, offsets)) >= 0:
        message = (
            f"expected a segmentation such as '0-1=0 2=1-2', found {quote(lines[bad].strip())}"
        )
        raise MosesplugError(message, path, numbers[bad])
    segments = Segments(phrases=phrases[: offsets[-1]], offsets=offsets)
    length = len(sentences.source.keys)
    if (bad := find_misfit(segments, sentences.target, np.empty(length, np.uint8))) >= 0:
        raise MosesplugError(
            f"the segmentation {quote(lines[bad].strip())} does not fit its translation and a "
            f"source of {length} words; give the source that this list translates",
            path,
            numbers[bad],
        )
    return segments


def one_line(text: str) -> bytes:
    """A sentence that a program passes in, as it would be read from a file."""
    line = text.removeprefix("\ufeff").rstrip("\r\n")
    if "\n" in line:
        raise MosesplugError(f"expected one sentence, found several lines: {text[:40]!r}")
    return line.encode()

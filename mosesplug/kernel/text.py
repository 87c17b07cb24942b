"""Words, links and segmentations, read straight from bytes."""

import numpy as np

from mosesplug.kernel.jit import inline, inner, kernel
from mosesplug.kernel.keys import word_key
from mosesplug.kernel.struct import Bytes, IntRows, Keys, Offsets

_TAB, NEWLINE, SPACE, _DASH, _EQUALS, _ZERO, _NINE = b"\t\n -=09"
_LARGEST_POSITION = 1 << 30
_LARGEST_NUMBER = 10**17


@inline
def byte_at(text: Bytes, place: int) -> int:
    """Numba tests a signed index for being negative, which would double the time of a scan."""
    return int(np.int64(text[np.uint64(place)]))


@inline
def _is_gap(text: Bytes, place: int) -> bool:
    return byte_at(text, place) == SPACE or byte_at(text, place) == _TAB


@inline
def next_token(text: Bytes, start: int) -> tuple[int, int]:
    """The bounds of the first token from `start`. As in Moses, only space and tab divide tokens."""
    while start < len(text) and _is_gap(text, start):
        start += 1
    end = start
    while end < len(text) and not _is_gap(text, end):
        end += 1
    return start, end


@inline
def line_end(text: Bytes, start: int) -> int:
    while start < len(text) and byte_at(text, start) != NEWLINE:
        start += 1
    return start


@inner
def read_words(line: Bytes, keys: Keys) -> int:
    """Count the words of a line, and store the keys of as many as fit."""
    count = 0
    start, end = next_token(line, 0)
    while start < end:
        if count < len(keys):
            keys[count] = word_key(line[start:end])
        count += 1
        start, end = next_token(line, end)
    return count


@kernel
def read_word_lines(text: Bytes, keys: Keys, offsets: Offsets) -> None:
    """Line i gets keys[offsets[i]:offsets[i + 1]]."""
    start = offsets[0] = 0
    for line in range(len(offsets) - 1):
        end = line_end(text, start)
        offsets[line + 1] = offsets[line] + read_words(text[start:end], keys[offsets[line] :])
        start = end + 1


@kernel
def read_word_spans(text: Bytes, spans: IntRows, keys: Keys, offsets: Offsets) -> None:
    """The same for pieces of text, each given by its start and end."""
    offsets[0] = 0
    for i in range(len(spans)):
        piece = text[spans[i, 0] : spans[i, 1]]
        offsets[i + 1] = offsets[i] + read_words(piece, keys[offsets[i] :])


@inline
def read_digits(text: Bytes, start: int, value: int) -> tuple[int, int]:
    """`value` with the digits from `start` appended to it, and where they end."""
    while start < len(text) and _ZERO <= byte_at(text, start) <= _NINE:
        value = 10 * min(value, _LARGEST_NUMBER) + byte_at(text, start) - _ZERO
        start += 1
    return value, start


@inline
def _read_position(text: Bytes, start: int) -> tuple[int, int]:
    value, end = read_digits(text, start, 0)
    return min(value, _LARGEST_POSITION), end


@kernel
def read_link_lines(text: Bytes, links: IntRows, offsets: Offsets) -> int:
    """Line i gets links[offsets[i]:offsets[i + 1]]. Returns the first malformed line, or -1."""
    line_start = count = offsets[0] = 0
    for number in range(len(offsets) - 1):
        line = text[line_start : line_end(text, line_start)]
        start, end = next_token(line, 0)
        while start < end:
            source, dash = _read_position(line, start)
            target, stop = _read_position(line, dash + 1)
            if not (start < dash < end - 1 and stop == end and line[dash] == _DASH):
                return number
            links[count, 0], links[count, 1] = source, target
            count += 1
            start, end = next_token(line, end)
        offsets[number + 1] = count
        line_start += len(line) + 1
    return -1


@inline
def _read_range(text: Bytes, start: int) -> tuple[int, int, int]:
    """`3` or `3-5`: the first position, the last, and where the text ends; -1 if it is neither."""
    first, end = _read_position(text, start)
    if start < end < len(text) and text[end] == _DASH:
        last, stop = _read_position(text, end + 1)
        return first, last, stop if stop > end + 1 else -1
    return first, first, end if start < end else -1


@kernel
def read_segment_lines(text: Bytes, segments: IntRows, offsets: Offsets) -> int:
    """The same for `0-1=0-2 2=3`: each phrase's source start and end, and its target start.

    Moses prints an empty target like one word, so only the next phrase's start shows the end.
    """
    line_start = count = offsets[0] = 0
    for number in range(len(offsets) - 1):
        line = text[line_start : line_end(text, line_start)]
        start, end = next_token(line, 0)
        while start < end:
            first, last, sign = _read_range(line, start)
            target, _, stop = _read_range(line, sign + 1)
            if not (start < sign < end and stop == end and line[sign] == _EQUALS):
                return number
            segments[count, 0], segments[count, 1], segments[count, 2] = first, last + 1, target
            count += 1
            start, end = next_token(line, end)
        offsets[number + 1] = count
        line_start += len(line) + 1
    return -1

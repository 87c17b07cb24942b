"""Words and links, read straight from bytes."""

from mosesplug.kernel.jit import inline, inner, kernel
from mosesplug.kernel.keys import word_key
from mosesplug.kernel.struct import Bytes, IntRows, Keys, Offsets

_TAB, _NEWLINE, _SPACE, _DASH, _ZERO, _NINE = b"\t\n -09"
_LARGEST_POSITION = 1 << 30


@inline
def _next_token(text: Bytes, start: int) -> tuple[int, int]:
    """The bounds of the first token from `start`. As in Moses, only space and tab divide tokens."""
    while start < len(text) and (text[start] == _SPACE or text[start] == _TAB):
        start += 1
    end = start
    while end < len(text) and text[end] != _SPACE and text[end] != _TAB:
        end += 1
    return start, end


@inline
def _line_end(text: Bytes, start: int) -> int:
    while start < len(text) and text[start] != _NEWLINE:
        start += 1
    return start


@inner
def read_words(line: Bytes, keys: Keys) -> int:
    """Count the words of a line, and store the keys of as many as fit."""
    count = 0
    start, end = _next_token(line, 0)
    while start < end:
        if count < len(keys):
            keys[count] = word_key(line[start:end])
        count += 1
        start, end = _next_token(line, end)
    return count


@kernel
def read_word_lines(text: Bytes, keys: Keys, offsets: Offsets) -> None:
    """Line i gets keys[offsets[i]:offsets[i + 1]]."""
    start = offsets[0] = 0
    for line in range(len(offsets) - 1):
        end = _line_end(text, start)
        offsets[line + 1] = offsets[line] + read_words(text[start:end], keys[offsets[line] :])
        start = end + 1


@inline
def _read_position(text: Bytes, start: int) -> tuple[int, int]:
    value = 0
    while start < len(text) and _ZERO <= text[start] <= _NINE:
        value = min(10 * value + text[start] - _ZERO, _LARGEST_POSITION)
        start += 1
    return value, start


@kernel
def read_link_lines(text: Bytes, links: IntRows, offsets: Offsets) -> int:
    """Line i gets links[offsets[i]:offsets[i + 1]]. Returns the first malformed line, or -1."""
    line_start = count = offsets[0] = 0
    for number in range(len(offsets) - 1):
        line = text[line_start : _line_end(text, line_start)]
        start, end = _next_token(line, 0)
        while start < end:
            source, dash = _read_position(line, start)
            target, stop = _read_position(line, dash + 1)
            if not (start < dash < end - 1 and stop == end and line[dash] == _DASH):
                return number
            links[count, 0], links[count, 1] = source, target
            count += 1
            start, end = _next_token(line, end)
        offsets[number + 1] = count
        line_start += len(line) + 1
    return -1

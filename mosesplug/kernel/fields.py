"""The fields of n-best lines: finding them, reading their numbers and joining them again."""

import numpy as np

from mosesplug.kernel.jit import inline, kernel
from mosesplug.kernel.keys import word_key
from mosesplug.kernel.struct import Bytes, DoubleRows, Keys, Offsets
from mosesplug.kernel.text import NEWLINE, byte_at, next_token, read_digits

BLANK, IRREGULAR = -1, -2  # in the place of a line's id
NUMBER = 0  # in the place of a label's key
SEPARATOR_SIZE = 3

_BAR, _MINUS, _PLUS, _POINT, _E, _EQUALS, _COLON = b"|-+.e=:"
_EXACT_DIGITS = 15  # an integer of these times one of the powers is rounded only once
_POWERS = np.array([float(10**k) for k in range(23)])


@inline
def _trimmed_end(text: Bytes, start: int, end: int) -> int:
    while end > start and (text[end - 1] == 32 or 9 <= text[end - 1] <= 13):
        end -= 1
    return end


@inline
def _read_id(field: Bytes) -> int:
    start = next_token(field, 0)[0]
    value, end = read_digits(field, start, 0)
    return value if start < end == _trimmed_end(field, 0, len(field)) else IRREGULAR


@kernel
def find_fields(text: Bytes, starts: np.ndarray, ids: Offsets) -> None:
    """Fill starts[field, line], whose last row is where one more field would start."""
    width, at = len(starts) - 1, 0
    for line in range(len(ids)):
        starts[0, line], count = at, 1
        while byte_at(text, at) != NEWLINE:
            if byte_at(text, at) == _BAR and text[at + 1] == _BAR and text[at + 2] == _BAR:
                at += 2
                starts[min(count, width), line] = at + 1
                count += 1
            at += 1
        first, end = starts[0, line], at
        starts[width, line] = end + SEPARATOR_SIZE
        if count == width:
            ids[line] = _read_id(text[first : starts[1, line] - SEPARATOR_SIZE])
        else:
            ids[line] = BLANK if _trimmed_end(text, first, end) == first else IRREGULAR
        at += 1


@inline
def _read_number(token: Bytes) -> float:
    """Exactly what `float` gives for a short decimal, and NaN for anything else."""
    start = 1 if token[0] == _MINUS else 0
    digits, end = read_digits(token, start, 0)
    count, power = end - start, 0
    if end < len(token) and token[end] == _POINT:
        digits, stop = read_digits(token, end + 1, digits)
        power = end + 1 - stop
        count, end = count - power, stop
    if end + 2 < len(token) and token[end] == _E and token[end + 1] in (_MINUS, _PLUS):
        exponent, stop = read_digits(token, end + 2, 0)
        power, end = power + (-exponent if token[end + 1] == _MINUS else exponent), stop
    if end < len(token) or not 0 < count <= _EXACT_DIGITS or abs(power) >= len(_POWERS):
        return np.nan
    size = digits / _POWERS[-power] if power < 0 else digits * _POWERS[power]
    return -size if start else size


@kernel
def read_values(
    text: Bytes, starts: Offsets, ends: Offsets, pattern: Keys, out: DoubleRows
) -> bool:
    """Whether every field has just the labels and plain numbers that `pattern` lists."""
    for row in range(len(starts)):
        field, end, column = text[starts[row] : ends[row]], 0, 0
        for k in range(len(pattern)):
            start, end = next_token(field, end)
            if start == end:
                return False
            if pattern[k] == NUMBER:
                out[row, column] = _read_number(field[start:end])
                if np.isnan(out[row, column]):
                    return False
                column += 1
            elif (
                field[end - 1] not in (_EQUALS, _COLON)
                or word_key(field[start : end - 1]) != pattern[k]
            ):
                return False
        if next_token(field, end)[0] < len(field):
            return False
    return True


@kernel
def trim_ends(text: Bytes, starts: Offsets, ends: Offsets) -> None:
    for row in range(len(starts)):
        ends[row] = _trimmed_end(text, starts[row], ends[row])


@kernel
def append_fields(
    text: Bytes, starts: Offsets, ends: Offsets, suffix: Bytes, out: Bytes, places: Offsets
) -> None:
    """Copy each field and the suffix to its row's place in `out`, and move that place on."""
    for row in range(len(starts)):
        for piece in (text[starts[row] : ends[row]], suffix):
            into = out[places[row] :]
            for i in range(len(piece)):
                into[i] = piece[i]
            places[row] += len(piece)

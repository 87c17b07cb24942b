"""The lines of extract files, phrase tables and reordering tables, as bytes.

A line is first rewritten in a plain form that sorts as Moses' lines do: the pair, as
`source ||| target ||| ` or `source ||| `, then a letter for its joint label, then any weight.
"""

from mosesplug.formats.reordering_type import LABELS, UNITS
from mosesplug.kernel.jit import inline, inner, kernel
from mosesplug.kernel.struct import Bytes, IntRows, Ints, Offsets, Struct
from mosesplug.kernel.text import NEWLINE, SPACE, line_end, next_token

FINE, NO_PAIR, NO_SLOT, NOT_TWO_LABELS, UNKNOWN_LABEL, COARSE_LABEL, BAD_WEIGHT = range(7)
NO_LABELS = -1  # the slot of a phrase table
SEPARATOR_SIZE = len(" ||| ")

_BAR, _FIRST_LETTER = b"|A"
_LAST_SLOT = len(UNITS) - 1
_PACKED_LABELS = tuple(int.from_bytes(label.encode()) for label in LABELS)


class Dialect(Struct):
    slot: int
    has_target: int
    width: int
    label_columns: Ints


class Rewritten(Struct):
    text: Bytes
    size: int
    lines: int  # of the input, so far
    weights: IntRows  # [line] start and end in the input


@inline
def _is_bars(line: Bytes, start: int, end: int, count: int) -> bool:
    return (
        end - start == count
        and line[start] == _BAR
        and line[(start + end) // 2] == _BAR
        and line[end - 1] == _BAR
    )


@inline
def _copy(text: Bytes, out: Bytes, at: int) -> int:
    into = out[at:]
    for i in range(len(text)):
        into[i] = text[i]
    return at + len(text)


@inner
def _column(dialect: Dialect, label: Bytes) -> int:
    """The column of a label, or minus the fault."""
    packed = 0
    for i in range(min(len(label), 7)):
        packed = packed << 8 | label[i]
    for index, known in enumerate(_PACKED_LABELS):
        if packed == known:
            column = dialect.label_columns[index]
            return int(column) if column >= 0 else -COARSE_LABEL
    return -UNKNOWN_LABEL


@inner
def _read_labels(dialect: Dialect, line: Bytes, end: int) -> tuple[int, int]:
    """The joint label, or minus the fault, and where the field and its separator end."""
    slot = count = joint = 0
    start, end = next_token(line, end)
    while start < end and not _is_bars(line, start, end, 3):
        if _is_bars(line, start, end, 1):
            slot += 1
        elif slot == dialect.slot:
            column = _column(dialect, line[start:end])
            if column < 0:
                return column, end
            joint, count = joint * dialect.width + column, count + 1
        start, end = next_token(line, end)
    if count != 2 or slot > _LAST_SLOT:
        return -(NOT_TWO_LABELS if count else NO_SLOT), end
    return joint, end if start < end else -1


@inner
def _rewrite_line(dialect: Dialect, line: Bytes, offset: int, out: Rewritten) -> int:
    text, at, end = out.text, out.size, 0
    for field in range(2):
        words, ended = 0, False
        while not ended:
            start, end = next_token(line, end)
            if start == end:
                return NO_PAIR if field or words else FINE
            ended = _is_bars(line, start, end, 3)
            words += not ended
            if field == 0 or dialect.has_target:
                at = _copy(line[start:end], text, at) + 1
                text[at - 1] = SPACE
        if field == 0 and not words:
            return NO_PAIR
    joint, end = (0, -1) if dialect.slot == NO_LABELS else _read_labels(dialect, line, end)
    if joint < 0:
        return -joint
    text[at] = _FIRST_LETTER + joint
    at += 1
    if end >= 0:
        start, end = next_token(line, end)
        if start == end or next_token(line, end)[0] < len(line):
            return BAD_WEIGHT
        out.weights[out.lines, 0], out.weights[out.lines, 1] = offset + start, offset + end
        at = _copy(line[start:end], text, at)
    text[at] = NEWLINE
    out.size = at + 1
    return FINE


@kernel
def rewrite_lines(dialect: Dialect, text: Bytes, out: Rewritten) -> int:
    """Stops at the first line with a fault, and returns that. Blank lines vanish."""
    start = 0
    while start < len(text):
        end = line_end(text, start)
        fault = _rewrite_line(dialect, text[start:end], start, out)
        if fault != FINE:
            return fault
        out.lines += 1
        start = end + 1
    return FINE


@inline
def _same(first: Bytes, second: Bytes) -> bool:
    if len(first) != len(second):
        return False
    differences = 0
    for i in range(len(first)):
        differences |= first[i] ^ second[i]
    return differences == 0


@kernel
def group_lines(text: Bytes, pairs: IntRows, rows: Ints, labels: Ints, weights: IntRows) -> int:
    """Number the runs of plain lines that have one pair, and count them.

    pairs[row] gets the pair's start, the end of its source, its end and its words on each side.
    """
    start = count = 0
    for line in range(len(rows)):
        end = letter = line_end(text, start)
        while text[letter - 1] != SPACE:
            letter -= 1
        if not count or not _same(
            text[start:letter], text[pairs[count - 1, 0] : pairs[count - 1, 2]]
        ):
            pair, side = pairs[count], 0
            pair[0], pair[2], pair[3], pair[4] = start, letter, 0, 0
            first, last = next_token(text[:letter], start)
            while first < last:
                if not _is_bars(text, first, last, 3):
                    pair[3 + side] += 1
                elif side == 0:
                    pair[1], side = first - 1, 1
                first, last = next_token(text[:letter], last)
            count += 1
        rows[line], labels[line] = count - 1, text[letter] - _FIRST_LETTER
        weights[line, 0], weights[line, 1] = letter + 1, end
        start = end + 1
    return count


@kernel
def join_rows(
    text: Bytes, pairs: IntRows, numbers: Bytes, bounds: Offsets, chosen: IntRows, out: Bytes
) -> int:
    """Write each pair with its chosen numbers, which each end in a space. Returns the size."""
    at = 0
    for row in range(len(pairs)):
        at = _copy(text[pairs[row, 0] : pairs[row, 2]], out, at)
        for number in chosen[row]:
            at = _copy(numbers[bounds[number] : bounds[number + 1]], out, at)
        out[at - 1] = NEWLINE
    return at

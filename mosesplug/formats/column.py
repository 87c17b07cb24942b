"""One field of many lines, left where it stands in their text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mosesplug.kernel import fields
from mosesplug.kernel.struct import Bytes, DoubleRows, Keys, Offsets
from mosesplug.kernel.text import NEWLINE


@dataclass(frozen=True, eq=False)
class Column(Sequence[bytes]):
    text: bytes
    starts: Offsets
    ends: Offsets

    @classmethod
    def of_lines(cls, text: bytes) -> "Column":
        """Each line ends in a newline."""
        ends = np.flatnonzero(np.frombuffer(text, np.uint8) == NEWLINE)
        return cls(text, np.concatenate([[0], ends + 1])[:-1], ends)

    @classmethod
    def of(cls, items: Sequence[bytes]) -> "Column":
        return cls.of_lines(b"\n".join([*items, b""]))

    @classmethod
    def printed(cls, template: bytes, values: DoubleRows) -> "Column":
        return cls.of_lines((template + b"\n") * len(values) % tuple(values.ravel().tolist()))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Any) -> Any:
        """A field, or for a slice or an array of rows, a column."""
        if isinstance(index, slice | np.ndarray):
            return Column(self.text, self.starts[index], self.ends[index])
        return self.text[self.starts[index] : self.ends[index]]

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.lines.split(b"\n")[:-1])

    @cached_property
    def lines(self) -> bytes:
        return joined([self], end=b"\n").text

    def rstripped(self) -> "Column":
        ends = self.ends.copy()
        fields.trim_ends(_array(self.text), self.starts, ends)
        return Column(self.text, self.starts, ends)

    def values(self, pattern: Keys) -> DoubleRows | None:
        """The usual case, quickly. None leaves the fields to a parser that explains."""
        out = np.empty((len(self), np.count_nonzero(pattern == fields.NUMBER)))
        is_usual = fields.read_values(_array(self.text), self.starts, self.ends, pattern, out)
        return out if is_usual else None


def joined(columns: Sequence[Column], separator: bytes = b"", end: bytes = b"") -> Column:
    """Row by row. The result's text holds nothing else."""
    suffixes = [*[separator] * (len(columns) - 1), end]
    sizes = sum((column.ends - column.starts for column in columns), len(b"".join(suffixes)))
    ends = np.cumsum(sizes)
    places, out = ends - sizes, np.empty(ends[-1] if len(ends) else 0, np.uint8)
    for column, suffix in zip(columns, suffixes, strict=True):
        text = _array(column.text)
        fields.append_fields(text, column.starts, column.ends, _array(suffix), out, places)
    return Column(out.tobytes(), ends - sizes, ends)


def _array(text: bytes) -> Bytes:
    return np.frombuffer(text, np.uint8)

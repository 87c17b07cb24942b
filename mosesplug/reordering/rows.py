"""Writing a row for every phrase pair, counted or predicted."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from mosesplug.errors import StrPath
from mosesplug.formats.extract import Rules, read_phrase_pairs
from mosesplug.formats.reordering_table import estimate, table_text
from mosesplug.kernel.struct import DoubleRows, Doubles
from mosesplug.models.reordering.model import ReorderingModel
from mosesplug.threads import in_order

_PREDICTED_DIGITS = 3  # all that a prediction is good for, and few numbers are quick to print


@dataclass
class Size:
    rows: int = 0
    text_bytes: int = 0

    def add(self, rows: int, text: bytes) -> None:
        self.rows, self.text_bytes = self.rows + rows, self.text_bytes + len(text)

    def __str__(self) -> str:
        return f"{self.rows:,} rows, {self.text_bytes:,} bytes of text"


@dataclass(frozen=True)
class Written:
    size: Size
    default_scores: Doubles
    unfiltered: Size | None = None

    def __str__(self) -> str:
        return (
            f"before: {self.unfiltered}; after: {self.size}" if self.unfiltered else str(self.size)
        )


def write_rows(
    pairs: Iterable[Rules], rows_of: Callable[[Rules], DoubleRows], threads: int, out: BinaryIO
) -> Written:
    """Only unknown words lack a row then, and they get the mean one."""

    def spelled(rules: Rules) -> tuple[DoubleRows, bytes]:
        rows = rows_of(rules)
        return rows, table_text(rules, rows)

    size, total = Size(), np.zeros(1)
    for rows, text in in_order(spelled, pairs, threads):
        out.write(text)
        size.add(len(rows), text)
        total = total + rows.sum(axis=0)
    return Written(size, total / size.rows)


def write_predictions(
    model: ReorderingModel, phrase_table: StrPath, threads: int, out: BinaryIO
) -> Written:
    def predicted(pairs: Rules) -> DoubleRows:
        rows = estimate(model.classify(pairs.words(0), pairs.words(1)), model.design.type)
        unit = 10 ** (np.floor(np.log10(rows)) + 1 - _PREDICTED_DIGITS)
        return np.rint(rows / unit) * unit

    return write_rows(read_phrase_pairs(phrase_table, model.design.type), predicted, threads, out)

"""`mosesplug reordering filter`: admit the best rules, and estimate the table from those."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import BinaryIO

import numpy as np

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.extract import Extract, Rules, open_extract
from mosesplug.formats.reordering_table import estimate, table_text
from mosesplug.formats.reordering_type import ReorderingType
from mosesplug.formats.sorting import sort_lines
from mosesplug.kernel.struct import DoubleRows
from mosesplug.models.reordering.model import ReorderingModel
from mosesplug.reordering import ranking
from mosesplug.reordering.ranking import Ranker, Usage
from mosesplug.reordering.rows import Size, Written, write_rows
from mosesplug.threads import in_order


@dataclass(frozen=True)
class Filter:
    type: ReorderingType
    keep: float
    by: str | None
    model: ReorderingModel | None
    smoothing: float
    seed: int
    threads: int

    def __post_init__(self) -> None:
        if self.model is None:
            if self.by == "margin":
                raise MosesplugError("--by margin needs a --model from `reordering train`")
            return
        self.model.check_classifies()
        trained = self.model.design.type
        if replace(trained, direction=self.type.direction) != self.type:
            raise MosesplugError(f"this model is for {trained}, not {self.type}", self.model.path)

    @property
    def method(self) -> str:
        return self.by or ("margin" if self.model and self.model.design.is_recursive else "loss")

    def write(self, path: StrPath, out: BinaryIO) -> Written:
        with open_extract(path, self.type, self.threads) as extract:
            if self.keep < 1:
                usage = Usage.survey(extract, self.smoothing)
                if (rows := max(round(self.keep * usage.rows), 1)) < usage.rows:
                    return self._write_best(extract, usage, rows, out)
            whole = write_rows(extract, self._rows, self.threads, out)
            return replace(whole, unfiltered=whole.size)

    def _rows(self, rules: Rules) -> DoubleRows:
        return estimate(rules.counts, self.type, self.smoothing)

    def _ranker(self, usage: Usage) -> Ranker:
        if self.method == "loss":
            return ranking.by_loss(self.type, usage, self.smoothing, self.model)
        if self.method == "margin" and self.model:
            return ranking.by_margin(self.model)
        return ranking.by_count if self.method == "count" else ranking.at_random

    def _write_best(self, extract: Extract, usage: Usage, rows: int, out: BinaryIO) -> Written:
        """Admit rules up to the one that would make the table longer than `rows`.

        A missing pair gets the mean of the dropped rows, weighted by how often each would be used.
        """
        ranked, entries = extract.directory / "ranks", extract.directory / "entries"
        with ranked.open("wb") as saved:
            sort_lines(self._rank(extract, self._ranker(usage), saved), entries, self.threads)
        with entries.open("rb") as file:
            limit = bytes.fromhex(next(islice(file, rows, None)).decode())

        before, after, dropped = Size(), Size(), 1e-9 * usage.typical_row
        with ranked.open("rb") as file:
            for rules in extract:
                admitted, ranks, whole = np.load(file), np.load(file), self._rows(rules)
                before.add(len(rules), table_text(rules, whole))
                admitted[admitted.nonzero()] = ranks < limit
                is_kept = np.asarray(admitted.any(axis=1))
                kept = replace(rules, counts=rules.counts * admitted)[is_kept]
                out.write(text := table_text(kept, self._rows(kept)))
                after.add(len(kept), text)
                dropped = dropped + usage.of(rules)[~is_kept] @ whole[~is_kept]
        return Written(after, dropped * len(self.type.directions) / dropped.sum(), before)

    def _rank(self, extract: Extract, ranker: Ranker, file: BinaryIO) -> Iterator[bytes]:
        """Save every rule's rank, and give as lines the rank at which each row enters the table."""
        random, serial = np.random.default_rng(self.seed), 0
        for keys in in_order(ranker, extract, self.threads):
            is_rule = np.isfinite(keys[..., 0])
            is_rule[:, 0] |= ~is_rule.any(axis=1)  # a row that weighs nothing comes last
            row, label = np.nonzero(is_rule)
            ties = [random.random(len(row)), serial + np.arange(len(row))]
            serial += len(row)
            ranks = _comparable(np.column_stack([keys[row, label], *ties]))
            for array in (is_rule, ranks):
                np.save(file, array)
            best = ranks[np.lexsort((ranks, row))[np.flatnonzero(np.diff(row, prepend=-1))]]
            yield best.tobytes().hex("\n", best.itemsize).encode() + b"\n"


def _comparable(numbers: DoubleRows) -> np.ndarray:
    """Each row as bytes that sort as its numbers do."""
    bits = (numbers + 0.0).view(np.int64)
    ordered = np.where(bits < 0, ~bits, bits | np.iinfo(np.int64).min)
    return ordered.astype(">i8", order="C").view(f"S{8 * numbers.shape[1]}")[:, 0]

"""Counts of tuples by key, for corpora of any size."""

from dataclasses import dataclass

import numpy as np

from mosesplug.kernel.struct import Keys, Offsets
from mosesplug.models.design import View
from mosesplug.models.vocabulary import view_keys


@dataclass(frozen=True)
class Counts:
    """Distinct items in key order, each with its count and the sides of a tuple that holds it."""

    keys: Keys
    counts: Offsets
    sources: Keys
    targets: Keys

    @classmethod
    def of(
        cls, view: View, sources: Keys, targets: Keys, counts: Offsets | None = None
    ) -> "Counts":
        keys, first, group = np.unique(
            view_keys(view, sources, targets), return_index=True, return_inverse=True
        )
        totals = np.bincount(group, counts, len(keys)).astype(np.int64)
        return cls(keys, totals, sources[first], targets[first])

    def viewed(self, view: View) -> "Counts":
        return Counts.of(view, self.sources, self.targets, self.counts)


class Tally:
    """Adds up chunks. Merging only parts of like size keeps the time near linear."""

    def __init__(self) -> None:
        self._parts: list[Counts] = []

    def add(self, sources: Keys, targets: Keys) -> None:
        parts = self._parts
        parts.append(Counts.of("tuple", sources, targets))
        while len(parts) > 1 and len(parts[-2].keys) < 2 * len(parts[-1].keys):
            parts[-2:] = [_merged(parts[-2:])]

    def total(self) -> Counts:
        return _merged(self._parts)


def _merged(parts: list[Counts]) -> Counts:
    return Counts.of(
        "tuple",
        np.concatenate([part.sources for part in parts]),
        np.concatenate([part.targets for part in parts]),
        np.concatenate([part.counts for part in parts]),
    )

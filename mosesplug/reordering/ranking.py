"""The order in which a filter admits rules. Each ranker gives keys [row, joint label, part],
compared part by part, lowest first; one that ranks whole rows gives a single label.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mosesplug.formats.extract import Extract, Rules
from mosesplug.formats.reordering_table import estimate
from mosesplug.formats.reordering_type import ReorderingType
from mosesplug.kernel.struct import Doubles
from mosesplug.models.reordering.model import ReorderingModel

Ranker = Callable[[Rules], np.ndarray]

_LENGTHS, _COUNTS = 8, 6  # that `Usage` tells apart


@dataclass(frozen=True)
class Usage:
    """How often new text of the corpus's size would use each pair, by Good-Turing.

    It is estimated for each pair of lengths: a long phrase seen once will hardly come again.
    """

    discounted: np.ndarray  # [source length, target length, count]
    rows: int
    typical_row: Doubles  # of the pairs that a filter is likely to drop

    @classmethod
    def survey(cls, extract: Extract, smoothing: float) -> "Usage":
        shape = (_LENGTHS, _LENGTHS, _COUNTS + 1)
        kinds, sums = np.zeros(shape), np.zeros((*shape, len(extract.type.columns)))
        for rules in extract:
            np.add.at(kinds, _kind(rules), 1)
            np.add.at(sums, _kind(rules), estimate(rules.counts, extract.type, smoothing))
        counts = np.arange(_COUNTS + 1)
        discounted = (counts + 1) * (np.roll(kinds, -1, axis=2) + 0.5) / (kinds + 1)
        discounted = np.minimum(discounted, counts)
        discounted[..., -2:] = counts[-2:] - 1
        typical = np.tensordot(discounted / np.maximum(counts, 1) ** 3, sums, 3)
        total = typical.sum() / len(extract.type.directions)
        return cls(discounted, int(kinds.sum()), typical / total)

    def of(self, rules: Rules) -> Doubles:
        return self.discounted[_kind(rules)] + np.maximum(rules.lines - _COUNTS, 0)


def _kind(rules: Rules) -> tuple[np.ndarray, ...]:
    return (*np.minimum(rules.lengths, _LENGTHS - 1).T, np.minimum(rules.lines, _COUNTS))


def by_loss(
    type_: ReorderingType, usage: Usage, smoothing: float, model: ReorderingModel | None
) -> Ranker:
    """Rows by how much the decoder's scores would change without them."""

    def keys(rules: Rules) -> np.ndarray:
        rows = estimate(rules.counts, type_, smoothing)
        likely = estimate(_classified(model, rules), type_) if model else rows
        change = (likely * np.log(rows / usage.typical_row) ** 2).sum(axis=1)
        return -(usage.of(rules) * change)[:, None, None]

    return keys


def by_margin(model: ReorderingModel) -> Ranker:
    """Equation 9 of Kong et al. (2017); then the likelier label, then the higher count."""

    def keys(rules: Rules) -> np.ndarray:
        joint = _classified(model, rules)
        margins = np.where(rules.counts > 0, joint.max(axis=1, keepdims=True) - joint, np.inf)
        return np.stack([margins, -joint, -rules.counts], axis=2)

    return keys


def by_count(rules: Rules) -> np.ndarray:
    return -rules.counts.sum(axis=1)[:, None, None]


def at_random(rules: Rules) -> np.ndarray:
    """All rows tie, and the filter breaks ties at random."""
    return np.zeros((len(rules), 1, 1))


def _classified(model: ReorderingModel, rules: Rules) -> np.ndarray:
    return model.classify(rules.words(0), rules.words(1))

"""Context-free scores from counts, for Moses' pruning and future cost."""

import math

import numpy as np

from mosesplug.models.counts import Counts
from mosesplug.models.design import Preset
from mosesplug.models.stored import Frequencies
from mosesplug.train.prepare import Statistics
from mosesplug.train.vocabulary import MIN_COUNT

# The context model is surer than counts are. Estimates as gloomy as the counts would lure the
# search into translating hard words first.
_SHARPER = 0.6


def estimates(preset: Preset, seen: Statistics, losses: np.ndarray) -> dict[str, Frequencies]:
    """`losses` are the model's on the validation sentences."""
    if not preset.sees_source:
        return {"step": _marginal(seen.tuples.viewed(preset.predicts))}
    tables = {"step": _given_source(seen.tuples)}
    if preset.network == "context":
        step = tables["step"]
        tables["step"] = Frequencies(step.keys, _SHARPER * step.values, _SHARPER * step.default)
        tables["role"] = _given_source(seen.roles)
        tables["position"] = Frequencies(
            np.zeros(0, np.uint64), np.zeros(0, np.float32), -losses[1]
        )
    return tables


def _marginal(items: Counts) -> Frequencies:
    kept, total = items.counts >= MIN_COUNT, items.counts.sum()
    values = np.log(items.counts[kept] / total).astype(np.float32)
    return Frequencies(items.keys[kept], values, -math.log(total))


def _given_source(pairs: Counts) -> Frequencies:
    """Each frequent pair, then for each source side the value of a pair seen once."""
    sources = pairs.viewed("source")
    totals = sources.counts + 1
    kept = pairs.counts >= MIN_COUNT
    shares = pairs.counts[kept] / totals[np.searchsorted(sources.keys, pairs.sources[kept])]
    return Frequencies(
        np.concatenate([pairs.keys[kept], sources.keys]),
        np.log(np.concatenate([shares, 1 / totals])).astype(np.float32),
        math.log(0.5),
    )

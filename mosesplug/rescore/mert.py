"""Minimum error rate training, with random directions and restarts."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from mosesplug.kernel.bleu import WIDTH
from mosesplug.kernel.struct import Doubles
from mosesplug.kernel.tuning import Envelopes, find_envelopes, sweep
from mosesplug.rescore.pool import TuningSet

_NARROWEST = 1e-5  # stretch of a line worth stepping into: the printed weights must hit it too
_LEAST_GAIN = 1e-4  # in BLEU from 0 to 1, for which another round of directions is tried


def mert(
    tuning: TuningSet, starts: list[Doubles], restarts: int, seed: int, threads: int
) -> Doubles:
    """Climb from each start, then from `restarts` random points near the best of those."""

    def climb_all(points: list[Doubles], round_: int) -> list[Doubles]:
        generators = [np.random.default_rng([seed, round_, i]) for i in range(len(points))]
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(_climb, [tuning] * len(points), points, generators))

    best = max(climb_all(starts, 0), key=tuning.bleu)
    noise = np.random.default_rng(seed).normal(size=(restarts, len(best)))
    noise[:, ~_varies(tuning)] = 0
    points = [best + 0.5 * _unit(row) for row in noise]
    return max([best, *climb_all(points, 1)], key=tuning.bleu)


def _unit(vector: Doubles) -> Doubles:
    return vector / (np.linalg.norm(vector) or 1)


def _varies(tuning: TuningSet) -> np.ndarray:
    """A feature that never tells hypotheses apart would end up with a weight by pure chance."""
    return np.pad(
        tuning.pool.dense.any(axis=1), (0, len(tuning.sparse_labels)), constant_values=True
    )


class LineSearch:
    """Och's exact search along one line. Each thread needs its own."""

    def __init__(self, tuning: TuningSet) -> None:
        self.pool = tuning.pool
        hypotheses, longest = len(self.pool.statistics), int(np.diff(self.pool.offsets).max())
        self.lines = Envelopes(
            first=np.empty(tuning.sentences, np.int32),
            steps=np.empty(hypotheses),
            changes=np.empty((hypotheses, 2), np.int32),
            rivals=np.empty((3, longest + 1)),
            crossings=np.empty(longest),
        )

    def best_step(self, scores: Doubles, slopes: Doubles) -> tuple[float, float]:
        """The best BLEU of scores + step * slopes, and that step."""
        if not (changes := find_envelopes(self.pool, scores, slopes, self.lines)):
            return 0.0, 0.0
        order = np.argsort(self.lines.steps[:changes])
        return sweep(self.pool, self.lines, order, _NARROWEST, np.empty(WIDTH))


def _climb(tuning: TuningSet, weights: Doubles, random: np.random.Generator) -> Doubles:
    search, varies = LineSearch(tuning), _varies(tuning)
    value, before = tuning.bleu(weights), -1.0
    while value - before > _LEAST_GAIN:
        before, weights = value, _unit(weights)
        scores = tuning.scores(weights)
        for feature in random.permutation(np.flatnonzero(varies)):
            axis = (np.arange(len(weights)) == feature).astype(np.float64)
            for direction in (axis, _unit(random.normal(size=len(weights)) * varies)):
                slopes = tuning.scores(direction)
                found, step = search.best_step(scores, slopes)
                if found > value:
                    value, weights = found, weights + step * direction
                    scores += step * slopes
    return _unit(weights)

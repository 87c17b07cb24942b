"""The inner loops of MERT (Och 2003) and batch MIRA (Cherry and Foster 2012)."""

import numpy as np

from mosesplug.kernel.bleu import REFERENCE_LENGTH, WIDTH, bleu
from mosesplug.kernel.jit import inline, inner, kernel
from mosesplug.kernel.struct import (
    DoubleRows,
    Doubles,
    FloatRows,
    Floats,
    IntRows,
    Ints,
    Offsets,
    Struct,
)


class Pool(Struct):
    """All the hypotheses of a tuning set. Weights list the dense features, then the sparse."""

    offsets: Offsets  # [sentence + 1]
    statistics: IntRows  # [hypothesis]
    dense: FloatRows  # [feature, hypothesis]
    sparse_offsets: Offsets  # [hypothesis + 1]
    sparse_ids: Ints
    sparse_values: Floats


@inner
def _score_range(pool: Pool, weights: Doubles, first: int, out: Doubles) -> None:
    for h in range(len(out)):
        out[h] = 0
    for feature in range(len(pool.dense)):
        weight, values = weights[feature], pool.dense[feature][first:]
        if weight:
            for h in range(len(out)):
                out[h] += weight * values[h]
    for h in range(len(out) if len(pool.sparse_ids) else 0):
        for k in range(pool.sparse_offsets[first + h], pool.sparse_offsets[first + h + 1]):
            out[h] += weights[pool.sparse_ids[k]] * pool.sparse_values[k]


@kernel
def score_all(pool: Pool, weights: Doubles, out: Doubles) -> None:
    for s in range(len(pool.offsets) - 1):  # by sentence, so that the sums stay in the cache
        _score_range(pool, weights, pool.offsets[s], out[pool.offsets[s] : pool.offsets[s + 1]])


@kernel
def choose_best(pool: Pool, scores: Doubles, chosen: Ints) -> None:
    for s in range(len(chosen)):
        chosen[s] = pool.offsets[s] + np.argmax(scores[pool.offsets[s] : pool.offsets[s + 1]])


class Envelopes(Struct):
    """Along a line in weight space, where each sentence's best hypothesis changes."""

    first: Ints  # [sentence] the best at minus infinity
    steps: Doubles  # [change]
    changes: IntRows  # [change] from, to
    rivals: DoubleRows  # scratch: the slope, score and index of the lines still in the running
    crossings: Doubles  # scratch


@kernel
def find_envelopes(pool: Pool, scores: Doubles, slopes: Doubles, out: Envelopes) -> int:
    """Walk each upper envelope from the left, dropping the lines that can no longer reach it.

    An envelope has few lines, so this beats sorting by slope. Returns the number of changes.
    """
    count, crossings = 0, out.crossings
    rival_slopes, rival_scores, rival_ids = out.rivals[0], out.rivals[1], out.rivals[2]
    for s in range(len(out.first)):
        start, end = pool.offsets[s], pool.offsets[s + 1]
        best = steepest = start
        for h in range(start + 1, end):
            if slopes[h] < slopes[best] or (slopes[h] == slopes[best] and scores[h] > scores[best]):
                best = h
            if slopes[h] > slopes[steepest] or (
                slopes[h] == slopes[steepest] and scores[h] > scores[steepest]
            ):
                steepest = h
        out.first[s] = best
        if best == steepest:
            continue
        # Any other line of the envelope passes above the point where the outer two meet.
        meeting = (scores[best] - scores[steepest]) / (slopes[steepest] - slopes[best])
        height, rivals = scores[best] + meeting * slopes[best], 0
        for h in range(start, end):
            rival_slopes[rivals], rival_scores[rivals], rival_ids[rivals] = slopes[h], scores[h], h
            rivals += ((scores[h] + meeting * slopes[h] > height) | (h == steepest)) & (
                slopes[h] > slopes[best]
            )
        while rivals:
            slope, score = slopes[best], scores[best]
            for r in range(rivals):
                crossings[r] = (score - rival_scores[r]) / (rival_slopes[r] - slope)
            winner, soonest = 0, crossings[0]
            for r in range(1, rivals):
                if crossings[r] < soonest:
                    winner, soonest = r, crossings[r]
            out.steps[count], out.changes[count, 0] = soonest, best
            out.changes[count, 1] = best = int(rival_ids[winner])
            count += 1
            kept, slope = 0, slopes[best]
            for r in range(rivals):
                rival_scores[kept], rival_ids[kept] = rival_scores[r], rival_ids[r]
                rival_slopes[kept] = rival_slopes[r]
                kept += rival_slopes[r] > slope
            rivals = kept
    return count


@kernel
def sweep(
    pool: Pool, lines: Envelopes, order: Offsets, gap: float, sums: Doubles
) -> tuple[float, float]:
    """The best BLEU on the line and the step to it. Stretches under `gap` are rounding noise."""
    statistics = pool.statistics
    for column in range(WIDTH):
        sums[column] = 0
    for h in lines.first:
        for column in range(WIDTH):
            sums[column] += statistics[h, column]
    best, best_step = bleu(sums), lines.steps[order[0]] - 1
    for k in range(len(order)):
        old, new = lines.changes[order[k], 0], lines.changes[order[k], 1]
        for column in range(WIDTH):
            sums[column] += statistics[new, column] - statistics[old, column]
        left = lines.steps[order[k]]
        right = lines.steps[order[k + 1]] if k + 1 < len(order) else left + 2
        value = bleu(sums)
        if value > best and right - left > gap:
            best, best_step = value, (left + right) / 2
    return best, best_step


class Mira(Struct):
    weights: Doubles
    weighted_updates: Doubles  # each update times its time, from which the average follows
    time: int
    background: Doubles  # BLEU statistics of the recent hopes
    largest_step: float
    decay: float
    scores: Doubles  # scratch
    sums: Doubles  # scratch
    difference: Doubles  # scratch, left all zero


@inline
def _add_sparse(pool: Pool, h: int, sign: float, into: Doubles) -> None:
    for k in range(pool.sparse_offsets[h], pool.sparse_offsets[h + 1]):
        into[pool.sparse_ids[k]] += sign * pool.sparse_values[k]


@inline
def _move(mira: Mira, feature: int, step: float) -> None:
    change, mira.difference[feature] = step * mira.difference[feature], 0
    mira.weights[feature] += change
    mira.weighted_updates[feature] += mira.time * change


@inner
def _update(pool: Pool, mira: Mira, hope: int, fear: int, loss: float) -> None:
    difference, norm = mira.difference, 0.0
    for feature in range(len(pool.dense)):
        difference[feature] = pool.dense[feature, hope] - pool.dense[feature, fear]
        norm += difference[feature] ** 2
    _add_sparse(pool, hope, 1.0, difference)
    _add_sparse(pool, fear, -1.0, difference)
    for h, sign in ((hope, 1.0), (fear, -1.0)):
        for k in range(pool.sparse_offsets[h], pool.sparse_offsets[h + 1]):
            norm += sign * pool.sparse_values[k] * difference[pool.sparse_ids[k]]
    step = min(mira.largest_step, loss / norm) if norm > 0 else 0.0
    for feature in range(len(pool.dense)):
        _move(mira, feature, step)
    for h in (hope, fear):
        for k in range(pool.sparse_offsets[h], pool.sparse_offsets[h + 1]):
            _move(mira, pool.sparse_ids[k], step)


@kernel
def mira_epoch(pool: Pool, mira: Mira, order: Offsets) -> None:
    statistics, background, sums = pool.statistics, mira.background, mira.sums
    for s in order:
        first = pool.offsets[s]
        scores = mira.scores[: pool.offsets[s + 1] - first]
        _score_range(pool, mira.weights, first, scores)
        hope, fear, hope_value, fear_value = first, first, -np.inf, -np.inf
        for h in range(first, first + len(scores)):
            for column in range(WIDTH):
                sums[column] = background[column] + statistics[h, column]
            gain = bleu(sums) * sums[REFERENCE_LENGTH]
            if scores[h - first] + gain > hope_value:
                hope, hope_value = h, scores[h - first] + gain
            if scores[h - first] - gain > fear_value:
                fear, fear_value = h, scores[h - first] - gain
        loss = hope_value + fear_value - 2 * scores[hope - first]
        if loss > 0 and hope != fear:
            _update(pool, mira, hope, fear, loss)
        mira.time += 1
        for column in range(WIDTH):
            background[column] = mira.decay * background[column] + statistics[hope, column]

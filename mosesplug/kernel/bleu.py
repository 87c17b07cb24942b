"""BLEU's statistics for whole lists, as tuning needs them. Reported scores come from sacrebleu."""

import math

import numpy as np

from mosesplug.kernel.jit import inline, kernel
from mosesplug.kernel.keys import Table, empty_table, pair_key, slot_of
from mosesplug.kernel.sentences import Words, words_of
from mosesplug.kernel.struct import Doubles, IntRows, Keys

ORDER = 4
LENGTH, REFERENCE_LENGTH = ORDER, 2 * ORDER  # a row is matches, n-grams, reference length
WIDTH = 2 * ORDER + 1


@inline
def _count(tallies: IntRows, sentence: int, slot: int) -> int:
    """One more of an n-gram in this sentence. The stamp saves clearing the counts."""
    if tallies[slot, 0] != sentence:
        tallies[slot, 0], tallies[slot, 1] = sentence, 0
    tallies[slot, 1] += 1
    return int(tallies[slot, 1])


@inline
def _note_reference(table: Table, tallies: IntRows, stamp: int, words: Keys) -> None:
    for start in range(len(words)):
        key = np.uint64(0)
        for word in words[start : start + ORDER]:
            key = pair_key(key, word)
            slot = slot_of(table, key)
            table.keys[slot] = key
            table.values[slot] = max(table.values[slot], _count(tallies, stamp, slot))


@kernel
def _fill(
    table: Table, tallies: IntRows, references: Words, hypotheses: Words, out: IntRows
) -> None:
    for r in range(len(references.offsets) - 1):
        _note_reference(table, tallies, -1 - r, words_of(references, r))
    for h in range(len(out)):
        words = words_of(hypotheses, h)
        for start in range(len(words)):
            key = np.uint64(0)
            for n in range(min(ORDER, len(words) - start)):
                key = pair_key(key, words[start + n])
                slot = slot_of(table, key)
                if table.keys[slot] == 0:
                    break
                out[h, n] += _count(tallies, 1 + h, slot) <= table.values[slot]


def statistics(references: Words, hypotheses: Words) -> IntRows:
    """A row for each hypothesis of one sentence."""
    lengths, reference_lengths = np.diff(hypotheses.offsets), np.sort(np.diff(references.offsets))
    table = empty_table(ORDER * len(references.keys))
    rows = np.zeros((len(lengths), WIDTH), np.int32)
    _fill(table, np.zeros((len(table.keys), 2), np.int32), references, hypotheses, rows)
    rows[:, LENGTH:REFERENCE_LENGTH] = np.maximum(lengths[:, None] - np.arange(ORDER), 0)
    closest = np.abs(lengths[:, None] - reference_lengths).argmin(axis=1)  # the shorter on a tie
    rows[:, REFERENCE_LENGTH] = reference_lengths[closest]
    return rows


@kernel
def bleu(sums: Doubles) -> float:
    """From 0 to 1. An order with no match is smoothed as sacrebleu does it."""
    if sums[0] == 0 or sums[LENGTH + ORDER - 1] == 0:
        return 0.0
    product, pity = 1.0, 1.0
    for n in range(ORDER):
        if sums[n] == 0:
            pity /= 2
        product *= (sums[n] if sums[n] else pity) / sums[LENGTH + n]
    brevity = (
        math.exp(1 - sums[REFERENCE_LENGTH] / sums[LENGTH])
        if sums[LENGTH] < sums[REFERENCE_LENGTH]
        else 1.0
    )
    return math.sqrt(math.sqrt(product)) * brevity

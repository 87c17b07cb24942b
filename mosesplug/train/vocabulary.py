"""Choosing the entries and output classes of each vocabulary."""

import numpy as np

from mosesplug.kernel.keys import BOUNDARY, NULL, UNKNOWN
from mosesplug.kernel.struct import Ints, Keys, Offsets
from mosesplug.models.counts import Counts
from mosesplug.models.design import View
from mosesplug.models.vocabulary import Vocabulary, view_keys

MIN_COUNT = 2  # rarer items train the back-off entries, which unseen ones then use
MAX_ENTRIES = 200_000


def _frequent(counts: Counts, room: int) -> Keys:
    best = np.argsort(-counts.counts, kind="stable")[:room]
    return counts.keys[best[counts.counts[best] >= MIN_COUNT]]


def choose(view: View, tuples: Counts) -> Vocabulary:
    """The vocabulary of one view, still without spellings."""
    items = tuples.viewed(view)
    keys = np.concatenate([np.array([BOUNDARY, UNKNOWN]), _frequent(items, MAX_ENTRIES)])
    rare = ~np.isin(items.keys, keys)
    if view == "tuple":
        unknown = np.full(len(items.keys), UNKNOWN)
        left = rare
        for sources, targets in ((items.sources, unknown), (unknown, items.targets)):
            halves = Counts.of(view, sources[left], targets[left], items.counts[left])
            keys = np.concatenate([keys, _frequent(halves, MAX_ENTRIES // 4)])
            left = left & ~np.isin(view_keys(view, sources, targets), keys)
    unspelled = np.zeros(0, np.uint8)
    entries = Vocabulary(view, keys, keys[:0], np.zeros(0, np.int32), unspelled)
    backoff = entries.look_up(items.sources[rare], items.targets[rare])
    return Vocabulary(view, keys, items.keys[rare], backoff, unspelled)


def entry_counts(vocabulary: Vocabulary, tuples: Counts, sentences: int) -> Offsets:
    entries = vocabulary.look_up(tuples.sources, tuples.targets)
    counts = np.bincount(entries, tuples.counts, len(vocabulary)).astype(np.int64)
    counts[vocabulary.bound.boundary] = sentences
    return counts


def _bin(masses: np.ndarray, bins: int) -> Ints:
    """Where to cut a sequence into at most `bins` runs of about equal mass."""
    cumulative = np.cumsum(masses)
    starts = [0]
    while starts[-1] < len(masses):
        done = cumulative[starts[-1] - 1] if starts[-1] else 0
        share = (cumulative[-1] - done) / max(bins - len(starts) + 1, 1)
        end = int(np.searchsorted(cumulative, done + share * (1 + 1e-9), side="right"))
        starts.append(max(end, starts[-1] + 1))
    return np.array(starts, np.int32)


def frequency_classes(counts: Offsets, classes: int) -> tuple[Offsets, Ints]:
    """Frequency binning (Mikolov et al. 2011): an order for the entries, and where classes start.

    Square roots, as in the rnnlm toolkit, keep the last classes from growing huge.
    """
    order = np.argsort(-counts, kind="stable")
    return order, _bin(np.sqrt(counts[order] + 1), classes)


def translation_classes(
    vocabulary: Vocabulary, counts: Offsets, tuples: Counts, classes: int
) -> tuple[Offsets, Ints]:
    """Classes that keep the translations of one source word together.

    The source word then all but gives the class away, and the choice that context has to make,
    between forms and synonyms, falls to one softmax over word vectors.
    """
    linked = np.flatnonzero(tuples.sources != NULL)
    linked = linked[np.argsort(tuples.counts[linked], kind="stable")]
    partner = vocabulary.keys.copy()
    # Of repeated indices the last assignment stays, which is the most frequent link.
    partner[vocabulary.look_up(tuples.sources[linked], tuples.targets[linked])] = tuples.sources[
        linked
    ]
    partner[vocabulary.bound.unknown] = UNKNOWN
    _, family, sizes = np.unique(partner, return_inverse=True, return_counts=True)
    family_order = np.argsort(-np.bincount(family, counts), kind="stable")
    order = np.lexsort((-counts, np.argsort(family_order)[family]))
    masses = np.bincount(family, np.sqrt(counts + 1))[family_order]
    family_starts = np.concatenate([[0], np.cumsum(sizes[family_order])])
    return order, family_starts[_bin(masses, classes)].astype(np.int32)


def reordered(vocabulary: Vocabulary, order: Offsets) -> Vocabulary:
    rare_entries = np.argsort(order).astype(np.int32)[vocabulary.rare_entries]
    return Vocabulary(
        vocabulary.view,
        vocabulary.keys[order],
        vocabulary.rare_keys,
        rare_entries,
        vocabulary.spellings,
    )

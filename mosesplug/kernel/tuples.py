"""Tuples from words and links (Wu et al. 2014, section 3).

Training passes whole sentences and the decoder one phrase at a time. Both get the same tuples,
because nothing here looks past the words that a link connects: an unaligned target word is a
tuple with NULL, in place, and unaligned source words are set aside for the end of the sentence.
"""

import numpy as np

from mosesplug.kernel.jit import inline, inner, kernel
from mosesplug.kernel.keys import NULL, TOO_LONG, pair_key
from mosesplug.kernel.sentences import Links, Words, links_of, words_of
from mosesplug.kernel.struct import IntRows, Ints, Keys, Offsets, Struct

PHRASAL, WORD1, WORD2, POSITIONAL, TARGET_ONLY = range(5)
KINDS = {
    "phrasal": PHRASAL,
    "word1": WORD1,
    "word2": WORD2,
    "positional": POSITIONAL,  # the context model's: a target word and its first source position
    "target": TARGET_ONLY,  # a language model's: a target word
}
WORD1_LIMIT = 5

CHOSEN, ALIGNED, UNALIGNED = range(3)  # the roles of a source word
ROLES = 3


class Tuples(Struct):
    """The tuples of one phrase or sentence, and the scratch space for finding them."""

    count: int
    in_place: int  # the tuples after these are unaligned source words
    spans: IntRows  # [tuple] start and end in `unfolded`, start and end in the target
    unfolded: Ints  # source positions, in the order of the target words
    source_keys: Keys  # [tuple]
    target_keys: Keys  # [tuple]
    roles: Ints  # [source word]
    first_source: Ints  # [target word] its first link, or -1
    first_target: Ints  # [source word] its first link, or -1
    reach: Ints  # [target word] the last target word of the source words that start at it
    first_starter: Ints  # [target word] a list of those source words...
    next_starter: Ints  # [source word] ...linked through this


def empty_tuples(words: int) -> Tuples:
    """Room for the tuples of up to `words` words a side."""

    def per_word() -> Ints:
        return np.zeros(words, np.int32)

    return Tuples(
        count=0,
        in_place=0,
        spans=np.zeros((2 * words, 4), np.int32),
        unfolded=per_word(),
        source_keys=np.zeros(2 * words, np.uint64),
        target_keys=np.zeros(2 * words, np.uint64),
        roles=per_word(),
        first_source=per_word(),
        first_target=per_word(),
        reach=per_word(),
        first_starter=per_word(),
        next_starter=per_word(),
    )


@inner
def _index_links(tuples: Tuples, source_length: int, target_length: int, links: IntRows) -> None:
    first_source, first_target = tuples.first_source, tuples.first_target
    for t in range(target_length):
        first_source[t] = tuples.first_starter[t] = -1
        tuples.reach[t] = t
    for s in range(source_length):
        first_target[s] = -1
        tuples.roles[s] = UNALIGNED
    for link in range(len(links)):
        s, t = links[link, 0], links[link, 1]
        tuples.roles[s] = ALIGNED
        if first_source[t] < 0 or s < first_source[t]:
            first_source[t] = s
        if first_target[s] < 0 or t < first_target[s]:
            first_target[s] = t
    for link in range(len(links)):
        start = first_target[links[link, 0]]
        tuples.reach[start] = max(tuples.reach[start], links[link, 1])
    for s in range(source_length - 1, -1, -1):
        if first_target[s] >= 0:
            tuples.next_starter[s] = tuples.first_starter[first_target[s]]
            tuples.first_starter[first_target[s]] = s
    for t in range(target_length):
        if first_source[t] >= 0:
            tuples.roles[first_source[t]] = CHOSEN


@inline
def _add(tuples: Tuples, s_start: int, s_end: int, t_start: int, t_end: int) -> None:
    span = tuples.spans[tuples.count]
    span[0], span[1], span[2], span[3] = s_start, s_end, t_start, t_end
    tuples.count += 1


@inner
def _add_unit(tuples: Tuples, kind: int, s: int, sources: int, t: int, targets: int) -> None:
    """Add a minimal translation unit, whole or word by word."""
    if kind == WORD2:  # NULL fills up the shorter side
        for k in range(max(sources, targets)):
            s_start, s_end = s + min(k, sources), s + min(k + 1, sources)
            _add(tuples, s_start, s_end, t + min(k, targets), t + min(k + 1, targets))
    elif kind == WORD1 and min(sources, targets) == 1:  # the single word is copied
        for k in range(max(sources, targets)):
            s_start, t_start = s + min(k, sources - 1), t + min(k, targets - 1)
            _add(tuples, s_start, s_start + 1, t_start, t_start + 1)
    else:
        _add(tuples, s, s + sources, t, t + targets)


@inner
def _add_units(tuples: Tuples, kind: int, source_length: int, target_length: int) -> None:
    """Cut the target wherever no source word is linked to both sides of the cut."""
    unfolded = tuples.unfolded
    filled = t = 0
    while t < target_length:
        s_start, t_start, last = filled, t, t
        while t <= last:
            last = max(last, tuples.reach[t])
            s = tuples.first_starter[t]
            while s >= 0:
                slot = filled  # insertion keeps a unit's words in source order
                while slot > s_start and unfolded[slot - 1] > s:
                    unfolded[slot] = unfolded[slot - 1]
                    slot -= 1
                unfolded[slot] = s
                filled += 1
                s = tuples.next_starter[s]
            t += 1
        _add_unit(tuples, kind, s_start, filled - s_start, t_start, t - t_start)
    tuples.in_place = tuples.count
    for s in range(source_length):
        if tuples.roles[s] == UNALIGNED:
            unfolded[filled] = s
            _add(tuples, filled, filled + 1, t, t)
            filled += 1


@inline
def _longer_side(key: np.uint64, word: np.uint64) -> np.uint64:
    return word if key == NULL else pair_key(key, word)


@inner
def build_tuples(tuples: Tuples, kind: int, source: Keys, target: Keys, links: IntRows) -> None:
    """The caller has checked that the words fit and that the links lie within them."""
    _index_links(
        tuples, len(source), len(target), links[: 0 if kind == TARGET_ONLY else len(links)]
    )
    tuples.count = 0
    if kind in (POSITIONAL, TARGET_ONLY):
        for t in range(len(target)):
            tuples.unfolded[t] = tuples.first_source[t]
            _add(tuples, t, t + (tuples.first_source[t] >= 0), t, t + 1)
        tuples.in_place = tuples.count
    else:
        _add_units(tuples, kind, len(source), len(target))

    for k in range(tuples.count):
        span = tuples.spans[k]
        source_key = target_key = NULL
        for slot in range(span[0], span[1]):
            source_key = _longer_side(source_key, source[tuples.unfolded[slot]])
        for t in range(span[2], span[3]):
            target_key = _longer_side(target_key, target[t])
        limit = WORD1_LIMIT if kind == WORD1 else len(source) + len(target)
        tuples.source_keys[k] = source_key if span[1] - span[0] <= limit else TOO_LONG
        tuples.target_keys[k] = target_key if span[3] - span[2] <= limit else TOO_LONG


@inline
def source_position(tuples: Tuples, k: int) -> int:
    """The first source word of tuple k, or -1 for NULL."""
    span = tuples.spans[k]
    return int(tuples.unfolded[span[0]]) if span[0] < span[1] else -1


class TupleBatch(Struct):
    """The tuples of many sentences. Sentence i has those from offsets[i] to offsets[i + 1]."""

    offsets: Offsets
    word_offsets: Offsets  # the same for source words
    source_keys: Keys
    target_keys: Keys
    positions: Ints
    spans: IntRows  # as in Tuples, counted within the sentence
    unfolded: Ints  # [source word] meaningless for positional tuples
    roles: Ints  # [source word]


@kernel
def _fill_batch(
    batch: TupleBatch, tuples: Tuples, kind: int, source: Words, target: Words, links: Links
) -> None:
    for i in range(len(batch.offsets) - 1):
        words = words_of(source, i)
        build_tuples(tuples, kind, words, words_of(target, i), links_of(links, i))
        for s in range(len(words)):
            batch.unfolded[source.offsets[i] + s] = tuples.unfolded[s]
            batch.roles[source.offsets[i] + s] = tuples.roles[s]
        for k in range(tuples.count):
            row = batch.offsets[i] + k
            batch.source_keys[row] = tuples.source_keys[k]
            batch.target_keys[row] = tuples.target_keys[k]
            batch.positions[row] = source_position(tuples, k)
            for column in range(4):
                batch.spans[row, column] = tuples.spans[k, column]
        batch.offsets[i + 1] = batch.offsets[i] + tuples.count


def tuple_batch(kind: int, source: Words, target: Words, links: Links) -> TupleBatch:
    if len(source.offsets) < len(target.offsets):  # translations of one sentence
        copies = np.arange(len(target.offsets))
        source = Words(keys=np.tile(source.keys, copies[-1]), offsets=copies * len(source.keys))
    room = len(source.keys) + len(target.keys)
    batch = TupleBatch(
        offsets=np.zeros_like(target.offsets),
        word_offsets=source.offsets,
        source_keys=np.empty(room, np.uint64),
        target_keys=np.empty(room, np.uint64),
        positions=np.empty(room, np.int32),
        spans=np.empty((room, 4), np.int32),
        unfolded=np.empty(len(source.keys), np.int32),
        roles=np.empty(len(source.keys), np.int32),
    )
    longest = max(int(np.diff(side.offsets).max(initial=0)) for side in (source, target))
    _fill_batch(batch, empty_tuples(longest), kind, source, target, links)
    for name in ("source_keys", "target_keys", "positions", "spans"):
        setattr(batch, name, getattr(batch, name)[: batch.offsets[-1]])
    return batch

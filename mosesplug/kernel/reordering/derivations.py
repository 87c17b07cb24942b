"""Random phrase segmentations of aligned sentence pairs, for the sentence model to learn from.

Source words are taken in the order of their first links. A phrase is a run of them that is
contiguous in the source, so every sentence has a segmentation, however tangled its links.
"""

import numpy as np

from mosesplug.kernel.jit import inline, inner, kernel
from mosesplug.kernel.struct import DoubleRows, IntRows, Ints, Offsets

_LONGEST = 7


@inner
def _order_words(links: IntRows, luck: DoubleRows, anchors: Ints, order: Ints) -> None:
    """Unaligned words join the aligned word before them, or from a random one on, the next."""
    count, next_anchor = len(links), -1
    for word in range(count - 1, -1, -1):
        anchors[word] = next_anchor = links[word, 0] if links[word, 0] >= 0 else next_anchor
    for word in range(count):
        joins_last = word > 0 and (anchors[word] < 0 or luck[word, 0] < 0.5)
        if links[word, 0] < 0 and joins_last:
            anchors[word] = anchors[word - 1]
        slot = word
        while slot > 0 and anchors[order[slot - 1]] > anchors[word]:
            order[slot] = order[slot - 1]
            slot -= 1
        order[slot] = word


@inline
def _phrase_size(anchors: Ints, order: Ints, wanted: int) -> int:
    """The most words up to `wanted` that make a phrase, or else the fewest."""
    size, low, high = 0, order[0], order[0]
    for count in range(1, len(order) + 1):
        word = order[count - 1]
        low, high = min(low, word), max(high, word)
        splits_a_unit = (
            count < len(order) and order[count] == word + 1 and anchors[word + 1] == anchors[word]
        )
        if high - low + 1 == count and (count == _LONGEST or not splits_a_unit):
            size = count
        if (count >= wanted and size) or count == _LONGEST:
            break
    return max(size, 1)


@kernel
def draw_derivations(
    links: IntRows,
    offsets: Offsets,
    target_lengths: Offsets,
    luck: DoubleRows,
    wanted: Offsets,
    scratch: IntRows,
    phrases: IntRows,
) -> int:
    """Fill `phrases` with a sentence number, a source span and a target span each; count them.

    links[source word] has its first and last target word, or -1. `luck` has two uniform numbers
    for each source word, and `wanted` a phrase length.
    """
    total = 0
    for sentence in range(len(target_lengths)):
        start, end = offsets[sentence], offsets[sentence + 1]
        anchors, order = scratch[0][: end - start], scratch[1][: end - start]
        _order_words(links[start:end], luck[start:end], anchors, order)
        done = target_start = 0
        while done < len(order):
            size = _phrase_size(anchors, order[done:], wanted[start + done])
            first, last_link = len(order), anchors[order[done]]
            for word in order[done : done + size]:
                first, last_link = min(first, word), max(last_link, links[start + word, 1])
            target_start = max(min(target_start, anchors[order[done]]), 0)
            done += size
            target_end = target_lengths[sentence]
            if done < len(order):  # the unaligned words between two phrases go to either
                least = max(min(last_link + 1, anchors[order[done]]), target_start + 1)
                spare = max(anchors[order[done]] - least, 0)
                target_end = least + np.int64(luck[start + done, 1] * (spare + 1))
            phrase = phrases[total]
            phrase[0], phrase[1], phrase[2] = sentence, first, first + size
            phrase[3], phrase[4] = target_start, target_end
            total, target_start = total + 1, target_end
    return total

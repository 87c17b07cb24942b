"""Many sentences' words, links and phrases, each kind in one array."""

from mosesplug.kernel.jit import kernel, view
from mosesplug.kernel.struct import Bytes, IntRows, Keys, Offsets, Struct

MAX_WORDS = 1000  # a side of a sentence that is scored; time grows with its square


class Words(Struct):
    """Sentence i is keys[offsets[i]:offsets[i + 1]]."""

    keys: Keys
    offsets: Offsets


class Links(Struct):
    """Sentence i has pairs[offsets[i]:offsets[i + 1]], each a source and a target position."""

    pairs: IntRows
    offsets: Offsets


class Segments(Struct):
    """The same for phrases in target order: a source start, a source end and a target start."""

    phrases: IntRows
    offsets: Offsets


@view
def segments_of(segments: Segments, sentence: int) -> IntRows:
    return segments.phrases[segments.offsets[sentence] : segments.offsets[sentence + 1]]


@view
def words_of(words: Words, sentence: int) -> Keys:
    return words.keys[words.offsets[sentence] : words.offsets[sentence + 1]]


@view
def links_of(links: Links, sentence: int) -> IntRows:
    return links.pairs[links.offsets[sentence] : links.offsets[sentence + 1]]


@kernel
def find_stray_link(links: Links, source: Words, target: Words) -> tuple[int, int, int, int]:
    """The first link outside its sentence: that sentence or else -1, the link, and the lengths."""
    for i in range(len(links.offsets) - 1):
        sources = len(words_of(source, min(i, len(source.offsets) - 2)))  # one may serve all
        targets = len(words_of(target, i))
        for link in range(links.offsets[i], links.offsets[i + 1]):
            if links.pairs[link, 0] >= sources or links.pairs[link, 1] >= targets:
                return i, link, sources, targets
    return -1, 0, 0, 0


@kernel
def find_misfit(segments: Segments, targets: Words, covered: Bytes) -> int:
    """The first translation whose phrases do not tile it and the source, or -1."""
    for i in range(len(segments.offsets) - 1):
        phrases, target_end = segments_of(segments, i), len(words_of(targets, i))
        for word in range(len(covered)):
            covered[word] = 0
        words = 0
        for k in range(len(phrases) - 1, -1, -1):
            start, end, target_start = phrases[k, 0], phrases[k, 1], phrases[k, 2]
            if not start < end <= len(covered) or target_start > target_end:
                return i
            for word in range(start, end):
                if covered[word]:
                    return i
                covered[word] = 1
            words, target_end = words + end - start, target_start
        if words < len(covered) or target_end:
            return i
    return -1

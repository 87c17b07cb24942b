"""From the keys of a tuple to its rows in a network.

Anything seen often enough in training has an entry of its own. A rarer tuple backs off to an
entry for its source side, else for its target side, else to the unknown entry, which is also
where rare words and phrases go.
"""

import numpy as np

from mosesplug.kernel.jit import inline, kernel
from mosesplug.kernel.keys import UNKNOWN, Table, find, pair_key
from mosesplug.kernel.struct import Ints, Keys, Struct

TUPLE, SOURCE, TARGET = range(3)


class Vocabulary(Struct):
    view_index: int
    entries: Table  # every key seen in training, and the keys of the back-off entries
    unknown: int
    boundary: int


@inline
def view_key(view: int, source: np.uint64, target: np.uint64) -> np.uint64:
    if view == TUPLE:
        return pair_key(source, target)
    return source if view == SOURCE else target


@inline
def look_up(vocabulary: Vocabulary, source: np.uint64, target: np.uint64) -> tuple[int, bool]:
    """The entry of a tuple, and whether training saw it."""
    entry = find(vocabulary.entries, view_key(vocabulary.view_index, source, target))
    seen = entry >= 0
    if entry < 0 and vocabulary.view_index == TUPLE:
        entry = find(vocabulary.entries, pair_key(source, UNKNOWN))
        if entry < 0:
            entry = find(vocabulary.entries, pair_key(UNKNOWN, target))
    return (entry if entry >= 0 else vocabulary.unknown), seen


@kernel
def look_up_all(vocabulary: Vocabulary, sources: Keys, targets: Keys, out: Ints) -> None:
    for i in range(len(out)):
        out[i] = look_up(vocabulary, sources[i], targets[i])[0]

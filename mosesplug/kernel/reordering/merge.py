"""Merging short rules into long ones: Table 1 of Kong et al. (2017)."""

import numpy as np

from mosesplug.kernel.jit import kernel
from mosesplug.kernel.keys import Table, find
from mosesplug.kernel.reordering.network import phrase_pair_key
from mosesplug.kernel.sentences import Words, words_of
from mosesplug.kernel.struct import FloatRows, Offsets

_MONO = 0


@kernel
def merge_rules(
    source: Words, target: Words, rows: Table, longest_first: Offsets, width: int, counts: FloatRows
) -> None:
    """Move each rule's count to the first longer rule that extends it on both sides.

    On an edge that they share the orientations must agree, and on any other edge the short rule
    must be monotone. `rows` maps a pair's key to its row of counts[row, joint label].
    """
    for row in longest_first:
        f, e = words_of(source, row), words_of(target, row)
        for label in range(width * width):
            if counts[row, label] == 0:
                continue
            for f_start in range(len(f)):
                e_starts = (min(1, len(e)), max(len(e), 1)) if f_start else (0, 1)
                for f_end in range(f_start + 1, len(f) + 1):
                    backward = _MONO if f_start else label // width
                    part_label = backward * width + (_MONO if f_end < len(f) else label % width)
                    for e_start in range(e_starts[0], e_starts[1]):
                        whole = f_end == len(f) or not len(e)
                        e_ends = (len(e), len(e) + 1) if whole else (e_start + 1, len(e))
                        for e_end in range(e_ends[0], e_ends[1]):
                            part = find(rows, phrase_pair_key(f[f_start:f_end], e[e_start:e_end]))
                            if part >= 0 and part != row:
                                counts[row, label] += counts[part, part_label]
                                counts[part, part_label] = np.float32(0)

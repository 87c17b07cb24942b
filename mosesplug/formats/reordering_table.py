"""Reordering tables: `source ||| target ||| probabilities`, with no target for type `f`."""

import numpy as np

from mosesplug.formats.extract import Rules
from mosesplug.formats.reordering_type import ReorderingType
from mosesplug.kernel.keys import number_distinct
from mosesplug.kernel.reordering.lines import join_rows
from mosesplug.kernel.struct import DoubleRows


def estimate(joint: DoubleRows, type_: ReorderingType, smoothing: float = 0.0) -> DoubleRows:
    """A table's columns from counts of joint labels, by the arithmetic of Moses' scorer."""
    width, labels = type_.width, np.arange(type_.width**2)
    orientations = {"backward": labels // width, "forward": labels % width}
    sides = []
    for direction in type_.directions:
        counts = joint @ (orientations[direction][:, None] == np.arange(width)) + smoothing
        sides.append(counts / counts.sum(axis=1, keepdims=True))
    return np.hstack(sides)


def table_text(rules: Rules, values: DoubleRows) -> bytes:
    # Most rows rest on a count or two, so there are few distinct numbers to print.
    distinct, chosen = number_distinct(values.ravel().view(np.uint64))
    texts = [b"%g " % value for value in distinct.view(np.float64).tolist()]
    bounds = np.cumsum([0, *map(len, texts)])
    out = np.empty(len(rules.text) + values.size * np.diff(bounds).max(initial=0), np.uint8)
    numbers = np.frombuffer(b"".join(texts), np.uint8)
    size = join_rows(rules.text, rules.pairs, numbers, bounds, chosen.reshape(values.shape), out)
    return out[:size].tobytes()

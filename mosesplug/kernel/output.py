"""The class-factored output layer: equation 4 of Wu et al. (2014)."""

import numpy as np

from mosesplug.kernel.jit import inline, inner
from mosesplug.kernel.layers import (
    IMPOSSIBLE,
    Matrix,
    Units,
    log_normaliser,
    make_matrix,
    multiply,
)
from mosesplug.kernel.simd import LANES
from mosesplug.kernel.struct import FloatRows, Floats, Ints, Struct


class Output(Struct):
    classes: Matrix
    members: Matrix  # each class starts a new block of rows
    class_of: Ints  # [entry]
    row_of: Ints  # [entry]
    first_row: Ints  # [class + 1]
    widest: int  # the most logits in one softmax


def make_output(
    classes: Matrix, vectors: FloatRows, bias: Floats, class_starts: Ints, *, int8: bool
) -> Output:
    sizes = np.diff(class_starts)
    heights = -(-sizes // LANES) * LANES
    first_row = np.concatenate([[0], np.cumsum(heights)]).astype(np.int32)
    class_of = np.arange(len(sizes), dtype=np.int32).repeat(sizes)
    row_of = (np.arange(len(bias)) + (first_row - class_starts)[class_of]).astype(np.int32)
    rows = np.zeros((first_row[-1], vectors.shape[1]), np.float32)
    row_bias = np.full(first_row[-1], IMPOSSIBLE)
    rows[row_of], row_bias[row_of] = vectors, bias
    return Output(
        classes=classes,
        members=make_matrix(rows, row_bias, int8=int8),
        class_of=class_of,
        row_of=row_of,
        first_row=first_row,
        widest=max(int(heights.max()), len(classes.bias)),
    )


@inner
def _softmax_item(
    matrix: Matrix,
    first: int,
    end: int,
    row: int,
    hidden: Units,
    known: np.float32,
    work: FloatRows,
) -> tuple[np.float32, np.float32]:
    """The log-probability of `row` among rows first to end, and their log-normaliser.

    Where that is `known` (not NaN), one block of rows is enough.
    """
    if not np.isnan(known):
        first = row - row % LANES
        end = first + LANES
    logits = work[0][: end - first]
    multiply(matrix, first, hidden, logits)
    normaliser = log_normaliser(logits, work[1]) if np.isnan(known) else known
    return logits[row - first] - normaliser, normaliser


@inline
def score_class(
    output: Output, class_: int, hidden: Units, known: np.float32, work: FloatRows
) -> tuple[np.float32, np.float32]:
    return _softmax_item(output.classes, 0, len(output.classes.bias), class_, hidden, known, work)


@inline
def score_member(
    output: Output, entry: int, hidden: Units, known: np.float32, work: FloatRows
) -> tuple[np.float32, np.float32]:
    class_ = output.class_of[entry]
    first, end = output.first_row[class_], output.first_row[class_ + 1]
    return _softmax_item(output.members, first, end, output.row_of[entry], hidden, known, work)

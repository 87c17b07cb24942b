"""Matrix products at two precisions, and the nonlinearities."""

import math
from typing import Annotated

import numpy as np
from numba import types
from numpy.typing import NDArray

from mosesplug.kernel.jit import inline, inner
from mosesplug.kernel.simd import GROUP, LANES, block_product, four_dots, maximum, total
from mosesplug.kernel.struct import Bytes, FloatRows, Floats, Struct, aligned, aligned_copy

f32 = np.float32  # Numba would widen a float32 that meets a bare literal
IMPOSSIBLE = f32(-1e30)  # the logit of padding


class Matrix(Struct):
    """An affine layer whose rows come in blocks of 16. It holds `rows` or `blocks`, not both."""

    rows: FloatRows
    blocks: Annotated[NDArray[np.int8], types.int8[:, ::1]]  # as `block_product` reads them
    scales: Floats
    bias: Floats


class Units(Struct):
    """Activations in [-1, 1], and the same as bytes: 128 + round(127 x)."""

    floats: Floats
    codes: Bytes


def padded(length: int) -> int:
    return -(-length // LANES) * LANES


def make_matrix(weight: FloatRows, bias: Floats | None = None, *, int8: bool = False) -> Matrix:
    """Each row gets its own 8-bit scale. Added rows give logits that a softmax ignores."""
    count, width = weight.shape
    rows, full_bias = aligned((padded(count), width)), aligned(padded(count))
    rows[:count], full_bias[:count], full_bias[count:] = (
        weight,
        0 if bias is None else bias,
        IMPOSSIBLE,
    )
    if not int8:
        return Matrix(rows=rows, bias=full_bias)
    # Each pair of neighbours must fit as well: AVX2 adds their products in 16 bits.
    largest = np.maximum(np.abs(rows).max(axis=1), np.abs(rows[:, ::2] + rows[:, 1::2]).max(axis=1))
    steps = np.maximum(largest, f32(1e-20)) / f32(127)
    codes = np.rint(rows / steps[:, None]).astype(np.int8)
    offsets = (-128 * codes.sum(axis=1, dtype=np.int32)).view(np.int8).reshape(-1, LANES * GROUP)
    blocks = codes.reshape(-1, LANES, width // GROUP, GROUP).transpose(0, 2, 1, 3)
    blocks = aligned_copy(np.hstack([blocks.reshape(-1, LANES * width), offsets]), np.int8)
    return Matrix(blocks=blocks, scales=aligned_copy(steps / f32(127)), bias=full_bias)


def make_units(width: int) -> Units:
    return Units(floats=aligned(width), codes=aligned(width, np.uint8))


@inner
def set_units(units: Units, values: Floats) -> None:
    floats, codes = units.floats, units.codes
    for i in range(len(codes)):
        value = values[i]
        floats[i] = value
        codes[i] = np.int32(value * f32(127) + f32(128.5))


@inline
def add_products(rows: FloatRows, vector: Floats, start: Floats, out: Floats) -> None:
    """out = start + rows @ vector, for as many rows as `out` has items: a multiple of four."""
    vector = vector[: rows.shape[1]]
    for row in range(0, len(out), 4):
        dots = four_dots(rows[row:], vector)
        for k in range(4):
            out[row + k] = start[row + k] + dots[k]


@inner
def multiply(matrix: Matrix, first_row: int, units: Units, out: Floats) -> None:
    """Fill `out` with the layer's values from `first_row` on, in whole blocks."""
    bias = matrix.bias[first_row:]
    if len(matrix.rows):
        add_products(matrix.rows[first_row:], units.floats, bias, out)
        return
    blocks, codes, scales = matrix.blocks, units.codes, matrix.scales[first_row:]
    for block in range(len(out) // LANES):
        block_product(blocks[first_row // LANES + block], codes, out[block * LANES :])
    for i in range(len(out)):
        out[i] = out[i] * scales[i] + bias[i]


@inner
def multiply_all(matrix: Matrix, inputs: FloatRows, out: FloatRows) -> None:
    """A float layer on many inputs, reading each weight from memory once."""
    rows, bias = matrix.rows, matrix.bias
    for row in range(0, len(rows), LANES):
        for i in range(len(inputs)):
            add_products(rows[row:], inputs[i], bias[row:], out[i][row : row + LANES])


@inline
def add_scaled(into: Floats, scale: np.float32, values: Floats) -> None:
    for i in range(len(into)):
        into[i] += scale * values[i]


_LOG2_E = f32(1 / math.log(2))
_ROUNDER = f32(1.5 * 2**23)  # adding it leaves the nearest integer in the low bits
_C1, _C2, _C3, _C4, _C5 = (f32(math.log(2) ** k / math.factorial(k)) for k in range(1, 6))


@inline
def exp(x: np.float32) -> np.float32:
    """e to the x within a few parts in a million, in operations that vectorise."""
    power = x * _LOG2_E
    power = power if power > f32(-60) else f32(-60)  # far from denormals, which are slow
    power = power if power < f32(60) else f32(60)
    shifted = f32(power + _ROUNDER)
    f = power - (shifted - _ROUNDER)
    whole = np.int32((shifted.view(np.int32) + 127) << 23).view(np.float32)
    return f32(whole * (f32(1) + f * (_C1 + f * (_C2 + f * (_C3 + f * (_C4 + f * _C5))))))


@inline
def sigmoid(x: np.float32) -> np.float32:
    return f32(1) / (f32(1) + exp(-x))


@inline
def tanh(x: np.float32) -> np.float32:
    return f32(2) * sigmoid(f32(2) * x) - f32(1)


@inner
def log_normaliser(logits: Floats, weights: Floats) -> np.float32:
    """The log of the sum of exp(logits). Leaves in `weights` the softmax, up to a factor."""
    top = maximum(logits)
    for i in range(len(logits)):
        weights[i] = exp(logits[i] - top)
    return f32(top + math.log(np.float64(total(weights[: len(logits)]))))


@inner
def lstm_cell(gates: Floats, old_cell: Floats, cell: Floats, state: Floats) -> None:
    """`gates` holds the input, forget, candidate and output terms, in PyTorch's order."""
    size = len(cell)
    admit, keep, candidate, emit = gates, gates[size:], gates[2 * size :], gates[3 * size :]
    for i in range(size):
        cell[i] = sigmoid(keep[i]) * old_cell[i] + sigmoid(admit[i]) * tanh(candidate[i])
    for i in range(size):
        state[i] = sigmoid(emit[i]) * tanh(cell[i])

"""The few operations that LLVM will not vectorise by itself, written on 16 lanes.

LLVM splits the lanes to fit narrower registers without changing the order of any sum, so
the results are the same on every CPU.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16
GROUP = 4  # the 8-bit columns that one lane multiplies at once

_I8, _I16, _I32, _I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_I32, LANES)


def _array(context: Any, builder: Any, signature: Any, arguments: Any, index: int) -> Any:
    return context.make_array(signature.args[index])(context, builder, arguments[index])


def _load(builder: Any, array: Any, llvm_type: Any, index: Any) -> Any:
    items = builder.bitcast(array.data, llvm_type.as_pointer())
    return builder.load(builder.gep(items, [index]), align=1)


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, len(lanes))(lanes))


def _fold(builder: Any, combine: Callable[[Any, Any, Any], Any], vector: Any) -> Any:
    for half in (8, 4, 2, 1):
        low, high = (_pick(builder, vector, range(at, at + half)) for at in (0, half))
        vector = combine(builder, low, high)
    return builder.extract_element(vector, _I32(0))


def _reduction(combine: Callable[[Any, Any, Any], Any], start: float) -> Any:
    """Code that combines the items of a vector, or the products of two. 16 divides the length."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        arrays = [_array(context, builder, signature, arguments, i) for i in range(len(arguments))]
        running = cgutils.alloca_once_value(builder, _FLOATS([start] * LANES))
        with cgutils.for_range(builder, builder.udiv(arrays[0].nitems, _I64(LANES))) as loop:
            vectors = [_load(builder, array, _FLOATS, loop.index) for array in arrays]
            items = builder.fmul(*vectors) if len(vectors) == 2 else vectors[0]
            builder.store(combine(builder, builder.load(running), items), running)
        return _fold(builder, combine, builder.load(running))

    return generate


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


@intrinsic
def dot(_: Any, first: Any, second: Any) -> Any:
    return types.float32(first, second), _reduction(ir.IRBuilder.fadd, 0.0)


@intrinsic
def four_dots(_: Any, rows: Any, vector: Any) -> Any:
    """`dot` of each of four rows. Their sums run side by side, and share the vector's loads."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows, vector = (_array(context, builder, signature, arguments, i) for i in range(2))
        width = builder.udiv(vector.nitems, _I64(LANES))
        sums = [cgutils.alloca_once_value(builder, _FLOATS([0.0] * LANES)) for _ in range(4)]
        with cgutils.for_range(builder, width) as loop:
            items = _load(builder, vector, _FLOATS, loop.index)
            for row, running in enumerate(sums):
                place = builder.add(builder.mul(width, _I64(row)), loop.index)
                products = builder.fmul(_load(builder, rows, _FLOATS, place), items)
                builder.store(builder.fadd(builder.load(running), products), running)
        dots = [_fold(builder, ir.IRBuilder.fadd, builder.load(running)) for running in sums]
        return context.make_tuple(builder, signature.return_type, dots)

    return types.UniTuple(types.float32, 4)(rows, vector), generate


@intrinsic
def total(_: Any, values: Any) -> Any:
    return types.float32(values), _reduction(ir.IRBuilder.fadd, 0.0)


@intrinsic
def maximum(_: Any, values: Any) -> Any:
    return types.float32(values), _reduction(_larger, float("-inf"))


def _call(builder: Any, name: str, result_type: Any, *arguments: Any) -> Any:
    function_type = ir.FunctionType(result_type, [argument.type for argument in arguments])
    instruction = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.x86.{name}")
    return builder.call(instruction, arguments)


def _add_products_vnni(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    return _call(builder, "avx512.vpdpbusd.512", _INTS, sums, inputs, weights)


def _add_products_avx2(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    """It adds neighbouring products in 16 bits, which is safe with `make_matrix`'s scales."""
    bytes_, pairs = ir.VectorType(_I8, 2 * LANES), ir.VectorType(_I16, LANES)
    products = []
    for at in (0, LANES // 2):
        halves = (_pick(builder, v, range(at, at + LANES // 2)) for v in (inputs, weights))
        twos = _call(
            builder, "avx2.pmadd.ub.sw", pairs, *(builder.bitcast(v, bytes_) for v in halves)
        )
        fours = ir.VectorType(_I32, LANES // 2)
        products.append(_call(builder, "avx2.pmadd.wd", fours, twos, pairs([1] * LANES)))
    return builder.add(sums, builder.shuffle_vector(*products, _INTS(list(range(LANES)))))


def _add_products(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    """Plain IR, for any CPU. Even and odd bytes widen in place."""
    pairs, wide = ir.VectorType(_I16, 2 * LANES), ir.VectorType(_I32, 2 * LANES)
    inputs, weights = builder.bitcast(inputs, pairs), builder.bitcast(weights, pairs)
    eight = pairs([8] * 2 * LANES)
    for shifted_inputs, shifted_weights in (
        (builder.shl(inputs, eight), builder.shl(weights, eight)),
        (inputs, weights),
    ):
        products = builder.mul(
            builder.sext(builder.lshr(shifted_inputs, eight), wide),
            builder.sext(builder.ashr(shifted_weights, eight), wide),
        )
        even, odd = (_pick(builder, products, range(at, 2 * LANES, 2)) for at in (0, 1))
        sums = builder.add(sums, builder.add(even, odd))
    return sums


@intrinsic
def block_product(_: Any, weights: Any, inputs: Any, out: Any) -> Any:
    """out[row] = the sum over columns of weights * (inputs - 128), for 16 rows.

    `weights` is int8 as [column // 4, row, column % 4] and `inputs` is uint8, so each lane keeps
    one row's sum. Then comes an int32 for each row: -128 times the sum of its weights. 16 divides
    the number of columns.
    """
    chains = 4  # independent sums hide the instruction's latency

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        features = context.codegen().magic_tuple()[2].split(",")
        ways = {"+avx512vnni": _add_products_vnni, "+avx2": _add_products_avx2}
        add_products = next((ways[name] for name in ways if name in features), _add_products)
        weights, inputs, out = (_array(context, builder, signature, arguments, i) for i in range(3))
        sums = [cgutils.alloca_once_value(builder, _INTS([0] * LANES)) for _ in range(chains)]
        groups = builder.udiv(inputs.nitems, _I64(GROUP))
        builder.store(_load(builder, weights, _INTS, groups), sums[0])
        with cgutils.for_range(builder, builder.udiv(inputs.nitems, _I64(chains * GROUP))) as loop:
            for chain, running in enumerate(sums):
                group = builder.add(builder.mul(loop.index, _I64(chains)), _I64(chain))
                four = _load(builder, inputs, ir.VectorType(_I32, 1), group)
                spread, block = (
                    _pick(builder, four, [0] * LANES),
                    _load(builder, weights, _INTS, group),
                )
                builder.store(add_products(builder, builder.load(running), spread, block), running)
        result = builder.load(sums[0])
        for running in sums[1:]:
            result = builder.add(result, builder.load(running))
        pointer = builder.bitcast(out.data, _FLOATS.as_pointer())
        builder.store(builder.sitofp(result, _FLOATS), pointer, align=4)
        return context.get_dummy_value()

    return types.void(weights, inputs, out), generate

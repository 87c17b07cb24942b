"""Structs that Python fills, kernels read by field name, and C passes around as one pointer.

Every slot has 8 bytes. A number or a nested struct takes one. An array takes one for its address
and one for each dimension, so a vector is laid out like C's `T *data; int64_t size;`.
Python owns the arrays, which leaves kernels with no reference counts for threads to fight over.
"""

from typing import Annotated, Any, ClassVar, get_type_hints

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    NativeValue,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

Bytes = Annotated[NDArray[np.uint8], types.uint8[::1]]
Ints = Annotated[NDArray[np.int32], types.int32[::1]]
IntRows = Annotated[NDArray[np.int32], types.int32[:, ::1]]
Offsets = Annotated[NDArray[np.int64], types.int64[::1]]
Keys = Annotated[NDArray[np.uint64], types.uint64[::1]]
Floats = Annotated[NDArray[np.float32], types.float32[::1]]
FloatRows = Annotated[NDArray[np.float32], types.float32[:, ::1]]
Doubles = Annotated[NDArray[np.float64], types.float64[::1]]
DoubleRows = Annotated[NDArray[np.float64], types.float64[:, ::1]]

_CACHE_LINE = 64


def record_type(**fields: type) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


def records(dtype: np.dtype[np.void]) -> Any:
    """The Numba type of a vector of records."""
    return from_dtype(dtype)[::1]


def aligned(shape: int | tuple[int, ...], dtype: Any = np.float32) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def aligned_copy(array: NDArray[Any], dtype: Any = np.float32) -> NDArray[Any]:
    copy = aligned(array.shape, dtype)
    copy[...] = array
    return copy


def enlarged(vector: NDArray[Any], size: int) -> NDArray[Any]:
    larger = np.zeros(size, vector.dtype)
    larger[: len(vector)] = vector
    return larger


class StructType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, field_types: dict[str, Any]) -> None:
        super().__init__(name)
        self.fields: dict[str, tuple[int, Any]] = {}
        self.slots = 0
        for field, numba_type in field_types.items():
            self.fields[field] = (self.slots, numba_type)
            self.slots += 1 + getattr(numba_type, "ndim", 0)


def _numba_type(hint: Any) -> Any:
    if hasattr(hint, "__metadata__"):
        return hint.__metadata__[0]
    return {int: types.int64, float: types.float64}.get(hint) or hint._numba_type_


class Struct:
    """Declare fields as in a dataclass. Those left out start as zero, empty or null."""

    _numba_type_: ClassVar[StructType]

    def __init_subclass__(cls) -> None:
        hints = get_type_hints(cls, include_extras=True)
        del hints["_numba_type_"]
        cls._numba_type_ = StructType(
            f"{cls.__module__}.{cls.__name__}", {name: _numba_type(h) for name, h in hints.items()}
        )

    def __init__(self, **fields: Any) -> None:
        slots = np.zeros(self._numba_type_.slots, np.int64)
        vars(self).update(_slots=slots, _address=slots.ctypes.data)
        for name, value in fields.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        slot, numba_type = self._numba_type_.fields[name]
        slots = vars(self)["_slots"]
        if isinstance(numba_type, types.Number):
            slots.view(numba_type.name)[slot] = value
            return
        if isinstance(numba_type, StructType):
            slots[slot] = address_of(value)
        elif (
            from_dtype(value.dtype) == numba_type.dtype
            and value.ndim == numba_type.ndim
            and value.flags.c_contiguous
        ):
            slots[slot : slot + 1 + value.ndim] = (value.ctypes.data, *value.shape)
        else:
            raise TypeError(f"{name} must be a contiguous {numba_type}")
        vars(self)[name] = value

    def _number(self, name: str) -> Any:
        # Kernels change numbers, so they are read from the slots and not kept in the instance.
        slot, numba_type = self._numba_type_.fields.get(name, (0, None))
        if not isinstance(numba_type, types.Number):
            raise AttributeError(name)
        return vars(self)["_slots"].view(numba_type.name)[slot].item()

    vars()["__getattr__"] = _number  # hidden from mypy, which would then accept any field name


def address_of(struct: Struct) -> int:
    return int(vars(struct)["_address"])


register_model(StructType)(models.OpaqueModel)


@unbox(StructType)
def _unbox(_: StructType, instance: Any, unboxer: Any) -> Any:
    address = unboxer.pyapi.object_getattr_string(instance, "_address")
    pointer = unboxer.pyapi.long_as_voidptr(address)
    unboxer.pyapi.decref(address)
    return NativeValue(pointer)


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        return struct.fields[name][1] if name in struct.fields else None


def _slot_pointer(builder: Any, struct: Any, slot: int, llvm_type: Any) -> Any:
    address = builder.gep(struct, [ir.IntType(64)(8 * slot)])
    return builder.bitcast(address, llvm_type.as_pointer())


@lower_getattr_generic(StructType)
def _get(context: Any, builder: Any, struct_type: StructType, struct: Any, name: str) -> Any:
    slot, numba_type = struct_type.fields[name]

    def load(slot: int, llvm_type: Any) -> Any:
        return builder.load(_slot_pointer(builder, struct, slot, llvm_type))

    if not isinstance(numba_type, types.Array):
        return load(slot, context.get_value_type(numba_type))
    item_type = context.get_data_type(numba_type.dtype)
    shape = [load(slot + 1 + axis, ir.IntType(64)) for axis in range(numba_type.ndim)]
    strides = [ir.IntType(64)(context.get_abi_sizeof(item_type))]
    for extent in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], extent))
    array = context.make_array(numba_type)(context, builder)
    data = load(slot, item_type.as_pointer())
    populate_array(array, data, shape, strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


@lower_setattr_generic(StructType)
def _set_number(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (struct_type, value_type), (struct, value) = signature.args, arguments
    slot, numba_type = struct_type.fields[name]
    if not isinstance(numba_type, types.Number):
        raise TypeError(f"kernels can set only numbers, not {name}")
    value = context.cast(builder, value, value_type, numba_type)
    builder.store(value, _slot_pointer(builder, struct, slot, value.type))

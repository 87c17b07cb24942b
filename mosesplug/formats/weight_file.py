"""The weight file: settings and named arrays, versioned and checksummed. See docs/formats.md."""

import contextlib
import json
import math
import mmap
import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from isal.isal_zlib import crc32
from numpy.typing import NDArray
from xopen import xopen

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.files import DAMAGED_ARCHIVE, compression_of

VERSION = 2

_MAGIC = b"MOSESPLG"
_PREAMBLE = struct.Struct("<8sIIQQ")  # magic, version, CRC-32 of the rest, header size, file size
_ALIGNMENT = 64
_DTYPES = {"float32": "<f4", "int32": "<i4", "uint64": "<u8", "uint8": "u1"}


@dataclass(frozen=True)
class WeightFile:
    path: StrPath
    version: int
    checksum: int
    settings: dict[str, Any]
    arrays: dict[str, NDArray[Any]]  # read-only views of the mapped file

    @contextlib.contextmanager
    def checking(self) -> Iterator[None]:
        """Blames the file for whatever the block finds missing or wrong in it."""
        try:
            yield
        except (KeyError, TypeError, ValueError, MosesplugError) as error:
            raise _damaged(self.path, f"missing or wrong: {error}") from None


def write_weight_file(
    stream: BinaryIO, settings: dict[str, Any], arrays: dict[str, NDArray[Any]]
) -> None:
    index = [{"name": k, "dtype": a.dtype.name, "shape": a.shape} for k, a in arrays.items()]
    header = json.dumps({"settings": settings, "arrays": index}, allow_nan=False).encode()
    pieces: list[Any] = [header]
    size = _PREAMBLE.size + len(header)
    for array in arrays.values():
        data = np.ascontiguousarray(array, _DTYPES[array.dtype.name]).ravel().view(np.uint8).data
        pieces += [bytes(-size % _ALIGNMENT), data]
        size += -size % _ALIGNMENT + len(data)
    checksum = 0
    for piece in pieces:
        checksum = crc32(piece, checksum)
    for piece in (_PREAMBLE.pack(_MAGIC, VERSION, checksum, len(header), size), *pieces):
        stream.write(piece)


def read_weight_file(path: StrPath) -> WeightFile:
    data = _contents(path)
    if data[: len(_MAGIC)] != _MAGIC:
        raise MosesplugError("not a weight file; `mosesplug train` writes those", path)
    if len(data) < _PREAMBLE.size:
        raise _damaged(path, "it is cut off")
    _, version, checksum, header_size, size = _PREAMBLE.unpack_from(data)
    if version > VERSION:
        raise MosesplugError(
            f"the weight file has format version {version}, newer than the version {VERSION} "
            "that this release reads; upgrade mosesplug",
            path,
        )
    if len(data) != size:
        raise _damaged(path, f"it has {len(data)} bytes, not {size}")
    if version < 1 or crc32(data[_PREAMBLE.size :]) != checksum:
        raise _damaged(path, "its checksum is wrong")
    try:
        end = _PREAMBLE.size + header_size
        header = json.loads(bytes(data[_PREAMBLE.size : end]))
        arrays = {}
        for entry in header["arrays"]:
            start = end + -end % _ALIGNMENT
            flat = np.frombuffer(data, _DTYPES[entry["dtype"]], math.prod(entry["shape"]), start)
            arrays[entry["name"]] = flat.reshape(entry["shape"])
            end = start + flat.nbytes
        if end != size:
            raise ValueError("the arrays do not fill the file")
        return WeightFile(path, version, checksum, dict(header["settings"]), arrays)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise _damaged(path, f"its header is wrong: {error}") from None


def _contents(path: StrPath) -> memoryview:
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size and not compression_of(path):
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        try:  # archives and pipes cannot be mapped
            with xopen(file, "rb", threads=0) as stream:
                return memoryview(stream.read())
        except DAMAGED_ARCHIVE as error:
            raise _damaged(path, str(error)) from None


def _damaged(path: StrPath, how: str) -> MosesplugError:
    return MosesplugError(f"the weight file is damaged ({how}); copy or train it again", path)

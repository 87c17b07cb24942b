"""Compiled kernels on disk.

Numba's own cache overlooks edits to a callee in another file, trusts a damaged file, and sets up
the whole compiler before it loads anything, which would be most of our start-up time.
"""

import contextlib
import hashlib
import os
import pickle
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from platformdirs import user_cache_path

_NO_DIRECTORY = (OSError, RuntimeError)  # the second is for a user with no home


class KernelCache(NullCache):  # type: ignore[misc]
    """A file for each signature and CPU. One that fails zlib's checksum is compiled again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            packed = self._path(signature, context).read_bytes()
            return CompileResult._rebuild(context, *pickle.loads(zlib.decompress(packed)))
        except (*_NO_DIRECTORY, zlib.error):
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(*_NO_DIRECTORY):
            path = self._path(signature, result.target_context)
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # the files are pickles
            path.write_bytes(zlib.compress(dumps(result._reduce()), 1))

    def _path(self, signature: Any, context: Any) -> Path:
        variant = _digest(repr((signature, context.codegen().magic_tuple())).encode())
        return _directory() / f"{self._name}.{variant}"


@cache
def _directory() -> Path:
    versions = repr((sys.version, numba.__version__, numba.config.BOUNDSCHECK)).encode()
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path())
    return root / "mosesplug" / _digest(versions, *sources)


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]

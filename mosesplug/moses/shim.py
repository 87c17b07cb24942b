"""The Python half of the shim: it opens models and sessions for C, and hands C the kernels."""

import logging
import os
from collections.abc import Callable
from typing import Any

from mosesplug.errors import MosesplugError, explain
from mosesplug.kernel.session import OK, Session, grow, make_session
from mosesplug.kernel.struct import address_of
from mosesplug.models.model import Model

_MOST_RECORDS = 1 << 26  # histories in one sentence: about 5 GB, far past any usable search


def attach(ffi: Any, lib: Any) -> None:
    """Define the functions that native/build_embedding.py declares."""
    logging.basicConfig(format="mosesplug: %(message)s", level=logging.INFO)
    models: dict[int, Model] = {}  # by the address that C holds, which keeps them alive
    sessions: dict[int, Session] = {}

    def exported(function: Callable[..., None]) -> None:
        def with_status(*arguments: Any) -> int:
            try:
                function(*arguments)
            except Exception as error:  # nothing may cross into C
                lib.mosesplug_set_message(os.fsencode(explain(error)))
                return 0
            return OK

        ffi.def_extern(function.__name__)(with_status)

    def address(pointer: Any) -> int:
        return int(ffi.cast("uintptr_t", pointer))

    @exported
    def load_kernels() -> None:
        from mosesplug.kernel import exports

        for name in ("estimate", "begin", "prepare", "extend", "end"):
            setattr(lib.mosesplug_kernels, name, ffi.cast("void *", getattr(exports, name)))

    @exported
    def open_model(path: Any, precision: Any, handle: Any, info: Any) -> None:
        model = Model(os.fsdecode(ffi.string(path)), ffi.string(precision).decode())
        models[address_of(model.bound)] = model
        handle[0] = ffi.cast("void *", address_of(model.bound))
        info.features, info.needs_links = len(model.features), model.design.needs_links

    @exported
    def close_model(handle: Any) -> None:
        del models[address(handle)]

    @exported
    def open_session(model: Any, history: int, cache_megabytes: int, handle: Any) -> None:
        if history < 0 or cache_megabytes < 0:
            raise MosesplugError("history and cache cannot be negative")
        session = make_session(models[address(model)].bound, history, cache_megabytes << 20)
        sessions[address_of(session)] = session
        handle[0] = ffi.cast("void *", address_of(session))

    @exported
    def close_session(handle: Any) -> None:
        del sessions[address(handle)]

    @exported
    def grow_session(handle: Any) -> None:
        session = sessions[address(handle)]
        if session.wanted_records > _MOST_RECORDS:
            raise MosesplugError(
                f"the search made over {_MOST_RECORDS:,} histories for one sentence; "
                "use cube pruning (-search-algorithm 1) or a smaller -stack"
            )
        grow(session)

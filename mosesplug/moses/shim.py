"""The Python half of the shim: it opens models and sessions for C, and hands C the kernels."""

import logging
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from mosesplug.errors import MosesplugError, explain
from mosesplug.kernel import session as tuples
from mosesplug.kernel.reordering import session as reordering
from mosesplug.kernel.sentences import MAX_WORDS
from mosesplug.kernel.session import OK
from mosesplug.kernel.struct import address_of
from mosesplug.models import opening
from mosesplug.models.model import Model

log = logging.getLogger(__name__)

_KERNELS = ("estimate", "begin", "prepare", "extend", "end")
_MOST_RECORDS = 1 << 26  # histories in one sentence: about 5 GB, far past any usable search


@dataclass(frozen=True)
class _Session:
    name: str  # of its model
    handle: Any  # what C holds
    data: tuples.Session | reordering.Session
    grow: Callable[[], None]


def _exports(model: opening.AnyModel) -> ModuleType:
    """Only the kind of model in use is compiled and loaded."""
    package = "kernel" if isinstance(model, Model) else "kernel.reordering"
    return import_module(f"mosesplug.{package}.exports")


def attach(ffi: Any, lib: Any) -> None:
    """Define the functions that native/build_embedding.py declares."""
    logging.basicConfig(format="mosesplug: %(message)s", level=logging.INFO)
    models: dict[int, opening.AnyModel] = {}  # by the address that C holds, which keeps them alive
    sessions: dict[int, _Session] = {}
    skipped = Counter[str]()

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
    def is_ready() -> None:
        """Calling anything makes cffi run its start-up code."""

    @exported
    def open_model(path: Any, precision: Any, handle: Any, info: Any) -> None:
        model = opening.open_model(os.fsdecode(ffi.string(path)), ffi.string(precision).decode())
        opening.check_searches(model.design, model.path)
        _exports(model)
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
        opened, session = models[address(model)], ffi.new("mosesplug_session *")
        if isinstance(opened, Model):
            trees = tuples.make_session(opened.bound, history, cache_megabytes << 20)
            kept = _Session(opened.name, session, trees, partial(tuples.grow, trees))
        else:
            orders = reordering.make_session(opened.bound)
            kept = _Session(opened.name, session, orders, partial(reordering.grow, orders))
        for name in _KERNELS:
            setattr(session.kernels, name, ffi.cast("void *", getattr(_exports(opened), name)))
        session.data = ffi.cast("void *", address_of(kept.data))
        session.features = len(opened.features)
        sessions[address(session)], handle[0] = kept, session

    @exported
    def close_session(handle: Any) -> None:
        del sessions[address(handle)]

    @exported
    def grow_session(handle: Any) -> None:
        session = sessions[address(handle)]
        if session.data.wanted_words > MAX_WORDS:
            skip(handle, f"has over {MAX_WORDS:,} words")
        elif session.data.wanted_records > _MOST_RECORDS:
            skip(
                handle, f"needs over {_MOST_RECORDS:,} histories, which a smaller stack would avoid"
            )
        else:
            session.grow()

    def skip(handle: Any, reason: str) -> None:
        handle.skips = True
        name = sessions[address(handle)].name
        skipped[name] += 1
        log.warning("%s skips a sentence that %s (%d so far)", name, reason, skipped[name])

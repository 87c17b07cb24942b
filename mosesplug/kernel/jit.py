"""How kernels are compiled.

No kernel uses fastmath. With 8-bit activations a last-digit difference can flip a rounding, so
every caller, on every CPU, has to do the same float operations in the same order.
"""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event, types
from numba.core.ccallback import CFunc
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.types.misc import unliteral

from mosesplug.kernel.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels do not allocate, so they can do without Numba's reference counting.
_COUNTING = {"error_model": "numpy"}  # but `carray`, in the functions that C calls, cannot
_OPTIONS = {**_COUNTING, "_nrt": False}
_INNER = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def inner(function: Function) -> Function:
    """Compile a kernel that only other kernels call."""
    return cast(Function, _widening(numba.njit(**_INNER)(function)))


def inline(function: Function) -> Function:
    """Compile a small kernel into each of its callers, whose loops can then be vectorised."""
    return cast(Function, _widening(numba.njit(forceinline=True, **_INNER)(function)))


def view(function: Function) -> Function:
    """Paste a function that returns part of an array into its callers: no kernel can return one."""
    return cast(Function, numba.njit(inline="always", **_INNER)(function))


def kernel(function: Function) -> Function:
    """Compile a kernel that Python calls."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def c_address(signature: Any) -> Callable[[Callable[..., Any]], int]:
    """Compile a kernel that C calls, and give its address."""

    def compile_for_c(function: Callable[..., Any]) -> int:
        compiled: Any = CFunc(function, (signature.args, signature.return_type), {}, _COUNTING)
        compiled._cache = KernelCache(function)
        rtsys.initialize(cpu_target.target_context)  # which loading from the cache would not do
        compiled.compile()
        _C_FUNCTIONS.append(compiled)
        return int(compiled.address)

    return compile_for_c


_C_FUNCTIONS: list[Any] = []  # keeps their code alive


def _widening(dispatcher: Any) -> Any:
    """Pass every signed integer as an int64, or each width and each literal compiles a copy."""
    template_for = dispatcher.get_call_template

    def widened(argument: Any) -> Any:
        plain = unliteral(argument)
        return types.int64 if plain in types.signed_domain else plain

    dispatcher.get_call_template = lambda args, kws: template_for(tuple(map(widened, args)), kws)
    return dispatcher


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause of a first run."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].__module__.startswith("mosesplug."):
            self.given = True
            logging.getLogger(__name__).info("compiling kernels; later runs reuse them")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())

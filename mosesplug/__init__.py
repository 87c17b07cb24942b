"""Recurrent tuple-sequence models as features for Moses. docs/python.md describes the API."""

from typing import TYPE_CHECKING

from mosesplug.errors import MosesplugError

if TYPE_CHECKING:
    from mosesplug.models.model import Model
    from mosesplug.models.reordering.model import ReorderingModel

__all__ = ["Model", "MosesplugError", "ReorderingModel"]
__version__ = "0.3.0"


def __getattr__(name: str) -> object:
    # Importing Numba takes half a second, which `--help` and the shim's loader need not pay.
    if name in __all__:
        from mosesplug.models import opening

        return getattr(opening, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

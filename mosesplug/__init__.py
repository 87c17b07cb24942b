"""Recurrent tuple-sequence models as features for Moses. docs/python.md describes the API."""

from typing import TYPE_CHECKING

from mosesplug.errors import MosesplugError

if TYPE_CHECKING:
    from mosesplug.models.model import Model

__all__ = ["Model", "MosesplugError"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    # Importing Numba takes half a second, which `--help` and the shim's loader need not pay.
    if name == "Model":
        from mosesplug.models.model import Model

        return Model
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

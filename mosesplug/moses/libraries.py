"""Where the native parts are. The shim's loader runs this module to find out."""

import sysconfig
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from mosesplug.errors import MosesplugError

_PACKAGE = "mosesplug.native"
SOURCES = Path(str(files(_PACKAGE)))


class Libraries(NamedTuple):
    loader: Path  # what a host opens: "the shim" to users
    libpython: Path
    embedding: Path


def libraries() -> Libraries:
    return Libraries(_compiled("loader"), _libpython(), _compiled("embedding"))


def _compiled(name: str) -> Path:
    spec = find_spec(f"{_PACKAGE}.{name}")
    if spec is None or spec.origin is None:
        raise MosesplugError(
            "mosesplug was installed without its shim; install a C compiler and Python's headers "
            "(Debian: gcc python3-dev) and reinstall it, or use `mosesplug moses wrap`"
        )
    return Path(spec.origin)


def _libpython() -> Path:
    directory = Path(sysconfig.get_config_var("LIBDIR"))
    name = f"libpython{sysconfig.get_config_var('LDVERSION')}.so.1.0"
    for path in (
        directory / name,
        directory / (sysconfig.get_config_var("MULTIARCH") or "") / name,
    ):
        if path.exists():
            return path
    raise MosesplugError(
        f"this Python has no {name} for Moses to load; install it (Debian: python3-dev), "
        "use a Python built with --enable-shared, or use `mosesplug moses wrap`"
    )


if __name__ == "__main__":
    try:
        print(*libraries(), sep="\n")
    except MosesplugError as error:
        print(error)  # the loader reads standard output only
        raise SystemExit(1) from None

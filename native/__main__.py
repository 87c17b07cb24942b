"""Tells the loader, on standard output, where the libraries are or what is wrong."""

from mosesplug.native import libraries

from mosesplug.errors import MosesplugError

try:
    print(*libraries(), sep="\n")
except MosesplugError as error:
    print(error)
    raise SystemExit(1) from None

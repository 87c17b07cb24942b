"""The one exception that users are meant to see."""

import os

StrPath = str | os.PathLike[str]


class MosesplugError(Exception):
    """A fault in the input or the set-up. The message names the cause and, if known, the cure."""

    def __init__(self, message: str, path: StrPath | None = None, line: int | None = None) -> None:
        if path is not None:
            place = "standard input" if path == "-" else os.fspath(path)
            message = f"{place}: {message}" if line is None else f"{place}:{line}: {message}"
        super().__init__(message)


def quote(text: bytes) -> str:
    """Users' text as it appears in a message: short, and with invisible characters shown."""
    shown = text.decode(errors="replace")
    return repr(shown if len(shown) <= 40 else shown[:40] + "...")


def explain(error: Exception) -> str:
    """One line for the user."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "out of memory"
    return str(error) if isinstance(error, MosesplugError | OSError) else repr(error)

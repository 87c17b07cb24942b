"""Reading lines and writing whole files, compressed or not."""

import codecs
import contextlib
import lzma
import os
import re
import secrets
import shlex
import shutil
import sys
import zlib
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any, BinaryIO

from isal import isal_zlib
from xopen import xopen

from mosesplug.errors import MosesplugError, StrPath

MAX_LINE_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 18

DAMAGED_ARCHIVE: tuple[Any, ...] = (EOFError, OSError, lzma.LZMAError, zlib.error, isal_zlib.error)
_OPEN_STREAM = re.compile(r"/dev/(stdout|stderr|fd/\d+)")  # may lead to a file opened with >>
_DEBRIS = re.compile(rb"^%b|(?<!\r)\r+$" % codecs.BOM_UTF8, re.MULTILINE)
split_words = re.compile(rb"[^ \t]+").findall  # as in Moses, nothing else divides words


def read_lines(path: StrPath) -> Iterator[bytes]:
    """The lines of a UTF-8 file or of `-`, without line ends and without a byte-order mark."""
    for _, block in read_blocks(path):
        yield from block[:-1].split(b"\n")


def read_blocks(path: StrPath) -> Iterator[tuple[range, bytes]]:
    """The same many lines at a time, with their numbers. Each line ends in a bare newline."""
    first, block = 1, b""
    with contextlib.ExitStack() as stack:
        raw = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        try:
            stream = stack.enter_context(xopen(raw, "rb", threads=0))
            while block := stream.read(_BLOCK_BYTES):
                rest = stream.readline(MAX_LINE_BYTES)
                last_size = len(block) - block.rfind(b"\n") - 1 + len(rest)
                block += rest if (rest or block).endswith(b"\n") else rest + b"\n"
                numbers = range(first, first + block.count(b"\n"))
                if last_size >= MAX_LINE_BYTES:
                    raise MosesplugError("the line is past the limit of 1 MiB", path, numbers[-1])
                yield numbers, _cleaned(block, path, first)
                first = numbers.stop
        except DAMAGED_ARCHIVE as error:
            raise MosesplugError(
                f"cut off or damaged from here on ({error})", path, first
            ) from None


def _cleaned(block: bytes, path: StrPath, first: int) -> bytes:
    bad = block.find(b"\0")  # UTF-16 without its mark decodes, but is full of these
    try:
        block.decode()
    except UnicodeDecodeError as error:
        bad = error.start
    if bad >= 0:
        number = first + block.count(b"\n", 0, bad)
        raise MosesplugError("not UTF-8 text; convert it with iconv", path, number)
    # Files joined by `cat` have marks in the middle too.
    return _DEBRIS.sub(b"", block) if b"\r" in block or codecs.BOM_UTF8[0] in block else block


@contextlib.contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """A stream whose bytes become the file at `path` if, and only if, the block succeeds."""
    is_pipe_or_device = Path(path).exists() and not Path(path).is_file()
    if is_pipe_or_device or _OPEN_STREAM.fullmatch(os.fspath(path)):
        with open(path, "ab") as stream:
            yield stream
        return
    final = Path(path).resolve()
    draft = final.with_name(f".{final.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        with open(draft, "xb") as stream:
            if final.exists():
                shutil.copymode(final, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(final)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def open_output(path: StrPath | None) -> Iterator[BinaryIO]:
    """Standard output, or a file that appears whole and is compressed as its suffix says."""
    if path is None or path == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with replacing(path) as stream:
        if compression := compression_of(path):
            with xopen(stream, "wb", format=compression, threads=0) as compressed:
                yield compressed
        else:
            yield stream


def write_script(path: StrPath, command: Iterable[object]) -> None:
    """A program that runs the command with its own arguments added."""
    with replacing(path) as stream:
        stream.write(os.fsencode(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n'))
        os.fchmod(stream.fileno(), 0o755)


def compression_of(path: StrPath) -> str | None:
    suffix = Path(path).suffix[1:]
    return suffix if suffix in ("gz", "xz", "bz2", "zst") else None


def check_paths(inputs: Iterable[StrPath | None], output: StrPath | None = None) -> None:
    """Refuse, before any work, what would fail at its end or destroy an input."""
    paths = [path for path in inputs if path is not None]
    if paths.count("-") > 1:
        raise MosesplugError("only one input can be standard input")
    existing = [os.stat(path) for path in paths if path != "-"]
    if output is None or output == "-":
        return
    target = Path(output)
    if target.is_dir():
        raise MosesplugError("the output is a directory; name a file", output)
    if not target.resolve().parent.is_dir():
        raise MosesplugError("the output's directory does not exist", output)
    if target.is_file() and any(os.path.samestat(target.stat(), other) for other in existing):
        raise MosesplugError("the output is also an input; choose another name", output)


def read_parallel(paths: list[StrPath]) -> Iterator[tuple[bytes, ...]]:
    """Line by line through files that must have the same length."""
    for number, row in enumerate(zip_longest(*map(read_lines, paths)), 1):
        if None in row:
            ended = paths[row.index(None)]
            longer = next(path for path, line in zip(paths, row, strict=True) if line is not None)
            message = f"the files differ in length: {ended} has only {number - 1} lines"
            raise MosesplugError(message, longer, number)
        yield row

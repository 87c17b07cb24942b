"""Sorting lines on disk, with the system's `sort`."""

import os
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mosesplug.errors import MosesplugError

_MEMORY = "600M"


def sort_lines(blocks: Iterable[bytes | memoryview], output: Path, threads: int) -> None:
    """Bytewise, as Moses sorts. Scratch files go beside `output`."""
    command = ["sort", "-S", _MEMORY, f"--parallel={threads}", "-T", output.parent, "-o", output]
    pipe, environment = subprocess.PIPE, {**os.environ, "LC_ALL": "C"}
    with subprocess.Popen(
        list(map(str, command)), stdin=pipe, stderr=pipe, env=environment
    ) as sort:
        assert sort.stdin is not None
        try:
            with suppress(BrokenPipeError):  # its own message says why it stopped
                sort.stdin.writelines(blocks)
            complaint = sort.communicate()[1].decode(errors="replace").strip()
        except BaseException:
            sort.kill()
            with suppress(BrokenPipeError):
                sort.stdin.close()
            raise
    if sort.returncode:
        raise MosesplugError(f"sorting failed ({complaint}); TMPDIR names the space that it uses")

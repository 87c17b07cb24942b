"""A directory of steps that are done again only when their inputs or outputs have changed."""

import contextlib
import fcntl
import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mosesplug import __version__
from mosesplug.errors import MosesplugError

log = logging.getLogger(__name__)

_MARK = ".mosesplug"


@contextlib.contextmanager
def claimed(directory: Path) -> Iterator[None]:
    """Only a new directory or one of ours, so that no file of the user's can be replaced."""
    directory.mkdir(parents=True, exist_ok=True)
    mark = directory / _MARK
    if not mark.exists() and any(directory.iterdir()):
        raise MosesplugError("holds other files; name a new or empty directory", directory)
    with mark.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise MosesplugError("another `improve` is at work here", directory) from None
        yield


@dataclass
class Steps:
    directory: Path
    total: int
    done: int = 0

    def run(
        self,
        title: str,
        inputs: Sequence[object],
        outputs: Sequence[Path],
        work: Callable[[], object],
        checkpoint: Path | None = None,
    ) -> None:
        """A path counts by its contents, and any other input by its `repr`."""
        self.done += 1
        stamp, given = self.directory / f"{outputs[0].name}.done", _digest(inputs)
        is_made = all(path.exists() for path in (stamp, *outputs))
        is_current = is_made and stamp.read_bytes() == given + _digest(outputs)
        log.info("step %d of %d: %s%s", self.done, self.total, title, " (done before)" * is_current)
        if not is_current:
            if checkpoint and not (stamp.exists() and stamp.read_bytes() == given):
                checkpoint.unlink(missing_ok=True)  # it is from other inputs
            stamp.write_bytes(given)
            work()
            stamp.write_bytes(given + _digest(outputs))


def _digest(items: Sequence[object]) -> bytes:
    digest = hashlib.sha256(__version__.encode())
    for item in items:
        if isinstance(item, Path):
            with item.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        else:
            digest.update(repr(item).encode())
    return digest.hexdigest().encode()

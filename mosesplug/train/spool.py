"""The corpus, read once (it may be a pipe) and kept on disk for the passes that follow."""

import hashlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mosesplug.errors import MosesplugError
from mosesplug.formats.corpus import CHUNK_LINES, Corpus
from mosesplug.formats.sentences import Sentences

log = logging.getLogger(__name__)

MAX_TRAINING_WORDS = 250  # Moses' own cleaning stops at 80 to 100
_HELD_OUT_SHARE = 0.015
_MAX_HELD_OUT = 2000


@dataclass(frozen=True)
class Spool:
    path: Path  # three lines a pair: source, target, links
    digest: str
    selected: NDArray[np.bool_]

    @classmethod
    def fill(cls, corpus: Corpus, path: Path) -> "Spool":
        digest, kept, total = hashlib.sha256(), 0, 0
        with path.open("wb") as file:
            for chunk in corpus.chunks():
                sides = [chunk.target] if corpus.source is None else [chunk.target, chunk.source]
                lengths = np.array([np.diff(side.offsets) for side in sides])
                usable = (lengths.min(axis=0) > 0) & (lengths.max(axis=0) <= MAX_TRAINING_WORDS)
                rows = zip(chunk.source_lines, chunk.target_lines, chunk.link_lines, strict=True)
                text = b"".join(b"%b\n%b\n%b\n" % row for row in compress(rows, usable))
                file.write(text)
                digest.update(text)
                kept, total = kept + int(usable.sum()), total + len(usable)
        reason = f"empty or longer than {MAX_TRAINING_WORDS} words"
        if not kept:
            raise MosesplugError(f"every sentence is {reason}", corpus.target)
        if kept < total:
            log.warning(
                "%s: skipped %d of %d lines: %s", corpus.target, total - kept, total, reason
            )
        return cls(path, digest.hexdigest(), np.ones(kept, np.bool_))

    def __len__(self) -> int:
        return int(self.selected.sum())

    def hold_out(self) -> tuple["Spool", "Spool"]:
        """Training and validation parts. They ignore the seed, so that runs can be compared."""
        if len(self) < 2:
            raise MosesplugError("one sentence is too few to train and validate on")
        held = min(max(int(len(self) * _HELD_OUT_SHARE), 1), _MAX_HELD_OUT)
        is_held = np.random.default_rng(0).permutation(len(self)) < held
        return replace(self, selected=~is_held), replace(self, selected=is_held)

    def sample(self, most: int) -> "Spool":
        luck = np.random.default_rng(0).random(len(self.selected))
        return replace(self, selected=self.selected & (luck * len(self) < most))

    def chunks(self) -> Iterator[Sentences]:
        with self.path.open("rb") as file:
            lines = (line[:-1] for line in file)
            rows = compress(zip(lines, lines, lines, strict=True), self.selected)
            while chunk := list(islice(rows, CHUNK_LINES)):
                yield Sentences.from_rows(chunk, self.path, range(len(chunk)))

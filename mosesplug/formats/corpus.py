"""A word-aligned corpus, read a chunk at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.files import read_parallel
from mosesplug.formats.reading import Reading
from mosesplug.formats.sentences import Sentences

CHUNK_LINES = 20_000


@dataclass(frozen=True)
class Corpus:
    """Parallel files. A language model's corpus has the target alone."""

    target: StrPath
    source: StrPath | None = None
    alignment: StrPath | None = None
    reading: Reading = field(default_factory=Reading)

    def chunks(self) -> Iterator[Sentences]:
        if self.source is None or self.alignment is None:
            rows: Iterator[tuple[bytes, ...]] = (
                (b"", line, b"") for (line,) in read_parallel([self.target])
            )
        else:
            rows = read_parallel([self.source, self.target, self.alignment])
        first, links = 1, 0
        while chunk := list(islice(rows, CHUNK_LINES)):
            numbers = range(first, first + len(chunk))
            sentences = Sentences.from_rows(chunk, self.alignment or self.target, numbers)
            yield self.reading.of(sentences, (self.source or self.target, self.target), numbers)
            first, links = numbers.stop, links + len(sentences.links.pairs)
        if first == 1:
            raise MosesplugError("the file is empty", self.target)
        if self.alignment is not None and not links:
            raise MosesplugError(
                "holds no links; use the file that train-model.perl writes, such as "
                "model/aligned.grow-diag-final-and",
                self.alignment,
            )

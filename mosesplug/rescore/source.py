"""The sentences that a list translates, or one shard of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, repeat

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.files import read_lines
from mosesplug.formats.nbest import ALL, Hypotheses

MAX_GAP = 10_000_000  # between ids, where no source bounds them


@dataclass(frozen=True)
class Source:
    path: StrPath | None
    lines: Iterator[bytes]
    ids: range = ALL

    @classmethod
    def whole(cls, path: StrPath | None) -> "Source":
        # Only a language model scores without the source, and it asks just whether that is empty.
        return cls(path, repeat(b"?") if path is None else read_lines(path))

    @classmethod
    def shard(cls, path: StrPath, number: int, count: int) -> "Source":
        """The last shard reads the list to its end, and so meets any line that is out of place."""
        lines = list(read_lines(path))
        start, stop = (k * len(lines) // count for k in (number - 1, number))
        return cls(
            path, iter(lines[start:stop]), range(start, stop if number < count else ALL.stop)
        )

    def beside(self, nbest: Iterator[Hypotheses]) -> Iterator[tuple[bytes, Hypotheses | None]]:
        """Each line with its entries, if the list has any."""
        count = self.ids.start
        for hypotheses in nbest:
            if self.path is None and hypotheses.sentence > count + MAX_GAP:
                message = f"the ids jump by over {MAX_GAP:,}; they count source lines from 0"
                raise MosesplugError(message, hypotheses.path, hypotheses.numbers[0])
            for line in islice(self.lines, hypotheses.sentence + 1 - count):
                yield line, hypotheses if count == hypotheses.sentence else None
                count += 1
            if count <= hypotheses.sentence:
                raise MosesplugError(
                    f"id {hypotheses.sentence} is past the end of {self.path}, which has {count} "
                    "lines; give the source that this list translates",
                    hypotheses.path,
                    hypotheses.numbers[0],
                )
        if self.path is not None:
            yield from ((line, None) for line in self.lines)

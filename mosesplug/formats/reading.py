"""How a model reads a sentence pair: which factor of each word, and in which direction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from mosesplug.errors import MosesplugError, StrPath, quote
from mosesplug.formats.files import split_words
from mosesplug.formats.sentences import Sentences, joined_lines


@dataclass(frozen=True)
class Reading:
    factors: Sequence[int] = ()  # of source and target; with none it takes whole words
    delimiter: str = "|"
    turn: str = ""  # "mirror" reads from right to left, and "swap" takes the target as the source

    def of(
        self, sentences: Sentences, paths: tuple[StrPath, StrPath], numbers: Sequence[int]
    ) -> Sentences:
        """`paths` and `numbers` say where the two sides stood."""
        sides = [sentences.source_lines, sentences.target_lines]
        delimiter = self.delimiter.encode()
        if self.factors and any(delimiter in joined_lines(lines) for lines in sides):
            sources, targets = (
                _picked(*side, delimiter, numbers)
                for side in zip(sides, self.factors, paths, strict=True)
            )
            picked = Sentences.parse(sources, targets, sentences.link_lines, paths[1], numbers)
            sentences = replace(picked, segments=sentences.segments)
        return _turned(sentences, self.turn) if self.turn else sentences


FIRST_FACTORS = Reading((0, 0))


def _picked(
    lines: Sequence[bytes], factor: int, path: StrPath, delimiter: bytes, numbers: Sequence[int]
) -> list[bytes]:
    """A line is factored if most of its words are. Any other holds the wanted factor alone."""
    picked = []
    for line, number in zip(lines, numbers, strict=False):
        words = [word.split(delimiter) for word in split_words(line)]
        if 2 * sum(len(parts) > 1 and all(parts) for parts in words) <= len(words):
            picked.append(line)
        elif short := [parts for parts in words if not any(parts[factor : factor + 1])]:
            word = quote(delimiter.join(short[0]))
            raise MosesplugError(f"{word} has no factor {factor}; they count from 0", path, number)
        else:
            picked.append(b" ".join(parts[factor] for parts in words))
    return picked


def _turned(sentences: Sentences, turn: str) -> Sentences:
    pairs, sources = sentences.links.pairs.tolist(), list(sentences.source_lines)
    spans = pairwise(sentences.links.offsets.tolist())
    new_sources, new_targets, new_links = [], [], []
    for i, (line, (start, end)) in enumerate(zip(sentences.target_lines, spans, strict=True)):
        source, target = split_words(sources[i % len(sources)]), split_words(line)
        if turn == "swap":
            source, target, links = target, source, [(t, s) for s, t in pairs[start:end]]
        else:
            links = [(len(source) - 1 - s, len(target) - 1 - t) for s, t in pairs[start:end]]
            source, target = source[::-1], target[::-1]
        new_sources.append(b" ".join(source))
        new_targets.append(b" ".join(target))
        new_links.append(b" ".join([b"%d-%d" % link for link in links]))
    kept = new_sources if turn == "swap" else new_sources[: len(sources)]
    return Sentences.parse(kept, new_targets, new_links, "", range(len(new_links)))

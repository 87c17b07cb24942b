"""Artificial corpora and lists of any size. They are good for timing, and say nothing of BLEU."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mosesplug.formats.files import open_output

_CHUNK = 20_000


def _pairs(count: int, words: int, vocabulary: int) -> Iterator[list[list[list[bytes]]]]:
    """Chunks of sources, targets and links: Zipf's law, two senses a word, and local swaps."""
    random = np.random.default_rng(0)
    shares = np.cumsum(1 / np.arange(3, vocabulary + 3))
    sources, targets = (
        np.array([b"%b%d" % (side, i) for i in range(vocabulary + 1)], object)
        for side in (b"f", b"e")
    )
    links = np.array([[b"%d-%d" % (s, t) for t in range(words)] for s in range(words)], object)
    for first in range(0, count, _CHUNK):
        shape = (min(_CHUNK, count - first), words)
        source = np.searchsorted(shares, random.random(shape) * shares[-1])
        order = np.argsort(np.arange(words) + 2 * random.random(shape), axis=1)
        target = np.take_along_axis(source, order, 1) + (random.random(shape) < 0.2)
        yield [
            a.tolist() for a in (sources[source], targets[target], links[order, np.arange(words)])
        ]


def write_corpus(stem: Path, count: int, words: int, vocabulary: int) -> list[Path]:
    paths = [stem.with_suffix(suffix) for suffix in (".f", ".e", ".align")]
    with open_output(paths[0]) as f, open_output(paths[1]) as e, open_output(paths[2]) as a:
        for chunk in _pairs(count, words, vocabulary):
            for out, lines in zip((f, e, a), chunk, strict=True):
                out.writelines(b" ".join(line) + b"\n" for line in lines)
    return paths


def write_list(stem: Path, count: int, words: int, vocabulary: int) -> tuple[Path, Path]:
    """A source, and 300 translations a sentence that each differ from the first in one word."""
    random = np.random.default_rng(1)
    source, nbest = stem.with_suffix(".source"), stem.with_suffix(".nbest")
    rows = (row for chunk in _pairs(count, words, vocabulary) for row in zip(*chunk, strict=True))
    with open_output(source) as source_out, open_output(nbest) as out:
        for i, (f, e, links) in enumerate(rows):
            source_out.write(b" ".join(f) + b"\n")
            for place, word in random.integers((words, vocabulary), size=(300, 2)).tolist():
                text = b" ".join([*e[:place], b"e%d" % word, *e[place + 1 :]])
                out.write(b"%d ||| %b ||| LM0= -1 ||| -1 ||| %b\n" % (i, text, b" ".join(links)))
    return source, nbest

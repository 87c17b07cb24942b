"""Tuples as text: `source_words:target_words`, with NULL for an empty side.

A backslash marks every character or word that would otherwise be taken for this notation.
"""

import re
from collections.abc import Iterable, Iterator

from mosesplug.formats.files import split_words
from mosesplug.formats.sentences import Sentences
from mosesplug.kernel.keys import TOO_LONG
from mosesplug.kernel.tuples import TupleBatch

NULL_TEXT, UNKNOWN_TEXT, BOUNDARY_TEXT, TOO_LONG_TEXT = b"NULL", b"<unk>", b"</s>", b"<long>"

_SPECIAL = re.compile(rb"[\\:_\r\v\f]|(?<![^ \t])(?:NULL|<unk>|</s>|<long>)(?![^ \t])")
_SPACE_LETTERS = {b"\r": b"r", b"\v": b"v", b"\f": b"f"}  # n-gram toolkits split on these


def escaped_words(line: bytes) -> list[bytes]:
    return split_words(_SPECIAL.sub(lambda m: b"\\" + _SPACE_LETTERS.get(m[0], m[0]), line))


def tuple_text(source_side: bytes, target_side: bytes) -> bytes:
    return source_side + b":" + target_side


def spell_sides(
    sentences: Sentences, batch: TupleBatch, indices: Iterable[int] | None = None
) -> Iterator[list[tuple[bytes, bytes]]]:
    """For each sentence, or each one in `indices`, the two sides of its tuples."""
    for i in range(len(sentences.target_lines)) if indices is None else indices:
        source = escaped_words(sentences.source_lines[i % len(sentences.source_lines)])
        target = escaped_words(sentences.target_lines[i])
        unfolded = batch.unfolded[batch.word_offsets[i] : batch.word_offsets[i + 1]].tolist()
        rows = slice(batch.offsets[i], batch.offsets[i + 1])
        yield [
            (
                TOO_LONG_TEXT
                if source_too_long
                else b"_".join([source[s] for s in unfolded[s_start:s_end]]) or NULL_TEXT,
                TOO_LONG_TEXT if target_too_long else b"_".join(target[t_start:t_end]) or NULL_TEXT,
            )
            for (s_start, s_end, t_start, t_end), source_too_long, target_too_long in zip(
                batch.spans[rows].tolist(),
                (batch.source_keys[rows] == TOO_LONG).tolist(),
                (batch.target_keys[rows] == TOO_LONG).tolist(),
                strict=True,
            )
        ]


def spell_tuples(sentences: Sentences, batch: TupleBatch) -> Iterator[list[bytes]]:
    for sides in spell_sides(sentences, batch):
        yield [tuple_text(*pair) for pair in sides]

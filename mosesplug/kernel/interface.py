"""What the C functions of every kind of model share. native/mosesplug.h documents them."""

from typing import Any

from numba import types

from mosesplug.kernel.jit import inner
from mosesplug.kernel.session import FULL, INVALID, OK, State, has_word_room
from mosesplug.kernel.struct import Bytes, Ints, Struct
from mosesplug.kernel.text import read_words


class Phrase(Struct):
    """`mosesplug_phrase` in C."""

    source: Bytes
    target: Bytes
    links: Ints


def signatures(session_class: type[Struct]) -> dict[str, Any]:
    session, state, phrase = (c._numba_type_ for c in (session_class, State, Phrase))
    scores, number, status = types.CPointer(types.float64), types.int64, types.int32
    return {
        "begin": status(session, types.CPointer(types.uint8), number, state),
        "estimate": status(session, phrase, scores),
        "prepare": status(session, phrase, number, types.CPointer(number)),
        "extend": status(session, state, number, types.int32, scores, state),
        "end": status(session),
    }


@inner
def read_phrase(session: Any, phrase: Phrase) -> tuple[int, int, int]:
    """A status, and how many words are now in the session's source and target."""
    sources = read_words(phrase.source, session.source)
    targets = read_words(phrase.target, session.target)
    status = OK if has_word_room(session, sources, targets) else FULL
    for i in range(len(phrase.links)):
        if len(phrase.links) % 2 or not 0 <= phrase.links[i] < (targets if i % 2 else sources):
            status = INVALID
    return status, sources, targets

"""The kernels as C functions. native/mosesplug.h documents them; importing this compiles them."""

from typing import Any

from numba import carray, types

from mosesplug.kernel import scoring
from mosesplug.kernel.jit import c_address, inner, view
from mosesplug.kernel.session import FULL, INVALID, OK, Session, State
from mosesplug.kernel.struct import Bytes, IntRows, Ints, Struct
from mosesplug.kernel.text import read_words


class Phrase(Struct):
    """`mosesplug_phrase` in C."""

    source: Bytes
    target: Bytes
    links: Ints


_SESSION, _STATE, _PHRASE = Session._numba_type_, State._numba_type_, Phrase._numba_type_
_SCORES, _NUMBER = types.CPointer(types.float64), types.int64


@view
def _links(phrase: Phrase) -> IntRows:
    return phrase.links.reshape(len(phrase.links) // 2, 2)


@inner
def _read_phrase(session: Session, phrase: Phrase) -> tuple[int, int, int]:
    """A status, and how many words are now in the session's source and target."""
    sources = read_words(phrase.source, session.source)
    targets = read_words(phrase.target, session.target)
    status = OK if scoring.has_word_room(session, sources, targets) else FULL
    for i in range(len(phrase.links)):
        if len(phrase.links) % 2 or not 0 <= phrase.links[i] < (targets if i % 2 else sources):
            status = INVALID
    return status, sources, targets


@c_address(types.int32(_SESSION, types.CPointer(types.uint8), _NUMBER, _STATE))
def begin(session: Session, text: Any, size: int, state: State) -> int:
    length = read_words(carray(text, size), session.source)
    if not scoring.has_word_room(session, length, length):
        return FULL
    return scoring.begin(session, session.source[:length], state)


@c_address(types.int32(_SESSION, _PHRASE, _SCORES))
def estimate(session: Session, phrase: Phrase, scores: Any) -> int:
    status, sources, targets = _read_phrase(session, phrase)
    if status != OK:
        return status
    source, target = session.source[:sources], session.target[:targets]
    return scoring.estimate(
        session, source, target, _links(phrase), carray(scores, session.model.feature_count)
    )


@c_address(types.int32(_SESSION, _PHRASE, _NUMBER, types.CPointer(_NUMBER)))
def prepare(session: Session, phrase: Phrase, start: int, option: Any) -> int:
    status, sources, targets = _read_phrase(session, phrase)
    if not session.node_count or not 0 <= start <= session.source_length - sources:
        return INVALID
    if status != OK:
        return status
    option[0] = session.option_count
    source, target = session.source[:sources], session.target[:targets]
    return scoring.prepare(session, start, source, target, _links(phrase))


@c_address(types.int32(_SESSION, _STATE, _NUMBER, types.int32, _SCORES, _STATE))
def extend(
    session: Session, state: State, option: int, last: int, scores: Any, after: State
) -> int:
    if not (
        0 <= option < session.option_count
        and 0 <= state.node < session.node_count
        and -1 <= state.drop < session.drop_count
    ):
        return INVALID
    out = carray(scores, session.model.feature_count)
    return scoring.extend(session, state, option, last != 0, out, after)


@c_address(types.int32(_SESSION))
def end(session: Session) -> int:
    session.node_count = session.option_count = 0
    return OK

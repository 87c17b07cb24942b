"""The tuple models' kernels as C functions. Importing this compiles them."""

from typing import Any

from numba import carray

from mosesplug.kernel import scoring
from mosesplug.kernel.interface import Phrase, read_phrase, signatures
from mosesplug.kernel.jit import c_address, view
from mosesplug.kernel.session import FULL, INVALID, OK, Session, State, has_word_room
from mosesplug.kernel.struct import IntRows
from mosesplug.kernel.text import read_words

_SIGNATURES = signatures(Session)


@view
def _links(phrase: Phrase) -> IntRows:
    return phrase.links.reshape(len(phrase.links) // 2, 2)


@c_address(_SIGNATURES["begin"])
def begin(session: Session, text: Any, size: int, state: State) -> int:
    length = read_words(carray(text, size), session.source)
    if not has_word_room(session, length, length):
        return FULL
    return scoring.begin(session, session.source[:length], state)


@c_address(_SIGNATURES["estimate"])
def estimate(session: Session, phrase: Phrase, scores: Any) -> int:
    status, sources, targets = read_phrase(session, phrase)
    if status != OK:
        return status
    source, target = session.source[:sources], session.target[:targets]
    return scoring.estimate(
        session, source, target, _links(phrase), carray(scores, session.model.feature_count)
    )


@c_address(_SIGNATURES["prepare"])
def prepare(session: Session, phrase: Phrase, start: int, option: Any) -> int:
    status, sources, targets = read_phrase(session, phrase)
    if not session.node_count or not 0 <= start <= session.source_length - sources:
        return INVALID
    if status != OK:
        return status
    option[0] = session.option_count
    source, target = session.source[:sources], session.target[:targets]
    return scoring.prepare(session, start, source, target, _links(phrase))


@c_address(_SIGNATURES["extend"])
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


@c_address(_SIGNATURES["end"])
def end(session: Session) -> int:
    session.node_count = session.option_count = 0
    return OK

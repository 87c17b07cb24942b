"""The reordering kernels as C functions. Importing this compiles them."""

from typing import Any

from numba import carray

from mosesplug.kernel.interface import Phrase, read_phrase, signatures
from mosesplug.kernel.jit import c_address
from mosesplug.kernel.reordering import scoring
from mosesplug.kernel.reordering.session import Session
from mosesplug.kernel.session import FULL, INVALID, OK, State, clear, has_word_room
from mosesplug.kernel.text import read_words

_SIGNATURES = signatures(Session)


@c_address(_SIGNATURES["begin"])
def begin(session: Session, text: Any, size: int, state: State) -> int:
    length = read_words(carray(text, size), session.source)
    if not has_word_room(session, length, length):
        return FULL
    return scoring.begin(session, session.source[:length], state)


@c_address(_SIGNATURES["estimate"])
def estimate(session: Session, phrase: Phrase, scores: Any) -> int:
    """Like Moses' own reordering feature, this one leaves the future cost alone."""
    clear(carray(scores, session.model.feature_count))
    return OK


@c_address(_SIGNATURES["prepare"])
def prepare(session: Session, phrase: Phrase, start: int, option: Any) -> int:
    status, sources, targets = read_phrase(session, phrase)
    if not session.node_count or not sources or not 0 <= start <= session.source_length - sources:
        return INVALID
    if status != OK:
        return status
    option[0] = scoring.prepare(session, start, session.source[:sources], session.target[:targets])
    return FULL if option[0] == scoring.NONE else OK


@c_address(_SIGNATURES["extend"])
def extend(
    session: Session, state: State, option: int, last: int, scores: Any, after: State
) -> int:
    if not (0 < option < session.option_count and 0 <= state.node < session.node_count):
        return INVALID
    out = carray(scores, session.model.feature_count)
    return scoring.extend(session, state, option, last != 0, out, after)


@c_address(_SIGNATURES["end"])
def end(session: Session) -> int:
    session.node_count = session.option_count = 0
    return OK

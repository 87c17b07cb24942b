"""In a search, the context model scores an unlikely phrase only if something extends it."""

import ctypes

import numpy as np
import pytest

from mosesplug import Model
from mosesplug.kernel import exports
from mosesplug.kernel.interface import Phrase
from mosesplug.kernel.session import OK, State, make_session
from mosesplug.kernel.struct import address_of

SOURCE, ODD = b"the the the", b". . . . . . . ."


def call(function, *arguments):
    assert (
        ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_void_p] * len(arguments))(function)(*arguments)
        == OK
    )


def extend(session, state, position, target):
    phrase = Phrase(
        source=np.array(list(b"the"), np.uint8),
        target=np.array(list(target), np.uint8),
        links=np.zeros(2, np.int32),
    )
    option, scores, after = np.zeros(1, np.int64), np.zeros(4), State()
    call(exports.prepare, address_of(session), address_of(phrase), position, option.ctypes.data)
    arguments = (address_of(state), int(option[0]), int(position == 2), scores.ctypes.data)
    call(exports.extend, address_of(session), *arguments, address_of(after))
    return after, scores


def test_it_is_charged_at_once_and_scored_exactly_later(trained):
    model, start = Model(trained()), State()
    session = make_session(model.bound, 1, 1 << 20)
    call(exports.begin, address_of(session), SOURCE, len(SOURCE), address_of(start))

    odd, charged = extend(session, start, 0, ODD)
    assert session.node_count < 5
    assert charged[0] + charged[1] < -5
    assert extend(session, start, 0, ODD + b" .")[0].recent != odd.recent

    middle, second = extend(session, odd, 1, ODD)
    _, third = extend(session, middle, 2, b"la")
    exact = model.score(SOURCE.decode(), (ODD + b" " + ODD).decode() + " la", "0-0 1-8 2-16")
    assert charged + second + third == pytest.approx(list(exact.values()), abs=1e-4)

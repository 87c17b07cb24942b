"""Reordering as a live feature: begin a sentence, prepare a phrase pair, extend a state by it.

The values have the columns of Moses' own feature, and the orientations follow its definitions.
All network arithmetic is in `prepare`; `extend` only picks and normalises.
"""

import math

import numpy as np

from mosesplug.kernel.jit import inline, inner, kernel, view
from mosesplug.kernel.keys import pair_key
from mosesplug.kernel.layers import IMPOSSIBLE, f32, log_normaliser, multiply_all
from mosesplug.kernel.reader import add_context
from mosesplug.kernel.reordering.network import NO_WORD, classify, copy, embed, phrase_pair_key, run
from mosesplug.kernel.reordering.pointer import BACKWARD, FORWARD, GAP_TERMS, add_gap_terms, point
from mosesplug.kernel.reordering.session import Session
from mosesplug.kernel.sentences import Segments, Words, segments_of, words_of
from mosesplug.kernel.session import FULL, OK, State, clear, has_word_room
from mosesplug.kernel.simd import LANES
from mosesplug.kernel.struct import DoubleRows, Doubles, Floats, Keys

MONO, SWAP, LEFT, RIGHT = range(4)
NONE = -1
ROOT = 0  # the node of the empty translation, and the option for the start of the sentence


@view
def _terms(session: Session, option: int, direction: int) -> Floats:
    """Log-probabilities by orientation, or logits by place and then the gap terms."""
    start = (2 * option + direction) * session.terms_per_direction
    return session.terms[start : start + session.terms_per_direction]


@inline
def _has_record_room(session: Session) -> bool:
    session.wanted_records = max(session.option_count, session.node_count) + 1
    session.wanted_floats = 2 * (session.option_count + 1) * session.terms_per_direction
    return session.wanted_records <= len(session.nodes) and session.wanted_floats <= len(
        session.terms
    )


@inner
def _point_both_ways(session: Session, option: int, first: int, end: int, target: Keys) -> None:
    work, outputs = session.work, session.work.outputs[0]
    for place in range(first, end):
        copy(session.places[place], work.words[place - first])
    run(session.model.network, work, end - first, target)
    keys = session.keys[: session.source_length + 1]
    for direction in (BACKWARD, FORWARD):
        logits = _terms(session, option, direction)[:-GAP_TERMS]
        point(keys, outputs, direction, first, end, logits)
        if direction == BACKWARD:
            normaliser = log_normaliser(logits, session.logits[1])
            for place in range(len(logits)):
                logits[place] -= normaliser
    copy(outputs[-GAP_TERMS:], _terms(session, option, FORWARD)[-GAP_TERMS:])


@inner
def _take_marginals(session: Session, option: int, source: Keys, target: Keys) -> None:
    width, joint = session.model.width, session.joint
    classify(session.model.network, session.work, source, target, joint)
    for orientation in range(width):
        backward = forward = np.float64(0)
        for other in range(width):
            backward += joint[orientation * width + other]
            forward += joint[other * width + orientation]
        _terms(session, option, BACKWARD)[orientation] = math.log(backward)
        _terms(session, option, FORWARD)[orientation] = math.log(forward)


@inner
def _add_node(session: Session, option: int, below: int, state: State) -> None:
    first, end = session.options[option]["first"], session.options[option]["end"]
    while below != NONE:
        block = session.nodes[below]
        if block["end"] != first and block["first"] != end:
            break
        first, end, below = min(first, block["first"]), max(end, block["end"]), block["below"]
    node = session.nodes[session.node_count]
    node["option"], node["first"], node["end"], node["below"] = option, first, end, below
    node["normaliser"] = np.nan

    recent = session.options[option]["key"]
    if session.model.is_hierarchical:
        recent = pair_key(recent, first)
        while below != NONE:
            recent, below = (
                pair_key(recent, session.nodes[below]["first"]),
                session.nodes[below]["below"],
            )
    state.node, state.drop, state.recent = session.node_count, NONE, int(np.int64(recent))
    session.node_count += 1


@inner
def begin(session: Session, source: Keys, state: State) -> int:
    """Forget the last sentence, read this one, and set `state` to the empty translation."""
    network, places = session.model.network, len(source) + 1
    room = (places + LANES) // LANES * LANES
    session.terms_per_direction = (
        room + GAP_TERMS if network.reads_sentence else session.model.width
    )
    session.option_count = session.node_count = 0
    session.source_length = session.wanted_source = len(source)
    if not _has_record_room(session) or places > len(session.last_option):
        return FULL
    for place in range(places):
        session.last_option[place] = NONE
    root = session.options[ROOT]
    root["key"], root["first"], root["end"] = 0, 0, 1
    session.option_count = 1
    if network.reads_sentence:
        copy(network.source_vectors[NO_WORD], session.places[0])
        embed(network.source_entries, network.source_vectors, source, session.places[1:])
        add_context(network.reader, session.reader, session.places[:places])
        multiply_all(network.keys, session.places[:places], session.keys)
        _point_both_ways(session, ROOT, 0, 1, source[:0])
    _add_node(session, ROOT, NONE, state)
    return OK


@inner
def prepare(session: Session, start: int, source: Keys, target: Keys) -> int:
    """The option for a phrase pair whose source begins at `start`, or NONE if room is lacking."""
    if not has_word_room(session, len(source), len(target)) or not _has_record_room(session):
        return NONE
    first, end = start + 1, start + 1 + len(source)
    target = target[: len(target) if session.model.has_target else 0]
    key, index = pair_key(phrase_pair_key(source, target), first), int(session.last_option[first])
    while index != NONE and session.options[index]["key"] != key:
        index = int(session.options[index]["earlier"])
    if index == NONE:
        index, option = session.option_count, session.options[session.option_count]
        option["key"], option["first"], option["end"] = key, first, end
        option["earlier"], session.last_option[first] = session.last_option[first], index
        session.option_count += 1
        if session.model.network.reads_sentence:
            _point_both_ways(session, index, first, end, target)
        else:
            _take_marginals(session, index, source, target)
    return index


@inline
def _orientation(before: np.void, option: np.void) -> int:
    if option["first"] >= before["end"]:
        return MONO if option["first"] == before["end"] else RIGHT
    return SWAP if option["end"] == before["first"] else LEFT


@inline
def _is_translated(session: Session, node: int, place: int) -> bool:
    while node != NONE and not session.nodes[node]["first"] <= place < session.nodes[node]["end"]:
        node = session.nodes[node]["below"]
    return node != NONE


@inner
def _hierarchical_forward(session: Session, node: int, before: np.void, option: np.void) -> int:
    """A gap beside the last phrase may yet become one block with the new one."""
    orientation = _orientation(before, option)
    if orientation == RIGHT and not _is_translated(session, node, before["end"]):
        return MONO
    if orientation == LEFT and not _is_translated(session, node, before["first"] - 1):
        return SWAP
    return orientation


@inner
def _next_place_score(session: Session, node: int, place: int) -> np.float32:
    """The log-probability that `place` comes next, among the places still untranslated."""
    record, block = session.nodes[node], node
    terms = _terms(session, record["option"], FORWARD)
    logits = session.logits[0][: len(terms) - GAP_TERMS]
    copy(terms[:-GAP_TERMS], logits)
    while block != NONE:
        for translated in range(session.nodes[block]["first"], session.nodes[block]["end"]):
            logits[translated] = IMPOSSIBLE
        block = session.nodes[block]["below"]
    add_gap_terms(logits, terms[-GAP_TERMS:])
    if np.isnan(record["normaliser"]):
        record["normaliser"] = log_normaliser(logits, session.logits[1])
    return f32(logits[place] - record["normaliser"])


@inner
def extend(
    session: Session, state: State, option_index: int, last: bool, scores: Doubles, after: State
) -> int:
    """What an option adds to the scores of `state`, and the state after it."""
    if not _has_record_room(session):
        return FULL
    model, node = session.model, session.nodes[state.node]
    option, before = session.options[option_index], session.options[node["option"]]
    backward = forward = _orientation(before, option)
    if model.is_hierarchical:
        backward = _orientation(node, option)
        forward = _hierarchical_forward(session, state.node, before, option)
    backward, forward = model.columns[backward], model.columns[forward]

    clear(scores)
    if model.first_columns[BACKWARD] != NONE:
        item = before["end"] - 1 if model.network.reads_sentence else backward
        scores[backward] = _terms(session, option_index, BACKWARD)[item]
    if model.first_columns[FORWARD] != NONE:
        column = model.first_columns[FORWARD] + forward
        if model.network.reads_sentence:
            scores[column] = _next_place_score(session, state.node, option["first"])
        elif state.node != ROOT:
            scores[column] = _terms(session, node["option"], FORWARD)[forward]
    _add_node(session, option_index, state.node, after)
    if last:  # nothing follows, so all finished states are alike
        after.recent = 0
    return OK


@kernel
def score_translations(
    session: Session,
    source: Keys,
    targets: Words,
    segments: Segments,
    state: State,
    step: Doubles,
    scores: DoubleRows,
) -> int:
    """Score whole translations of one source sentence. `state` and `step` are scratch."""
    if begin(session, source, state) != OK:
        return FULL
    for i in range(len(scores)):
        target, phrases = words_of(targets, i), segments_of(segments, i)
        state.node, session.node_count = ROOT, 1
        clear(scores[i])
        for k in range(len(phrases)):
            start, end, target_start = phrases[k, 0], phrases[k, 1], phrases[k, 2]
            target_end = phrases[k + 1, 2] if k + 1 < len(phrases) else len(target)
            option = prepare(session, start, source[start:end], target[target_start:target_end])
            if option == NONE or extend(session, state, option, False, step, state) != OK:
                return FULL
            for column in range(len(step)):
                scores[i, column] += step[column]
    return OK

"""The one way to score: begin a sentence, prepare a phrase pair, extend a state by it.

Moses extends by one phrase at a time. The rescorer and the Python API pass a whole translation
as one phrase. Scores are [predicted, unknown], or [target, position, role, unknown].

Some steps are put off: charged an estimate now, and refunded when they are scored. In the paper's
models those are unaligned source words, which come last. In the context model they are the rest of
an unlikely phrase, which the search will seldom keep. A finished translation's scores are exact.
"""

import numpy as np

from mosesplug.kernel import context
from mosesplug.kernel.jit import inline, inner, kernel
from mosesplug.kernel.keys import BOUNDARY, find, pair_key
from mosesplug.kernel.sentences import Links, Words, links_of, words_of
from mosesplug.kernel.session import (
    FULL,
    OK,
    Estimates,
    Model,
    Session,
    State,
    clear,
    has_word_room,
)
from mosesplug.kernel.struct import DoubleRows, Doubles, IntRows, Keys
from mosesplug.kernel.tree import BOUNDARY_STEP, NONE, add_node, child, position_score
from mosesplug.kernel.tuples import build_tuples, source_position
from mosesplug.kernel.vocabulary import look_up, view_key

_PREDICTED, _POSITION, _ROLE = range(3)  # the count of unknown items comes last
_UNLIKELY = -5.0  # the log-probability of a phrase's words and positions so far


@inner
def _estimate(estimates: Estimates, key: np.uint64, condition: np.uint64) -> float:
    row = find(estimates.rows, key)
    if row < 0:
        row = find(estimates.rows, condition)
    return float(estimates.values[row]) if row >= 0 else estimates.default


@inner
def _fill_step(
    model: Model, step: np.void, source: np.uint64, target: np.uint64, position: int
) -> None:
    predicted = model.predicted
    step["position"] = position
    step["source"] = look_up(model.sources, source, target)[0]
    step["target"] = look_up(model.targets, source, target)[0]
    if position == context.END:
        step["tuple"], step["predicted"], step["seen"] = (
            model.tuples.boundary,
            predicted.boundary,
            1,
        )
    else:
        step["tuple"] = look_up(model.tuples, source, target)[0]
        step["predicted"], step["seen"] = look_up(predicted, source, target)
    if model.is_context:
        step["condition"] = position
        step["key"] = pair_key(position, step["target"])
    else:
        step["condition"] = step["source"] if model.sees_source else 0
        sides = pair_key(step["source"], step["target"])
        step["key"] = pair_key(pair_key(step["tuple"], step["seen"]), sides)


@inner
def _estimate_step(session: Session, k: int) -> float:
    """For tuple k of the phrase pair in hand."""
    model = session.model
    source, target = session.tuples.source_keys[k], session.tuples.target_keys[k]
    if model.sees_source:
        return _estimate(model.step_estimates, pair_key(source, target), source)
    key = view_key(model.predicted.view_index, source, target)
    return _estimate(model.step_estimates, key, key)


@inline
def _has_record_room(session: Session, more: int) -> bool:
    used = max(session.step_count, session.option_count, session.node_count, session.drop_count)
    session.wanted_records = used + more + 1
    return session.wanted_records <= len(session.nodes)


@inner
def begin(session: Session, source: Keys, state: State) -> int:
    """Forget the last sentence, read this one, and set `state` to the empty translation."""
    model = session.model
    session.wanted_source = len(source)
    if len(source) > len(session.dropped_step):
        return FULL
    session.source_length, session.floats_per_node = len(source), model.hidden
    if model.is_context:
        context.read_source(model.context, session.context, model.sources, source)
        session.floats_per_node = context.floats_per_history(model.context, session.context)
    session.option_count = session.node_count = session.branch_count = session.drop_count = 0
    session.vectors_used, session.epoch, session.hidden_branch = 0, 0, NONE
    _fill_step(model, session.steps[BOUNDARY_STEP], BOUNDARY, BOUNDARY, context.END)
    session.step_count = 1
    state.node = add_node(session, NONE, BOUNDARY_STEP)
    state.drop, state.recent = NONE, 0
    return OK


@inner
def _stage_steps(session: Session, start: int, source: Keys, target: Keys, links: IntRows) -> int:
    """Look up the tuples of a phrase pair, and leave them just past the steps in use."""
    if not has_word_room(session, len(source), len(target)):
        return FULL
    if not _has_record_room(session, len(source) + len(target)):
        return FULL
    tuples = session.tuples
    build_tuples(tuples, session.model.kind, source, target, links)
    for k in range(tuples.count):
        position = source_position(tuples, k)
        step = session.steps[session.step_count + k]
        position += start if position >= 0 else 0
        _fill_step(session.model, step, tuples.source_keys[k], tuples.target_keys[k], position)
    return OK


@inline
def _count_unknown(model: Model, step: np.void, scores: Doubles) -> None:
    scores[model.feature_count - 1] += model.sharers[step["predicted"]] > 0


@inner
def estimate(session: Session, source: Keys, target: Keys, links: IntRows, scores: Doubles) -> int:
    """Guess a phrase pair's scores from counts. Moses asks this for its whole table."""
    model = session.model
    if _stage_steps(session, 0, source, target, links) != OK:
        return FULL
    clear(scores)
    for k in range(session.tuples.count):
        step = session.steps[session.step_count + k]
        scores[_PREDICTED] += _estimate_step(session, k)
        _count_unknown(model, step, scores)
    if model.is_context:
        scores[_POSITION] = model.position_estimate * len(target)
        for s in range(len(source)):
            key = pair_key(source[s], session.tuples.roles[s])
            scores[_ROLE] += _estimate(model.role_estimates, key, source[s])
    return OK


@inner
def prepare(session: Session, start: int, source: Keys, target: Keys, links: IntRows) -> int:
    """Add an option, the session's last, for a phrase pair whose source begins at `start`."""
    model, tuples = session.model, session.tuples
    if _stage_steps(session, start, source, target, links) != OK:
        return FULL
    option = session.options[session.option_count]
    option["first_step"], option["in_place"] = session.step_count, tuples.in_place
    option["dropped"] = tuples.count - tuples.in_place
    for k in range(tuples.count):
        session.steps[session.step_count + k]["estimate"] = _estimate_step(session, k)
    role_score = np.float64(0)
    for s in range(len(source) if model.is_context else 0):
        role_score += context.role_score(model.context, session.context, start + s, tuples.roles[s])
    option["role_score"] = role_score
    session.option_count += 1
    session.step_count += tuples.count
    return OK


@inner
def _take_step(session: Session, node: int, step: int, scores: Doubles) -> int:
    node = child(session, node, step)
    scores[_PREDICTED] += session.nodes[node]["score"]
    if session.model.is_context:
        scores[_POSITION] += session.nodes[node]["position_score"]
    return node


@inner
def _put_off(session: Session, first: int, end: int, drop: int, scores: Doubles) -> int:
    """Add a run of steps to the list at `drop`. Uncharged, the search would see them as free."""
    record = session.drops[session.drop_count]
    record["first_step"], record["end_step"], record["previous"] = first, end, drop
    record["score"] = 0
    for step in range(first, end):
        record["score"] += session.steps[step]["estimate"]
    scores[_PREDICTED] += record["score"]
    session.drop_count += 1
    return session.drop_count - 1


@inner
def _take_while_likely(
    session: Session, node: int, first: int, end: int, scores: Doubles
) -> tuple[int, int]:
    """The context model's node after these steps, and the record of any that it put off."""
    floor = scores[_PREDICTED] + scores[_POSITION] + _UNLIKELY
    for step in range(first, end):
        slack = scores[_PREDICTED] + scores[_POSITION] - floor
        usual = session.model.position_estimate
        pointing = usual if slack < 0 else np.float64(position_score(session, node, step))
        if slack + pointing < 0:
            drop = _put_off(session, step, end, NONE, scores)
            session.drops[drop]["position_score"] = pointing + usual * (end - step - 1)
            scores[_POSITION] += session.drops[drop]["position_score"]
            return node, drop
        node = _take_step(session, node, step, scores)
    return node, NONE


@inner
def _catch_up(session: Session, node: int, drop: int, scores: Doubles) -> int:
    """Score the rest of an unlikely phrase that the search has kept after all."""
    record = session.drops[drop]
    scores[_PREDICTED] -= record["score"]
    scores[_POSITION] -= record["position_score"]
    for step in range(record["first_step"], record["end_step"]):
        node = _take_step(session, node, step, scores)
    return node


@inner
def _finish(session: Session, node: int, drop: int, scores: Doubles) -> int:
    """Score the unaligned source words, in source order, and then the end of the sentence."""
    dropped_step = session.dropped_step[: session.source_length]
    for position in range(len(dropped_step)):
        dropped_step[position] = NONE
    while drop != NONE:
        record = session.drops[drop]
        for step in range(record["first_step"], record["end_step"]):
            dropped_step[session.steps[step]["position"]] = step
        scores[_PREDICTED] -= record["score"]
        drop = record["previous"]
    for position in range(len(dropped_step)):
        if dropped_step[position] != NONE:
            node = _take_step(session, node, dropped_step[position], scores)
    return _take_step(session, node, BOUNDARY_STEP, scores)


@inline
def _make_room(session: Session, node: int, steps: int) -> bool:
    """For so many steps after a node. It may empty the cache of vectors."""
    depth = session.nodes[node]["depth"] + steps
    session.wanted_floats = (depth + 1) * session.floats_per_node
    if not _has_record_room(session, steps) or session.wanted_floats > len(session.vectors):
        return False
    if session.vectors_used + session.wanted_floats > len(session.vectors):
        session.vectors_used = 0
        session.epoch += 1
    return True


@inline
def _recent(session: Session, node: int, drop: int) -> np.uint64:
    """What decides whether two unfinished states are equal."""
    if session.model.is_context and drop != NONE:  # its refund suits no other state
        return pair_key(BOUNDARY, np.uint64(drop))
    recent = np.uint64(0)
    for _ in range(min(session.history, session.nodes[node]["depth"])):
        recent = pair_key(recent, session.nodes[node]["key"])
        node = session.nodes[node]["parent"]
    return recent


@inner
def extend(
    session: Session, state: State, option_index: int, last: bool, scores: Doubles, after: State
) -> int:
    """What an option adds to the scores of `state`, and the state after it."""
    model, option = session.model, session.options[option_index]
    node, drop, first = state.node, state.drop, option["first_step"]
    is_behind = model.is_context and drop != NONE
    most_steps = option["in_place"] + (session.source_length + 1 if last else 0)
    if is_behind:
        most_steps += session.drops[drop]["end_step"] - session.drops[drop]["first_step"]
    if not _make_room(session, node, most_steps):
        return FULL

    clear(scores)
    if is_behind:
        node, drop = _catch_up(session, node, drop, scores), NONE
    first_dropped = first + option["in_place"]
    end = first_dropped + option["dropped"]
    for step in range(first, end):
        _count_unknown(model, session.steps[step], scores)
    if model.is_context:
        scores[_ROLE] = option["role_score"]
    if model.is_context and not last:
        node, drop = _take_while_likely(session, node, first, end, scores)
    else:
        for step in range(first, first_dropped):
            node = _take_step(session, node, step, scores)
        if option["dropped"]:
            drop = _put_off(session, first_dropped, end, drop, scores)

    if last:  # nothing follows, so all finished states are alike
        after.node, after.recent = _finish(session, node, drop, scores), 0
    else:
        after.node, after.recent = node, int(np.int64(_recent(session, node, drop)))
    after.drop = drop
    return OK


@kernel
def score_translations(
    session: Session,
    sources: Words,
    targets: Words,
    links: Links,
    states: tuple[State, State],
    scores: DoubleRows,
) -> int:
    """Score whole translations, of one source or each of its own. `states` is scratch."""
    start, end = states
    for i in range(len(scores)):
        source = words_of(sources, min(i, len(sources.offsets) - 2))
        if i < len(sources.offsets) - 1 and begin(session, source, start) != OK:
            return FULL
        if prepare(session, 0, source, words_of(targets, i), links_of(links, i)) != OK:
            return FULL
        if extend(session, start, session.option_count - 1, True, scores[i], end) != OK:
            return FULL
    return OK

"""The prefix tree of one sentence, which does each piece of network arithmetic once.

A node is a history of steps. Its vectors are computed only when something extends it, and its
children share every normaliser that they can.
"""

import math

import numpy as np

from mosesplug.kernel import context, elman
from mosesplug.kernel.jit import inline, inner, view
from mosesplug.kernel.layers import f32, set_units, tanh
from mosesplug.kernel.output import score_class, score_member
from mosesplug.kernel.session import Session
from mosesplug.kernel.struct import Floats

NONE = -1
ROOT = 0
BOUNDARY_STEP = 0  # the root reads it, and a finished sentence predicts it
_NOT_KNOWN = f32(np.nan)


@view
def _vectors(session: Session, node: int) -> Floats:
    start = session.nodes[node]["vectors"]
    return session.vectors[start : start + session.floats_per_node]


@inner
def add_node(session: Session, parent: int, step: int) -> int:
    node = session.nodes[session.node_count]
    node["key"], node["step"], node["parent"] = session.steps[step]["key"], step, parent
    node["depth"] = 0 if parent == NONE else session.nodes[parent]["depth"] + 1
    node["epoch"] = node["first_branch"] = node["class_"] = NONE
    node["score"] = node["position_score"] = 0
    session.node_count += 1
    return session.node_count - 1


@inner
def _activate(session: Session, node: int, condition: int) -> None:
    """The hidden layer that predicts what follows `node`, given a position or source side."""
    model, base, hidden = session.model, _vectors(session, node), session.logits[0]
    if model.is_context:
        term = context.chosen_term(model.context, session.context, condition)
    else:
        term = model.elman.current_vectors[condition]
    for i in range(model.hidden):
        hidden[i] = tanh(base[i] + term[i])
    set_units(session.hidden, hidden)


@inner
def _compute_vectors(session: Session, node: int) -> None:
    model, record = session.model, session.nodes[node]
    step, parent = session.steps[record["step"]], record["parent"]
    record["vectors"], record["epoch"] = session.vectors_used, session.epoch
    session.vectors_used += session.floats_per_node
    out = _vectors(session, node)
    if model.is_context:
        before = out[:0] if parent == NONE else _vectors(session, parent)
        context.advance(
            model.context, session.context, parent, before, step["position"], step["target"], out
        )
        return
    if parent == NONE:
        for i in range(len(out)):
            out[i] = 0
        set_units(session.hidden, out)
    else:
        _activate(session, parent, step["condition"])
    session.hidden_branch = NONE
    elman.advance(model.elman, session.hidden, step, out)


@inline
def _need_vectors(session: Session, node: int) -> None:
    """Usually one step. After the cache was emptied, the ancestors come first."""
    nodes = session.nodes
    while nodes[node]["epoch"] != session.epoch:
        oldest = node
        while oldest != ROOT and nodes[nodes[oldest]["parent"]]["epoch"] != session.epoch:
            oldest = nodes[oldest]["parent"]
        _compute_vectors(session, oldest)


@inner
def position_score(session: Session, node: int, step: int) -> np.float32:
    """How likely the context model finds a step's source position after a history."""
    _need_vectors(session, node)
    position = session.steps[step]["position"]
    return context.position_score(session.model.context, _vectors(session, node), position)


@inline
def _branch(session: Session, node: np.void, condition: int) -> int:
    index = int(node["first_branch"])
    while index != NONE and session.branches[index]["condition"] != condition:
        index = session.branches[index]["sibling"]
    if index == NONE:
        index = session.branch_count
        session.branch_count += 1
        branch = session.branches[index]
        branch["condition"], branch["sibling"] = condition, node["first_branch"]
        branch["first_child"], branch["class_normaliser"] = NONE, _NOT_KNOWN
        node["first_branch"] = index
    return index


@inline
def _smoothed(session: Session, step: np.void, score: np.float32) -> float:
    """Every seen item gets more than the floor and every unseen one less, in any context."""
    model = session.model
    if not model.smoothing:
        return float(score)
    if not step["seen"]:
        return float(score) + math.log(model.floor)
    share = (1 - model.smoothing) / max(model.sharers[step["predicted"]], 1)
    return math.log(share * math.exp(np.float64(score)) + model.floor)


@inner
def child(session: Session, parent: int, step_index: int) -> int:
    """The node for a history and one more step, scored."""
    model, nodes, step = session.model, session.nodes, session.steps[step_index]
    branch_index = _branch(session, nodes[parent], step["condition"])
    branch = session.branches[branch_index]
    class_ = model.output.class_of[step["predicted"]]
    index, classmate = branch["first_child"], NONE
    while index != NONE:
        if nodes[index]["key"] == step["key"]:
            return int(index)
        if nodes[index]["class_"] == class_:
            classmate = int(index)
        index = nodes[index]["sibling"]

    _need_vectors(session, parent)
    index = add_node(session, parent, step_index)
    node = nodes[index]
    node["sibling"], branch["first_child"] = branch["first_child"], index
    if model.is_context:
        node["position_score"] = position_score(session, parent, step_index)
        if step_index == BOUNDARY_STEP:  # pointing at the end says it all
            return int(index)

    if session.hidden_branch != branch_index:
        _activate(session, parent, step["condition"])
        session.hidden_branch = branch_index
    if classmate == NONE:
        node["class_score"], branch["class_normaliser"] = score_class(
            model.output, class_, session.hidden, branch["class_normaliser"], session.logits
        )
        known = _NOT_KNOWN
    else:
        node["class_score"] = nodes[classmate]["class_score"]
        known = nodes[classmate]["member_normaliser"]
    member_score, node["member_normaliser"] = score_member(
        model.output, step["predicted"], session.hidden, known, session.logits
    )
    node["class_"] = class_
    node["score"] = _smoothed(session, step, node["class_score"] + member_score)
    return int(index)

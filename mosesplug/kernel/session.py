"""What scoring works on: a model that threads share, and a session for each thread.

Kernels never allocate. One that lacks room records what it wants and returns FULL, having changed
nothing, and its caller lets `grow` make the room and calls again.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from mosesplug.kernel.context import ContextNetwork, ContextWork, make_work
from mosesplug.kernel.elman import ElmanNetwork
from mosesplug.kernel.jit import inline
from mosesplug.kernel.keys import Table
from mosesplug.kernel.layers import Units, make_units
from mosesplug.kernel.output import Output
from mosesplug.kernel.sentences import MAX_WORDS
from mosesplug.kernel.struct import (
    Doubles,
    FloatRows,
    Floats,
    Ints,
    Keys,
    Struct,
    aligned,
    enlarged,
    record_type,
    records,
)
from mosesplug.kernel.tuples import Tuples, empty_tuples
from mosesplug.kernel.vocabulary import Vocabulary

OK, FULL, INVALID = 1, 2, 3  # 0 is what C sees when a kernel raises


class Estimates(Struct):
    """Relative frequencies, as logs, by the key of a pair or else of its condition."""

    rows: Table
    values: Floats
    default: float


class Model(Struct):
    kind: int
    hidden: int
    feature_count: int
    is_context: int
    sees_source: int
    context: ContextNetwork
    elman: ElmanNetwork
    output: Output
    tuples: Vocabulary  # an unused view has a vocabulary of one entry
    sources: Vocabulary
    targets: Vocabulary
    predicted: Vocabulary  # one of those three
    sharers: Floats  # [predicted entry] how many rare items back off to it; 0 for an item's own
    smoothing: float  # the probability spread evenly over all seen items; 0 turns it off
    floor: float  # what that gives each of them
    step_estimates: Estimates
    role_estimates: Estimates
    position_estimate: float


_i, _f = np.int32, np.float32
# A tuple, looked up. `key` covers all that the model can tell apart.
STEP = record_type(
    key=np.uint64,
    position=_i,
    tuple=_i,
    source=_i,
    target=_i,
    predicted=_i,
    condition=_i,
    seen=_i,
    estimate=_f,  # what it is charged until it is scored
)
# A phrase pair in its place: `in_place` steps, then `dropped` ones for unaligned source words.
OPTION = record_type(first_step=_i, in_place=_i, dropped=_i, role_score=_f)
# A history. Its vectors exist only while `epoch` is the session's.
NODE = record_type(
    key=np.uint64,
    vectors=np.int64,
    epoch=_i,
    parent=_i,
    step=_i,
    depth=_i,
    sibling=_i,
    first_branch=_i,
    class_=_i,
    class_score=_f,
    member_normaliser=_f,
    score=_f,
    position_score=_f,
)
# The children of a history that share a condition, and so a hidden layer.
BRANCH = record_type(condition=_i, sibling=_i, first_child=_i, class_normaliser=_f)
# A list of runs of steps that are still to be scored, with what each was charged meanwhile.
DROP = record_type(first_step=_i, end_step=_i, previous=_i, score=_f, position_score=_f)


class Session(Struct):
    model: Model
    history: int  # the tuples that decide whether two states are equal
    source_length: int
    source: Keys  # scratch for words read from text
    target: Keys
    tuples: Tuples
    dropped_step: Ints  # [source position]
    context: ContextWork
    hidden: Units
    hidden_branch: int  # whose hidden layer `hidden` holds, or -1
    logits: FloatRows

    steps: Annotated[NDArray[np.void], records(STEP)]
    options: Annotated[NDArray[np.void], records(OPTION)]
    nodes: Annotated[NDArray[np.void], records(NODE)]
    branches: Annotated[NDArray[np.void], records(BRANCH)]
    drops: Annotated[NDArray[np.void], records(DROP)]
    step_count: int
    option_count: int
    node_count: int
    branch_count: int
    drop_count: int

    vectors: Floats  # a cache: when it fills up, a new epoch starts and histories are recomputed
    vectors_used: int
    floats_per_node: int
    epoch: int

    wanted_words: int  # a side of a phrase
    wanted_source: int  # words of a sentence
    wanted_records: int
    wanted_floats: int


class State(Struct):
    """`mosesplug_state` in C."""

    node: int
    drop: int
    recent: int  # a hash of the last tuples


_RECORDS = {"steps": STEP, "options": OPTION, "nodes": NODE, "branches": BRANCH, "drops": DROP}


def make_session(model: Model, history: int, cache_bytes: int) -> Session:
    session = Session(
        model=model,
        history=history,
        hidden=make_units(model.hidden),
        logits=aligned((2, max(model.output.widest, model.hidden))),
        source=np.zeros(0, np.uint64),
        dropped_step=np.zeros(0, np.int32),
        vectors=aligned(cache_bytes // 4),
        wanted_words=64,
        wanted_source=64,
        wanted_records=1 << 14,
        **{name: np.zeros(0, dtype) for name, dtype in _RECORDS.items()},
    )
    grow(session)
    return session


def grow(session: Session) -> None:
    if session.wanted_words > len(session.source):
        words = 2 * session.wanted_words
        session.source, session.target = np.zeros(words, np.uint64), np.zeros(words, np.uint64)
        session.tuples = empty_tuples(words)
    if session.wanted_source > len(session.dropped_step):  # asked only between sentences
        session.dropped_step = np.zeros(2 * session.wanted_source, np.int32)
        if session.model.is_context:
            session.context = make_work(session.model.context, 2 * session.wanted_source)
    if session.wanted_records > len(session.nodes):
        for name in _RECORDS:
            setattr(session, name, enlarged(getattr(session, name), 2 * session.wanted_records))
    if session.wanted_floats > len(session.vectors):
        session.vectors, session.vectors_used = aligned(2 * session.wanted_floats), 0
        session.epoch += 1


@inline
def has_word_room(session: Any, source_words: int, target_words: int) -> bool:
    session.wanted_words = max(source_words, target_words)
    return session.wanted_words <= min(len(session.source), MAX_WORDS)


@inline
def clear(scores: Doubles) -> None:
    for i in range(len(scores)):
        scores[i] = 0

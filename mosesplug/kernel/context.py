"""The context model, for scoring. docs/models.md gives its equations.

A step points at a slot: NULL, the end or a source word. With h hidden units, m recurrent ones and
the slots padded to p, a history's vectors are [output term h, state m, cell m, pointer p, used p].
"""

import numpy as np

from mosesplug.kernel.jit import inline, inner, view
from mosesplug.kernel.keys import NULL
from mosesplug.kernel.layers import (
    IMPOSSIBLE,
    Matrix,
    Units,
    add_scaled,
    exp,
    f32,
    log_normaliser,
    lstm_cell,
    make_units,
    multiply,
    multiply_all,
    padded,
    set_units,
)
from mosesplug.kernel.reader import Reader, ReaderWork, add_context, make_reader_work
from mosesplug.kernel.simd import LANES, dot
from mosesplug.kernel.struct import FloatRows, Floats, Ints, Keys, Struct, aligned
from mosesplug.kernel.vocabulary import Vocabulary, look_up

END = -2  # the position of the step that ends a sentence; NULL has -1
FIRST_WORD_SLOT = 2  # a position's slot is this much higher
JUMP_LIMIT = 14  # longer jumps look alike
JUMP_TERMS = 2 * JUMP_LIMIT + 2  # one for each distance, then one for "already used"

_CACHED_WORDS = 4096
_CACHED_HISTORIES = 1024
_NEGLIGIBLE = f32(1e-6)  # a slot with less attention than this is left out of the mean


class ContextNetwork(Struct):
    hidden: int
    memory: int
    source_vectors: FloatRows
    target_vectors: FloatRows
    end_and_null: FloatRows
    reader: Reader
    from_slot: Matrix  # rows: history gates 4m, chosen h, attended h, key m, roles
    from_word: Matrix  # a target word's part of the history gates
    recurrent: Matrix
    from_state: Matrix  # rows: output term h, jump terms


class ContextWork(Struct):
    """What one thread keeps for the sentence in hand."""

    slot_count: int
    reader: ReaderWork
    slots: FloatRows  # [slot]
    slot_terms: FloatRows  # [slot] from_slot applied to it
    weights: Floats  # [slot]
    state: Units
    gates: Floats
    state_terms: Floats  # from_state applied to the state
    zeros: Floats
    word_terms: FloatRows  # from_word applied to recent target words
    word_row: Ints  # [entry] its row there, or -1
    words_cached: int
    history_terms: FloatRows  # recurrent applied to recent histories, which siblings share
    history_of: Ints  # [row there] the history's number, or -1


def make_work(network: ContextNetwork, words: int) -> ContextWork:
    size, slots = network.hidden, padded(words + FIRST_WORD_SLOT)
    entries, memory = len(network.target_vectors), network.memory
    return ContextWork(
        reader=make_reader_work(size, words),
        slots=aligned((slots, size)),
        slot_terms=aligned((slots, len(network.from_slot.bias))),
        weights=aligned(slots),
        state=make_units(memory),
        gates=aligned(4 * memory),
        state_terms=aligned(len(network.from_state.bias)),
        zeros=aligned(memory),
        word_terms=aligned((min(entries, _CACHED_WORDS), 4 * memory)),
        word_row=np.full(entries, -1, np.int32),
        history_terms=aligned((_CACHED_HISTORIES, 4 * memory)),
        history_of=np.zeros(_CACHED_HISTORIES, np.int32),
    )


@inline
def _slot_room(work: ContextWork) -> int:
    return (work.slot_count + LANES - 1) // LANES * LANES


@inline
def _pointer_start(network: ContextNetwork) -> int:
    return network.hidden + 2 * network.memory


@inline
def _key_start(network: ContextNetwork) -> int:
    return 4 * network.memory + 2 * network.hidden


@inline
def floats_per_history(network: ContextNetwork, work: ContextWork) -> int:
    return _pointer_start(network) + 2 * _slot_room(work)


@view
def chosen_term(network: ContextNetwork, work: ContextWork, position: int) -> Floats:
    return work.slot_terms[position + FIRST_WORD_SLOT][4 * network.memory :]


@inline
def position_score(network: ContextNetwork, vectors: Floats, position: int) -> np.float32:
    return f32(vectors[_pointer_start(network) + position + FIRST_WORD_SLOT])


@inline
def role_score(network: ContextNetwork, work: ContextWork, position: int, role: int) -> np.float32:
    column = _key_start(network) + network.memory + role
    return f32(work.slot_terms[position + FIRST_WORD_SLOT, column])


@inner
def read_source(
    network: ContextNetwork, work: ContextWork, vocabulary: Vocabulary, source: Keys
) -> None:
    """Do, once a sentence, everything that depends on the source alone."""
    size = network.hidden
    work.slot_count = FIRST_WORD_SLOT + len(source)
    for row in range(_CACHED_HISTORIES):
        work.history_of[row] = -1
    for slot in range(FIRST_WORD_SLOT):
        for i in range(size):
            work.slots[slot, i] = network.end_and_null[slot, i]
    for word in range(len(source)):
        vector = network.source_vectors[look_up(vocabulary, source[word], NULL)[0]]
        for i in range(size):
            work.slots[FIRST_WORD_SLOT + word, i] = vector[i]
    add_context(network.reader, work.reader, work.slots[FIRST_WORD_SLOT : work.slot_count])
    multiply_all(network.from_slot, work.slots[: work.slot_count], work.slot_terms)
    for slot in range(work.slot_count):
        roles = work.slot_terms[slot][_key_start(network) + network.memory :]
        normaliser = log_normaliser(roles, work.weights)
        for role in range(len(roles)):
            roles[role] -= normaliser


@inner
def _word_row(network: ContextNetwork, work: ContextWork, entry: int) -> int:
    """Folding every word at load would take four times the memory of the vectors."""
    if work.word_row[entry] < 0:
        if work.words_cached == len(work.word_terms):
            for other in range(len(work.word_row)):
                work.word_row[other] = -1
            work.words_cached = 0
        work.word_row[entry] = work.words_cached
        vector = network.target_vectors[entry : entry + 1]
        multiply_all(network.from_word, vector, work.word_terms[work.words_cached :])
        work.words_cached += 1
    return int(work.word_row[entry])


@inline
def _history_row(network: ContextNetwork, work: ContextWork, history: int, state: Floats) -> int:
    row = history % _CACHED_HISTORIES
    if history < 0 or work.history_of[row] != history:
        set_units(work.state, state)
        multiply(network.recurrent, 0, work.state, work.history_terms[row])
        work.history_of[row] = history
    return row


@inner
def advance(
    network: ContextNetwork,
    work: ContextWork,
    history: int,
    before: Floats,
    position: int,
    entry: int,
    out: Floats,
) -> None:
    """The vectors after one more step. At the start `history` is -1 and `before` is empty."""
    size, memory, room = network.hidden, network.memory, _slot_room(work)
    pointer_start, key_start = _pointer_start(network), _key_start(network)
    old = before[size:] if len(before) else work.zeros
    gates = work.gates
    history_term = work.history_terms[_history_row(network, work, history, old)]
    word_term = work.word_terms[_word_row(network, work, entry)]
    slot_term = work.slot_terms[position + FIRST_WORD_SLOT]
    for i in range(len(gates)):
        gates[i] = history_term[i] + (word_term[i] + slot_term[i])
    state, cell = out[size : size + memory], out[size + memory : pointer_start]
    lstm_cell(gates, old[memory:] if len(before) else old, cell, state)

    # No jump leads to the end, so its place in `used` holds the last word's slot.
    used, used_before = out[pointer_start + room :], before[pointer_start + room :]
    for slot in range(room):
        used[slot] = used_before[slot] if len(before) else f32(0)
    if position >= 0:
        used[position + FIRST_WORD_SLOT] = 1
    if position >= 0 or not len(before):
        used[0] = max(position, -1) + FIRST_WORD_SLOT

    set_units(work.state, state)
    terms = work.state_terms
    multiply(network.from_state, 0, work.state, terms)
    pointer, jumps, last = out[pointer_start : pointer_start + room], terms[size:], int(used[0])
    for slot in range(work.slot_count):
        logit = dot(state, work.slot_terms[slot][key_start:])
        if slot >= FIRST_WORD_SLOT:
            logit += jumps[min(max(slot - last, -JUMP_LIMIT), JUMP_LIMIT) + JUMP_LIMIT]
            logit += jumps[JUMP_TERMS - 1] * used[slot]
        pointer[slot] = logit
    for slot in range(work.slot_count, room):
        pointer[slot] = IMPOSSIBLE
    normaliser = log_normaliser(pointer, work.weights)

    output_term, weights = out[:size], work.weights
    for slot in range(room):
        pointer[slot] -= normaliser
        weights[slot] = exp(pointer[slot])
    for i in range(size):
        output_term[i] = terms[i]
    for slot in range(work.slot_count):
        if weights[slot] > _NEGLIGIBLE:
            add_scaled(output_term, weights[slot], work.slot_terms[slot][key_start - size :])

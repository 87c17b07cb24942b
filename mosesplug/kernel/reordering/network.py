"""The reordering networks, for scoring: a phrase pair becomes a vector, and that a perceptron's
outputs. docs/reordering.md gives the equations.
"""

import numpy as np

from mosesplug.kernel.jit import inline, inner, kernel
from mosesplug.kernel.keys import NULL, Table, find, pair_key
from mosesplug.kernel.layers import (
    Matrix,
    add_scaled,
    exp,
    f32,
    log_normaliser,
    multiply_all,
    tanh,
)
from mosesplug.kernel.reader import Reader
from mosesplug.kernel.sentences import Words, words_of
from mosesplug.kernel.simd import dot
from mosesplug.kernel.struct import (
    DoubleRows,
    Doubles,
    FloatRows,
    Floats,
    Ints,
    Keys,
    Struct,
    aligned,
)

NO_WORD, UNKNOWN_WORD, FIRST_WORD = range(3)  # entries
EDGE_PARTS = 3  # of a side: its first word, its last, and the mean
LENGTHS = 8  # that can be told apart, from 0


class Network(Struct):
    is_recursive: int
    reads_sentence: int
    source_entries: Table
    target_entries: Table
    source_vectors: FloatRows
    target_vectors: FloatRows
    first: Matrix
    second: Matrix
    head: Matrix
    encoder: Matrix  # these two are the autoencoder's
    decoder: Matrix
    reader: Reader  # these two are for reading sentences
    keys: Matrix
    frequent: Table
    frequent_counts: FloatRows
    strength: float


class Work(Struct):
    words: FloatRows  # [word] of the pair in hand, source first
    parents: FloatRows  # [word] the autoencoder's code for it and the next
    errors: Floats  # [word] of that code
    following: Ints  # [word]
    children: FloatRows  # these have one row
    rebuilt: FloatRows
    inputs: FloatRows
    hidden: FloatRows
    deeper: FloatRows
    outputs: FloatRows
    weights: Floats


def make_work(network: Network, words: int) -> Work:
    size, hidden = network.source_vectors.shape[1], len(network.first.bias)
    return Work(
        words=aligned((words, size)),
        parents=aligned((words, size)),
        errors=aligned(words),
        following=np.zeros(words, np.int32),
        children=aligned((1, 2 * size)),
        rebuilt=aligned((1, 2 * size)),
        inputs=aligned((1, network.first.rows.shape[1])),
        hidden=aligned((1, hidden)),
        deeper=aligned((1, hidden)),
        outputs=aligned((1, len(network.head.bias))),
        weights=aligned(len(network.head.bias)),
    )


@inline
def copy(values: Floats, into: Floats) -> None:
    for i in range(len(values)):
        into[i] = values[i]


@inner
def embed(entries: Table, vectors: FloatRows, words: Keys, out: FloatRows) -> None:
    for i in range(len(words)):
        copy(vectors[max(find(entries, words[i]), UNKNOWN_WORD)], out[i])


@inner
def phrase_pair_key(source: Keys, target: Keys) -> np.uint64:
    key = pair_key(NULL, len(source))
    for word in source:
        key = pair_key(key, word)
    for word in target:
        key = pair_key(key, word)
    return key


@kernel
def phrase_pair_keys(source: Words, target: Words, out: Keys) -> None:
    for i in range(len(out)):
        out[i] = phrase_pair_key(words_of(source, i), words_of(target, i))


@inner
def _describe_side(words: FloatRows, out: Floats) -> None:
    size = words.shape[1]
    for i in range(len(out)):
        out[i] = 0
    if len(words):
        copy(words[0], out)
        copy(words[len(words) - 1], out[size:])
    for word in range(len(words)):
        add_scaled(out[2 * size : 3 * size], f32(1 / len(words)), words[word])
    out[EDGE_PARTS * size + min(len(words), LENGTHS - 1)] = 1


@inner
def _compose(network: Network, work: Work, left: int, is_root: bool) -> None:
    """Equations 3 and 4 for a node and the next, with the squared error of the reconstruction."""
    children, rebuilt, parent = work.children[0], work.rebuilt[0], work.parents[left]
    copy(work.words[left], children)
    copy(work.words[work.following[left]], children[len(parent) :])
    multiply_all(network.encoder, work.children, work.parents[left:])
    for i in range(len(parent)):
        parent[i] = tanh(parent[i])
    if not is_root:  # which has no rival
        multiply_all(network.decoder, work.parents[left : left + 1], work.rebuilt)
        for i in range(len(rebuilt)):
            rebuilt[i] = tanh(rebuilt[i]) - children[i]
        work.errors[left] = dot(rebuilt, rebuilt)


@inner
def _fold(network: Network, work: Work, count: int) -> None:
    """Join the neighbours that are best reconstructed, until the first word's place holds all."""
    following = work.following
    for node in range(count):
        following[node] = node + 1
    for node in range(count - 1):
        _compose(network, work, node, count == 2)
    for nodes_left in range(count - 1, 0, -1):
        best, before_best, before, node = 0, -1, 0, int(following[0])
        while following[node] < count:
            if work.errors[node] < work.errors[best]:
                best, before_best = node, before
            before, node = node, int(following[node])
        copy(work.parents[best], work.words[best])
        following[best] = following[following[best]]
        if before_best >= 0:
            _compose(network, work, before_best, nodes_left == 2)
        if following[best] < count:
            _compose(network, work, best, nodes_left == 2)


@inner
def _hidden_layer(network: Network, layer: Matrix, inputs: FloatRows, out: FloatRows) -> None:
    multiply_all(layer, inputs, out)
    units = out[0]
    if network.is_recursive:
        for i in range(len(units)):
            units[i] = tanh(units[i])
    else:
        for i in range(len(units)):
            units[i] = units[i] if units[i] > 0 else f32(0)


@inner
def run(network: Network, work: Work, sources: int, target: Keys) -> None:
    """Fill `work.outputs` for a pair whose source vectors are the first of `work.words`."""
    count, inputs = sources + len(target), work.inputs[0]
    embed(network.target_entries, network.target_vectors, target, work.words[sources:])
    if network.is_recursive:
        _fold(network, work, count)
        copy(work.words[0], inputs)
    else:
        _describe_side(work.words[:sources], inputs[: len(inputs) // 2])
        _describe_side(work.words[sources:count], inputs[len(inputs) // 2 :])
    _hidden_layer(network, network.first, work.inputs, work.hidden)
    _hidden_layer(network, network.second, work.hidden, work.deeper)
    multiply_all(network.head, work.deeper, work.outputs)


@inner
def classify(network: Network, work: Work, source: Keys, target: Keys, out: Doubles) -> None:
    """The probability of each joint label, for a pair out of context."""
    embed(network.source_entries, network.source_vectors, source, work.words)
    run(network, work, len(source), target)
    logits, total = work.outputs[0], np.float64(0)
    normaliser = log_normaliser(logits, work.weights)
    pair = find(network.frequent, phrase_pair_key(source, target))
    for label in range(len(out)):
        out[label] = network.strength * exp(logits[label] - normaliser)
        if pair >= 0:
            out[label] += network.frequent_counts[pair, label]
        total += out[label]
    for label in range(len(out)):
        out[label] /= total


@kernel
def classify_all(
    network: Network, work: Work, source: Words, target: Words, out: DoubleRows
) -> None:
    for i in range(len(out)):
        classify(network, work, words_of(source, i), words_of(target, i), out[i])

"""The bidirectional LSTM that reads a source sentence."""

from mosesplug.kernel.jit import inner
from mosesplug.kernel.layers import Matrix, add_products, add_scaled, f32, lstm_cell, multiply_all
from mosesplug.kernel.struct import FloatRows, Floats, Struct, aligned


class Reader(Struct):
    """Each matrix has the gates of the rightward LSTM, then those of the leftward one."""

    from_word: Matrix
    recurrent: Matrix


class ReaderWork(Struct):
    gates: FloatRows  # [word]
    state: Floats
    cell: Floats


def make_reader_work(size: int, words: int) -> ReaderWork:
    half = size // 2
    return ReaderWork(gates=aligned((words, 4 * size)), state=aligned(half), cell=aligned(half))


@inner
def add_context(reader: Reader, work: ReaderWork, words: FloatRows) -> None:
    """Add each direction's states to its half of the words' vectors."""
    state, cell, half = work.state, work.cell, len(work.state)
    multiply_all(reader.from_word, words, work.gates)
    for direction in range(2):
        first_gate, first_unit = 4 * half * direction, half * direction
        for i in range(half):
            state[i] = cell[i] = 0
        for k in range(len(words)):
            word = len(words) - 1 - k if direction else k
            gates = work.gates[word][first_gate : first_gate + 4 * half]
            add_products(reader.recurrent.rows[first_gate:], state, gates, gates)
            lstm_cell(gates, cell, cell, state)
            add_scaled(words[word][first_unit : first_unit + half], f32(1), state)

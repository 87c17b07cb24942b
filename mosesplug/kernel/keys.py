"""Words, phrases and tuples as 64-bit keys, and the table that finds them.

Weight files store these keys, so the hash functions are part of the file format.
"""

import numpy as np

from mosesplug.kernel.jit import inline, kernel
from mosesplug.kernel.struct import Bytes, Ints, Keys, Struct

# Real keys have their top bit set, so no word can be mistaken for one of these.
NULL = np.uint64(1)  # the empty side of a tuple
UNKNOWN = np.uint64(2)
BOUNDARY = np.uint64(3)  # the start and the end of a sentence
TOO_LONG = np.uint64(4)  # a side past the limit of word-I tuples

_TOP_BIT = np.uint64(1 << 63)
_FNV_START = np.uint64(0xCBF29CE484222325)
_FNV_PRIME = np.uint64(0x100000001B3)
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@inline
def _finish(key: np.uint64) -> np.uint64:
    key = (key ^ (key >> np.uint64(32))) * _GOLDEN_RATIO
    return (key ^ (key >> np.uint64(29))) | _TOP_BIT


@inline
def word_key(word: Bytes) -> np.uint64:
    key = _FNV_START
    for i in range(len(word)):
        key = (key ^ np.uint64(word[i])) * _FNV_PRIME
    return _finish(key)


@inline
def pair_key(first: np.uint64 | int, second: np.uint64 | int) -> np.uint64:
    return _finish(_finish(np.uint64(first) * _GOLDEN_RATIO) + np.uint64(second))


@kernel
def pair_keys(first: Keys, second: Keys, out: Keys) -> None:
    for i in range(len(out)):
        out[i] = pair_key(first[i], second[i])


class Table(Struct):
    """An open-addressing map from keys to numbers from 0. Its size is a power of two."""

    keys: Keys
    values: Ints


@inline
def slot_of(table: Table, key: np.uint64) -> int:
    """Where `key` is, or else the empty slot where it belongs."""
    mask = len(table.keys) - 1
    slot = int(np.int64(key)) & mask
    while table.keys[slot] != key and table.keys[slot] != 0:
        slot = (slot + 1) & mask
    return slot


@inline
def find(table: Table, key: np.uint64) -> int:
    """The value of `key`, or -1."""
    slot = slot_of(table, key)
    return int(table.values[slot]) if table.keys[slot] != 0 else -1


@kernel
def _insert_all(table: Table, keys: Keys, values: Ints) -> None:
    for i in range(len(keys)):
        slot = slot_of(table, keys[i])
        table.keys[slot] = keys[i]
        table.values[slot] = values[i]


@kernel
def find_all(table: Table, keys: Keys, out: Ints) -> None:
    for i in range(len(keys)):
        out[i] = find(table, keys[i])


def empty_table(capacity: int) -> Table:
    size = 1 << (2 * capacity).bit_length()
    return Table(keys=np.zeros(size, np.uint64), values=np.zeros(size, np.int32))


def make_table(keys: Keys, values: Ints) -> Table:
    table = empty_table(len(keys))
    _insert_all(table, np.array(keys, np.uint64), np.array(values, np.int32))
    return table


@kernel
def _number_keys(table: Table, keys: Keys, distinct: Keys, numbers: Ints) -> int:
    count = 0
    for i in range(len(keys)):
        key = pair_key(keys[i], 0)
        slot = slot_of(table, key)
        if table.keys[slot] == 0:
            table.keys[slot], table.values[slot], distinct[count] = key, count, keys[i]
            count += 1
        numbers[i] = table.values[slot]
    return count


def number_distinct(keys: Keys) -> tuple[Keys, Ints]:
    """`np.unique` with its inverse, in order of appearance and without the sort."""
    distinct, numbers = np.empty_like(keys), np.empty(len(keys), np.int32)
    return distinct[: _number_keys(empty_table(len(keys)), keys, distinct, numbers)], numbers

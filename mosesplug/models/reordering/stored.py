"""A reordering model as the weight file holds it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, BinaryIO

import numpy as np

from mosesplug.errors import MosesplugError
from mosesplug.formats.reordering_type import ReorderingType
from mosesplug.formats.sentences import parse_words
from mosesplug.formats.weight_file import WeightFile, write_weight_file
from mosesplug.kernel.keys import Table, find_all, make_table
from mosesplug.kernel.reordering.network import EDGE_PARTS, FIRST_WORD, LENGTHS, UNKNOWN_WORD
from mosesplug.kernel.reordering.pointer import EXTRA_TERMS
from mosesplug.kernel.simd import LANES
from mosesplug.kernel.struct import FloatRows, Ints, Keys
from mosesplug.models.design import REORDERING_KEY
from mosesplug.models.reordering.design import ReorderingDesign
from mosesplug.models.stored import Arrays, Shapes, expect, reader_shapes

SIDES = ("source", "target")


@dataclass(frozen=True)
class WordList:
    """The words of one side that have vectors of their own."""

    words: list[bytes]

    def __len__(self) -> int:
        return FIRST_WORD + len(self.words)

    @cached_property
    def table(self) -> Table:
        keys = parse_words(self.words).keys
        if len(keys) != len(self.words):
            raise ValueError("words")
        return make_table(keys, np.arange(FIRST_WORD, len(self), dtype=np.int32))

    def look_up(self, keys: Keys) -> Ints:
        entries = np.empty(len(keys), np.int32)
        find_all(self.table, keys, entries)
        return np.maximum(entries, UNKNOWN_WORD)


@dataclass(frozen=True)
class FrequentPairs:
    """Counts that outweigh the network where there are enough of them."""

    keys: Keys
    counts: FloatRows  # [pair, joint label]
    strength: float  # how many observations the network's opinion is worth


@dataclass(frozen=True)
class StoredReordering:
    design: ReorderingDesign
    words: dict[str, WordList]  # by side
    parameters: Arrays
    frequent: FrequentPairs
    training: dict[str, Any]  # for people to read

    def write(self, stream: BinaryIO) -> None:
        design, frequent = self.design, self.frequent
        arrays = {**self.parameters, "pairs.keys": frequent.keys, "pairs.counts": frequent.counts}
        for side, words in self.words.items():
            arrays[f"words.{side}"] = np.frombuffer(b"\n".join(words.words), np.uint8)
        settings = {
            REORDERING_KEY: {
                "preset": design.preset_name,
                "type": str(design.type),
                "name": design.name,
                "strength": frequent.strength,
            },
            "features": list(design.features),
            "training": self.training,
        }
        write_weight_file(stream, settings, arrays)

    @classmethod
    def read(cls, file: WeightFile) -> "StoredReordering":
        """Kernels check no index, so everything that they rely on is checked here."""
        if REORDERING_KEY not in file.settings:
            message = "this is a tuple model; `mosesplug reordering train` makes reordering models"
            raise MosesplugError(message, file.path)
        with file.checking():
            settings, arrays = file.settings[REORDERING_KEY], file.arrays
            type_ = ReorderingType.parse(str(settings["type"]))
            design = ReorderingDesign(settings["preset"], type_, settings["name"])
            words = {side: _word_list(arrays[f"words.{side}"].tobytes()) for side in SIDES}
            parameters = {
                name: expect(arrays[name], name, np.float32, shape)
                for name, shape in _shapes(design, words, arrays).items()
            }
            keys = expect(arrays["pairs.keys"], "pairs", np.uint64)
            counts = expect(
                arrays["pairs.counts"], "pairs", np.float32, (len(keys), type_.width**2)
            )
            frequent = FrequentPairs(keys, counts, float(settings["strength"]))
            if (counts < 0).any() or not 0 < frequent.strength < np.inf:
                raise ValueError("pairs")
            return cls(design, words, parameters, frequent, dict(file.settings["training"]))


def _word_list(text: bytes) -> WordList:
    words = WordList(text.split(b"\n") if text else [])
    _ = words.table
    return words


def _shapes(design: ReorderingDesign, words: dict[str, WordList], arrays: Arrays) -> Shapes:
    _, size = arrays["vectors.source"].shape
    (hidden,) = arrays["first.bias"].shape
    if min(size, hidden) == 0 or hidden % LANES or (size % (2 * LANES) and not design.is_recursive):
        raise ValueError("sizes")
    shapes: Shapes = {f"vectors.{side}": (len(words[side]), size) for side in SIDES}
    inputs = size if design.is_recursive else 2 * (EDGE_PARTS * size + LENGTHS)
    outputs = 2 * (size + EXTRA_TERMS) if design.reads_sentence else design.type.width**2
    layers = {"first": (hidden, inputs), "second": (hidden, hidden), "head": (outputs, hidden)}
    if design.is_recursive:
        layers["encoder"], shapes["decoder_bias"] = (size, 2 * size), (2 * size,)
    if design.reads_sentence:
        layers["keys"] = (2 * size, size)
        shapes |= reader_shapes(size)
    for name, (rows, columns) in layers.items():
        shapes[f"{name}.weight"], shapes[f"{name}.bias"] = (rows, columns), (rows,)
    return shapes

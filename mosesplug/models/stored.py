"""A model as the weight file holds it: the trainer's float32 arrays, in no kernel's layout."""

from dataclasses import asdict, dataclass
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.weight_file import WeightFile, read_weight_file, write_weight_file
from mosesplug.kernel.context import JUMP_TERMS
from mosesplug.kernel.keys import BOUNDARY, UNKNOWN
from mosesplug.kernel.struct import Floats, Keys
from mosesplug.kernel.tuples import ROLES
from mosesplug.models.design import REORDERING_KEY, Design
from mosesplug.models.vocabulary import Lexicon, Vocabulary

Arrays = dict[str, NDArray[Any]]
Shapes = dict[str, tuple[int, ...]]

READER_LSTMS = ("rightward", "leftward")


@dataclass(frozen=True)
class Frequencies:
    """Log relative frequencies by key: what Moses prunes with before any context is known."""

    keys: Keys
    values: Floats
    default: float


@dataclass(frozen=True)
class StoredModel:
    design: Design
    lexicon: Lexicon
    parameters: Arrays
    estimates: dict[str, Frequencies]  # "step", and for the context model "role" and "position"
    unseen_rates: dict[str, float]  # on the validation sentences, by view
    training: dict[str, Any]  # for people to read

    def write(self, stream: BinaryIO) -> None:
        arrays = {**self.parameters, "class_starts": self.lexicon.class_starts}
        for vocabulary in self.lexicon.vocabularies.values():
            arrays |= vocabulary.to_arrays()
        for name, table in self.estimates.items():
            arrays |= {f"estimate.{name}.keys": table.keys, f"estimate.{name}.values": table.values}
        settings = {
            "design": asdict(self.design),
            "features": list(self.design.preset.features),
            "estimate_defaults": {name: table.default for name, table in self.estimates.items()},
            "unseen_rates": self.unseen_rates,
            "training": self.training,
        }
        write_weight_file(stream, settings, arrays)

    @classmethod
    def open(cls, path: StrPath) -> "StoredModel":
        return cls.read(read_weight_file(path))

    @classmethod
    def read(cls, file: WeightFile) -> "StoredModel":
        """Kernels check no index, so everything that they rely on is checked here."""
        if REORDERING_KEY in file.settings:
            raise MosesplugError("this is a reordering model, not a tuple model", file.path)
        with file.checking():
            return cls._checked(_migrated(file), file.arrays)

    @classmethod
    def _checked(cls, settings: dict[str, Any], arrays: Arrays) -> "StoredModel":
        design = Design(**settings["design"])
        vocabularies = {view: Vocabulary.from_arrays(view, arrays) for view in design.preset.reads}
        for view, vocabulary in vocabularies.items():
            _check_vocabulary(view, vocabulary)
        starts = expect(arrays["class_starts"], "classes", np.int32).copy()
        entries = len(vocabularies[design.preset.predicts])
        if len(starts) < 2 or starts[0] or starts[-1] != entries or (np.diff(starts) <= 0).any():
            raise ValueError("classes")
        lexicon = Lexicon(vocabularies, starts)
        parameters = {
            name: expect(arrays[name], name, np.float32, shape)
            for name, shape in _parameter_shapes(design, lexicon).items()
        }
        estimates = {}
        for name in (
            ("step", "role", "position") if design.preset.network == "context" else ("step",)
        ):
            keys = expect(arrays[f"estimate.{name}.keys"], name, np.uint64)
            values = expect(arrays[f"estimate.{name}.values"], name, np.float32, keys.shape)
            estimates[name] = Frequencies(keys, values, float(settings["estimate_defaults"][name]))
        unseen_rates = {str(view): float(settings["unseen_rates"][view]) for view in vocabularies}
        return cls(design, lexicon, parameters, estimates, unseen_rates, dict(settings["training"]))


def _migrated(file: WeightFile) -> dict[str, Any]:
    """In format version 1, the recurrent layer is as wide as the hidden one."""
    design = file.settings["design"]
    if file.version == 1:
        return file.settings | {"design": design | {"memory": design["hidden"]}}
    return file.settings


def expect(
    array: NDArray[Any], name: str, dtype: type, shape: tuple[int, ...] | None = None
) -> NDArray[Any]:
    if (
        array.dtype != dtype
        or array.shape != (shape or (array.size,))
        or not np.isfinite(array).all()
    ):
        raise ValueError(name)
    return array


def _check_vocabulary(view: str, vocabulary: Vocabulary) -> None:
    name = f"the {view} vocabulary"
    keys = expect(vocabulary.keys, name, np.uint64)
    rare_keys = expect(vocabulary.rare_keys, name, np.uint64)
    entries = expect(vocabulary.rare_entries, name, np.int32, rare_keys.shape)
    if (
        UNKNOWN not in keys
        or BOUNDARY not in keys
        or ((entries < 0) | (entries >= len(keys))).any()
    ):
        raise ValueError(name)


def _parameter_shapes(design: Design, lexicon: Lexicon) -> Shapes:
    size, preset, entries = design.hidden, design.preset, lexicon.sizes
    shapes: Shapes = {f"vectors.{v}": (entries[v], size) for v in preset.reads}
    shapes["output.bias"] = (entries[preset.predicts],)
    affine = {"output.classes": (len(lexicon.class_starts) - 1, size)}
    if preset.network == "elman":
        affine["recurrent"] = (size, size)
        shapes["output_vectors"] = (entries[preset.predicts], size)
        if preset.sees_source:
            shapes["vectors.current"] = (entries["source"], size)
    else:
        memory = design.memory
        affine |= {
            "role": (ROLES, size),
            "jump": (JUMP_TERMS, memory),
            "from_state": (size, memory),
        }
        shapes["end_and_null"], shapes["key.weight"] = (2, size), (memory, size)
        shapes["from_chosen.weight"] = shapes["from_attended.weight"] = (size, size)
        shapes |= reader_shapes(size) | _lstm_shapes("history", 2 * size, memory)
    for name, shape in affine.items():
        shapes[f"{name}.weight"], shapes[f"{name}.bias"] = shape, shape[:1]
    return shapes


def reader_shapes(size: int) -> Shapes:
    rightward, leftward = (_lstm_shapes(name, size, size // 2) for name in READER_LSTMS)
    return rightward | leftward


def _lstm_shapes(name: str, inputs: int, units: int) -> Shapes:
    return {
        f"{name}.weight_ih_l0": (4 * units, inputs),
        f"{name}.weight_hh_l0": (4 * units, units),
        f"{name}.bias_ih_l0": (4 * units,),
        f"{name}.bias_hh_l0": (4 * units,),
    }

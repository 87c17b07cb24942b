"""A vocabulary as the weight file stores it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mosesplug.formats.sentences import Sentences
from mosesplug.kernel import vocabulary as kernels
from mosesplug.kernel.keys import BOUNDARY, UNKNOWN, find_all, make_table, pair_keys
from mosesplug.kernel.struct import Bytes, Ints, Keys
from mosesplug.models.design import VIEWS, View


def view_keys(view: View, sources: Keys, targets: Keys) -> Keys:
    if view != "tuple":
        return sources if view == "source" else targets
    keys = np.empty(len(sources), np.uint64)
    pair_keys(sources, targets, keys)
    return keys


@dataclass(frozen=True)
class Vocabulary:
    view: View
    keys: Keys  # [entry]
    rare_keys: Keys  # seen in training, but too seldom for an entry of their own
    rare_entries: Ints  # where each of those backs off to
    spellings: Bytes  # a line for each entry; scoring needs only the keys

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def bound(self) -> kernels.Vocabulary:
        entries = np.concatenate([np.arange(len(self), dtype=np.int32), self.rare_entries])
        return kernels.Vocabulary(
            view_index=VIEWS.index(self.view),
            entries=make_table(np.concatenate([self.keys, self.rare_keys]), entries),
            unknown=int(np.flatnonzero(self.keys == UNKNOWN)[0]),
            boundary=int(np.flatnonzero(self.keys == BOUNDARY)[0]),
        )

    def look_up(self, sources: Keys, targets: Keys) -> Ints:
        entries = np.empty(len(sources), np.int32)
        kernels.look_up_all(self.bound, sources, targets, entries)
        return entries

    def has_seen(self, keys: Keys) -> NDArray[np.bool_]:
        entries = np.empty(len(keys), np.int32)
        find_all(self.bound.entries, keys, entries)
        return entries >= 0

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {f"vocabulary.{self.view}.{f.name}": getattr(self, f.name) for f in fields(self)[1:]}

    @classmethod
    def from_arrays(cls, view: View, arrays: dict[str, NDArray[Any]]) -> "Vocabulary":
        return cls(
            view, *(np.array(arrays[f"vocabulary.{view}.{f.name}"]) for f in fields(cls)[1:])
        )


@dataclass(frozen=True)
class Lexicon:
    """The vocabularies of a model, and the classes of the one that it predicts."""

    vocabularies: dict[View, Vocabulary]
    class_starts: Ints  # a class is a run of entries

    @property
    def sizes(self) -> dict[str, int]:
        return {view: len(vocabulary) for view, vocabulary in self.vocabularies.items()}

    def count_unseen(
        self, text: Iterable[Sentences], kind: str
    ) -> tuple[Counter[str], Counter[str]]:
        """By view, how many of the items training never saw, and how many there are."""
        unseen, items = Counter[str](), Counter[str]()
        for sentences in text:
            batch = sentences.tuples(kind)
            for view, vocabulary in self.vocabularies.items():
                keys = view_keys(view, batch.source_keys, batch.target_keys)
                if view == "source" and kind == "positional":  # it reads them all, linked or not
                    keys = sentences.source.keys
                seen = vocabulary.has_seen(keys)
                unseen[view] += len(seen) - int(seen.sum())
                items[view] += len(seen)
        return unseen, items

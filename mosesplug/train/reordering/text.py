"""Phrases or sentences as entries, and the choice of words that get entries."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from mosesplug.kernel.sentences import Words
from mosesplug.kernel.struct import Ints, Offsets
from mosesplug.models.reordering.stored import WordList
from mosesplug.train.reordering.networks import Phrases
from mosesplug.train.vocabulary import MIN_COUNT

_MOST_WORDS = 50_000


def choose_words(counts: Counter[bytes]) -> WordList:
    frequent = counts.most_common(_MOST_WORDS)
    return WordList([word for word, count in frequent if count >= MIN_COUNT])


def joined(parts: Sequence[Words]) -> Words:
    lengths = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
    return Words(keys=np.concatenate([part.keys for part in parts]), offsets=np.cumsum(lengths))


@dataclass(frozen=True)
class Entries:
    """Item i is entries[offsets[i]:offsets[i + 1]]."""

    entries: Ints
    offsets: Offsets

    @classmethod
    def of(cls, words: Words, known: WordList) -> "Entries":
        # The spare entry at the end is what padding reads when no item has a word.
        return cls(np.append(known.look_up(words.keys), np.int32(0)), words.offsets)

    def phrases(self, items: Offsets, device: torch.device) -> Phrases:
        return self.spans(self.offsets[items], self.offsets[items + 1], device)

    def spans(self, starts: Offsets, ends: Offsets, device: torch.device) -> Phrases:
        return phrases_of(self.entries[places_between(starts, ends)], ends - starts, device)

    def lists(self, items: Iterable[int]) -> list[list[int]]:
        return [self.entries[self.offsets[i] : self.offsets[i + 1]].tolist() for i in items]


def places_between(starts: Offsets, ends: Offsets) -> Offsets:
    """A row for each span, padded with place 0."""
    places = starts[:, None] + np.arange(max((ends - starts).max(), 1))
    return np.where(places < ends[:, None], places, 0)


def phrases_of(rows: np.ndarray, lengths: np.ndarray, device: torch.device) -> Phrases:
    return Phrases(*(torch.from_numpy(array).to(device, torch.int64) for array in (rows, lengths)))

"""From an aligned corpus to the derivations that the sentence model learns from."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch

from mosesplug.formats.files import split_words
from mosesplug.kernel.reordering.derivations import draw_derivations
from mosesplug.kernel.reordering.network import NO_WORD
from mosesplug.kernel.struct import IntRows, Offsets
from mosesplug.models.reordering.stored import SIDES, WordList
from mosesplug.train.batches import plan_batches
from mosesplug.train.reordering.networks import DerivationBatch
from mosesplug.train.reordering.text import (
    Entries,
    choose_words,
    joined,
    phrases_of,
    places_between,
)
from mosesplug.train.spool import Spool

_STOP = 0.45  # the chance that a phrase wants no further word


def corpus_words(text: Spool) -> dict[str, WordList]:
    source, target = Counter[bytes](), Counter[bytes]()
    for chunk in text.chunks():
        source.update(split_words(b" ".join(chunk.source_lines)))
        target.update(split_words(b" ".join(chunk.target_lines)))
    return dict(zip(SIDES, map(choose_words, (source, target)), strict=True))


@dataclass(frozen=True)
class Derivations:
    """Each time that a sentence is drawn, it is cut into phrases afresh."""

    source: Entries
    target: Entries
    links: IntRows  # [source word] its first and last target word, or -1
    has_target: bool

    @classmethod
    def of(cls, text: Spool, words: dict[str, WordList], has_target: bool) -> "Derivations":
        sources, targets, links = [], [], []
        for chunk in text.chunks():
            sources.append(chunk.source)
            targets.append(chunk.target)
            word, linked = chunk.links.pairs.T
            word = word + chunk.source.offsets[:-1].repeat(np.diff(chunk.links.offsets))
            last = np.full(len(chunk.source.keys), -1, np.int32)
            np.maximum.at(last, word, linked)
            first = last.copy()
            np.minimum.at(first, word, linked)
            links.append(np.stack([first, last], axis=1))
        source = Entries.of(joined(sources), words["source"])
        target = Entries.of(joined(targets), words["target"])
        return cls(source, target, np.concatenate(links), has_target)

    @property
    def step_count(self) -> int:
        return len(self.links)

    def plan(self, steps_per_batch: int, seed: tuple[int, ...]) -> list[Offsets]:
        lengths = np.diff(self.source.offsets)
        return plan_batches(lengths, np.zeros_like(lengths), steps_per_batch, seed)

    def draw(self, sentences: Offsets) -> IntRows:
        """Rows as `draw_derivations` fills them."""
        starts, ends = self.source.offsets[sentences], self.source.offsets[sentences + 1]
        places = places_between(starts, ends)
        links = self.links[places[np.arange(places.shape[1]) < (ends - starts)[:, None]]]
        random, phrases = np.random.default_rng(sentences), np.empty((len(links), 5), np.int32)
        count = draw_derivations(
            links,
            np.append(0, np.cumsum(ends - starts)),
            self.target.offsets[sentences + 1] - self.target.offsets[sentences],
            random.random((len(links), 2)),
            random.geometric(_STOP, len(links)),
            np.empty((2, places.shape[1]), np.int32),
            phrases,
        )
        return phrases[:count]

    def batch(self, sentences: Offsets, device: torch.device) -> DerivationBatch:
        return self.batch_of(sentences, self.draw(sentences), device)

    def batch_of(
        self, sentences: Offsets, phrases: IntRows, device: torch.device
    ) -> DerivationBatch:
        numbers = np.arange(len(sentences))
        starts = numbers[:, None] * [1, 0, 0, 0, 0] + [0, -1, 0, 0, 0]
        leads = np.searchsorted(phrases[:, 0], numbers)
        rows = np.insert(phrases, leads, starts, axis=0)
        rows[:, 1:3] += 1  # words become places
        number, first, end, target_start, target_end = rows.T

        words = self.source.phrases(sentences, device)
        entries = torch.nn.functional.pad(words.rows, (1, 0), value=NO_WORD)
        width = entries.shape[1]
        places = places_between(number * width + first, number * width + end)
        steps = np.full(len(sentences) * width, -1)
        steps[places] = (np.arange(len(rows)) - (leads + numbers)[number])[:, None]
        steps[0] = 0  # padding wrote here
        step_of = torch.from_numpy(steps).to(device).view(-1, width)

        base = self.target.offsets[sentences][number]
        target_end = target_end if self.has_target else target_start
        return DerivationBatch(
            entries,
            step_of >= 0,
            step_of,
            torch.tensor(number, device=device),
            torch.tensor(first, device=device),
            phrases_of(places, end - first, device),
            self.target.spans(base + target_start, base + target_end, device),
        )

"""An encoded corpus on disk, and the batches drawn from it."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from mosesplug.kernel.struct import IntRows, Offsets
from mosesplug.models.design import View


@dataclass(frozen=True)
class Batch:
    """Padded sentences. Each ends in a boundary step, and the padding repeats that step."""

    source: Tensor  # [sentence, word] entries
    roles: Tensor
    is_source: Tensor
    entries: dict[View, Tensor]  # [sentence, step]
    positions: Tensor
    is_step: Tensor


@dataclass(frozen=True)
class EncodedCorpus:
    views: tuple[View, ...]
    words: IntRows  # [source word] its entry and its role
    word_offsets: Offsets
    steps: IntRows  # [step] its source position, then its entry in each view
    step_offsets: Offsets
    boundary: tuple[int, ...]  # the row of the step that ends a sentence

    def __len__(self) -> int:
        return len(self.step_offsets) - 1

    @property
    def step_count(self) -> int:
        return len(self.steps) + len(self)

    def plan(self, steps_per_batch: int, seed: tuple[int, ...]) -> list[Offsets]:
        lengths = np.diff(self.step_offsets) + 1
        return plan_batches(lengths, np.diff(self.word_offsets), steps_per_batch, seed)

    def batch(self, sentences: Offsets, device: torch.device) -> Batch:
        words, is_source = _pad(self.words, self.word_offsets, sentences, (0, 0), 0)
        steps, is_step = _pad(self.steps, self.step_offsets, sentences, self.boundary, 1)
        source, roles, source_mask, step_mask, positions, *entries = (
            torch.from_numpy(array).to(device) for array in (*words, is_source, is_step, *steps)
        )
        by_view = dict(zip(self.views, entries, strict=True))
        return Batch(source, roles, source_mask, by_view, positions, step_mask)


def plan_batches(
    lengths: Offsets, other_lengths: Offsets, steps_per_batch: int, seed: tuple[int, ...]
) -> list[Offsets]:
    """The sentences of each batch: alike in length, and otherwise in random order.

    The sizes do not depend on the seed, and are few: oneDNN compiles code for every shape.
    """
    random = np.random.default_rng(seed)
    order = np.lexsort((other_lengths + 4 * random.random(len(lengths)), lengths))
    batches, start = [], 0
    while start < len(order):
        size = max(round(steps_per_batch / lengths[order[start]]), 1)
        # The lengths rise, and one long sentence must not pad out a batch of short ones.
        while size > 1 and size * lengths[order[start : start + size][-1]] > 2 * steps_per_batch:
            size //= 2
        batches.append(order[start : start + size])
        start += size
    return [batches[i] for i in random.permutation(len(batches))]


def _pad(
    rows: IntRows, offsets: Offsets, sentences: Offsets, padding: tuple[int, ...], extra: int
) -> tuple[np.ndarray, np.ndarray]:
    """Columns as [column, sentence, place], and a mask that counts `extra` padding as real."""
    starts = offsets[sentences, None]
    lengths = offsets[sentences + 1, None] - starts
    places = np.arange(lengths.max() + extra)
    padded = np.tile(np.array(padding, np.int64), (len(sentences), len(places), 1))
    padded[places < lengths] = rows[(starts + places)[places < lengths]]
    return np.ascontiguousarray(padded.transpose(2, 0, 1)), places < lengths + extra

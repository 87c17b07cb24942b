"""The reordering networks, for training. docs/reordering.md gives their equations.

Shapes: b sentences, p phrase pairs, n places or words, d units of a word vector.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from mosesplug.kernel.reordering import pointer
from mosesplug.kernel.reordering.network import EDGE_PARTS, LENGTHS
from mosesplug.train.layers import Dropout, autocast, in_context

_IMPOSSIBLE = -1e30


@dataclass(frozen=True)
class Phrases:
    rows: Tensor  # [p, n] into a table of vectors, padded
    lengths: Tensor


@dataclass(frozen=True)
class RuleBatch:
    source: Phrases
    target: Phrases
    labels: Tensor  # [p, joint label] shares that sum to 1


@dataclass(frozen=True)
class DerivationBatch:
    """The phrases of each sentence in target order, led by the start of the sentence."""

    words: Tensor  # [b, n] entries; place 0 is the start
    is_word: Tensor
    steps: Tensor  # [b, n] the phrase that translates each place; -1 for padding
    sentences: Tensor  # [p]
    firsts: Tensor  # [p] places
    source: Phrases  # rows of the flattened places
    target: Phrases


class Perceptron(nn.Module):
    def __init__(self, sizes: dict[str, int], size: int, inputs: int, hidden: int, outputs: int):
        super().__init__()
        self.vectors = nn.ParameterDict(
            {side: torch.randn(entries, size) * 0.1 for side, entries in sizes.items()}
        )
        self.first, self.second = nn.Linear(inputs, hidden), nn.Linear(hidden, hidden)
        self.head = nn.Linear(hidden, outputs)


class EdgeNetwork(Perceptron):
    """Orientation is decided at a phrase's edges, so those words get inputs of their own."""

    def __init__(self, sizes: dict[str, int], size: int, hidden: int, outputs: int, dropout: float):
        super().__init__(sizes, size, 2 * (EDGE_PARTS * size + LENGTHS), hidden, outputs)
        self.dropout = Dropout(dropout)

    def forward(self, batch: RuleBatch) -> Tensor:
        logits = self.outputs(self.vectors["source"], batch.source, batch.target)
        return -functional.cross_entropy(logits, batch.labels, reduction="none")[:, None]

    def outputs(self, source_vectors: Tensor, source: Phrases, target: Phrases) -> Tensor:
        sides = [
            self._describe(source_vectors, source),
            self._describe(self.vectors["target"], target),
        ]
        hidden = self.first(torch.cat(sides, 1)).relu()
        return self.head(self.second(self.dropout(hidden)).relu())

    def _describe(self, vectors: Tensor, phrases: Phrases) -> Tensor:
        lengths, places = phrases.lengths[:, None], _range(phrases.rows, 1)
        parts = torch.stack(
            [places == 0 * lengths, places == lengths - 1, 1 / lengths.clamp(min=1) + 0 * places], 1
        )
        words = autocast(functional.embedding(phrases.rows, vectors))
        edges = ((parts * (places < lengths)[:, None]).to(words.dtype) @ words).flatten(1)
        length = functional.one_hot(phrases.lengths.clamp(max=LENGTHS - 1), LENGTHS)
        return torch.cat([self.dropout(edges), length.to(edges.dtype)], 1)


class SentenceNetwork(EdgeNetwork):
    """From a phrase in its sentence, points at where the last one ended and the next begins."""

    def __init__(self, sizes: dict[str, int], size: int, hidden: int, dropout: float):
        super().__init__(sizes, size, hidden, 2 * (size + pointer.EXTRA_TERMS), dropout)
        self.rightward = nn.LSTM(size, size // 2, batch_first=True)
        self.leftward = nn.LSTM(size, size // 2, batch_first=True)
        self.keys = nn.Linear(size, 2 * size)

    def forward(self, batch: DerivationBatch) -> Tensor:  # type: ignore[override]
        """The backward and forward log-probabilities of each change of phrase."""
        words = self.dropout(autocast(functional.embedding(batch.words, self.vectors["source"])))
        words = in_context(words, batch.is_word, self.rightward, self.leftward)
        outputs = self.outputs(words.flatten(0, 1), batch.source, batch.target)
        keys = self.keys(self.dropout(words))
        backward, forward = (
            self._point(batch, *direction)
            for direction in zip(outputs.chunk(2, 1), keys.chunk(2, 2), strict=True)
        )
        steps = batch.steps[batch.sentences]  # [p, n]
        step = steps.gather(1, batch.firsts[:, None])
        is_left = steps > step
        gaps = [
            is_left.cumsum(1) == 1,
            ~functional.pad(is_left, (1, -1)),
            ~functional.pad(is_left, (-1, 1)),
        ]
        forward = forward + (
            torch.stack(gaps, 2) * outputs[:, None, -pointer.GAP_TERMS :].float()
        ).sum(2)
        forward = forward.masked_fill(~is_left, _IMPOSSIBLE).log_softmax(1)
        backward = backward.masked_fill((steps == step) | (steps < 0), _IMPOSSIBLE).log_softmax(1)

        lasts = batch.firsts + batch.source.lengths - 1
        scores = [
            backward[1:].gather(1, lasts[:-1, None]),
            forward[:-1].gather(1, batch.firsts[1:, None]),
        ]
        return torch.cat(scores, 1)[step[1:, 0] > 0]

    def _point(self, batch: DerivationBatch, terms: Tensor, keys: Tensor) -> Tensor:
        """terms [p, d + extra], keys [b, n, d] -> logits [p, n]"""
        size, places, firsts = keys.shape[2], _range(keys, 1), batch.firsts[:, None]
        queries = terms.new_zeros(keys.shape).index_put(
            (batch.sentences, batch.firsts), terms[:, :size]
        )
        logits = (queries @ keys.transpose(1, 2))[batch.sentences, batch.firsts]
        jumps = places - torch.where(
            places < firsts, firsts, firsts + batch.source.lengths[:, None] - 1
        )
        jumps = jumps.clamp(-pointer.JUMP_LIMIT, pointer.JUMP_LIMIT) + pointer.JUMP_LIMIT
        return logits + terms[:, size:].float().gather(1, jumps)


def _range(like: Tensor, axis: int) -> Tensor:
    return torch.arange(like.shape[axis], device=like.device)

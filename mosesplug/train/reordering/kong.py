"""The classifier of Kong et al. (2017), for training: section 3.2.

Shapes: p rules, n nodes, d units.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mosesplug.errors import MosesplugError
from mosesplug.train.layers import Dropout, pick_rows
from mosesplug.train.reordering.networks import Perceptron, RuleBatch

SIZE, HIDDEN = 50, 80
_ALPHA = 0.2  # the share of the reconstruction error in equation 7
_NOISE = 0.1  # the share of inputs that denoising blanks
_L1 = 1e-5  # in equation 5


class KongNetwork(Perceptron):
    def __init__(self, sizes: dict[str, int], labels: int) -> None:
        super().__init__(sizes, SIZE, SIZE, HIDDEN, labels)
        self.encoder = nn.Linear(2 * SIZE, SIZE)
        self.noise = Dropout(_NOISE)
        self.decoder_bias = nn.Parameter(torch.zeros(2 * SIZE))

    def forward(self, batch: RuleBatch) -> Tensor:
        """Equation 8, over the perceptron."""
        hidden = self.second(self.first(self.encode(batch, False)[0]).tanh()).tanh()
        return -functional.cross_entropy(self.head(hidden), batch.labels, reduction="none")[:, None]

    def encode(self, batch: RuleBatch, denoising: bool) -> tuple[Tensor, Tensor]:
        """Each rule's vector, and with `denoising` its mean reconstruction error."""
        nodes, counts = self._leaves(batch)
        errors, joins = torch.zeros_like(counts, dtype=torch.float32), (counts - 1).clamp(min=1)
        costs = self._costs(nodes)  # [p, n - 1] of joining each node with the next
        while nodes.shape[1] > 1:
            places = torch.arange(nodes.shape[1] - 1, device=nodes.device)
            best = costs.masked_fill(places >= counts[:, None] - 1, torch.inf).argmin(
                1, keepdim=True
            )
            children = pick_rows(nodes, torch.cat([best, best + 1], 1)).flatten(1)
            parent = self.encoder(self.noise(children) if denoising else children).tanh()
            if denoising:
                errors = errors + _divergence(children, self._decode(parent)) * (counts > 1)
            parent = torch.where(counts[:, None] > 1, parent, nodes[:, 0])  # a root stays as it is
            kept = places + (places > best)
            nodes, counts = pick_rows(nodes, kept), counts - 1
            nodes[torch.arange(len(nodes)), best[:, 0]] = parent
            # Only the joins beside the new node change. A spare column takes those off the ends.
            around = best + torch.arange(-1, 2, device=nodes.device)
            costs = costs.gather(1, kept.clamp(max=len(places) - 1))
            new_costs = self._costs(pick_rows(nodes, around.clamp(0, len(places) - 1)))
            costs = costs.scatter(1, around[:, :2] % len(places), new_costs)[:, :-1]
        return nodes[:, 0], errors / joins

    @torch.no_grad()
    def _costs(self, nodes: Tensor) -> Tensor:
        pairs = torch.cat([nodes[:, :-1], nodes[:, 1:]], 2)
        misses = self._decode(self.encoder(pairs).tanh()).tanh() - pairs  # equations 3 and 4
        return (misses * misses).sum(2)

    def _leaves(self, batch: RuleBatch) -> tuple[Tensor, Tensor]:
        """The source words and then the target words: [p, n, d], and how many there are."""
        source, target = batch.source, batch.target
        sides = [
            functional.embedding(p.rows, self.vectors[side])
            for side, p in (("source", source), ("target", target))
        ]
        words, counts = torch.cat(sides, 1), source.lengths + target.lengths
        places = torch.arange(int(counts.max()), device=counts.device)
        skipped = (places >= source.lengths[:, None]) * (
            source.rows.shape[1] - source.lengths[:, None]
        )
        return pick_rows(words, (places + skipped).clamp(max=words.shape[1] - 1)).tanh(), counts

    def _decode(self, parents: Tensor) -> Tensor:
        """Equation 4, before its tanh."""
        return functional.linear(parents, self.encoder.weight.T, self.decoder_bias)


class Pretraining(nn.Module):
    """The autoencoder with a softmax layer of its own: minus the loss of equation 7."""

    def __init__(self, network: KongNetwork) -> None:
        super().__init__()
        self.network, self.softmax = network, nn.Linear(SIZE, network.head.out_features)

    def forward(self, batch: RuleBatch) -> Tensor:
        vectors, errors = self.network.encode(batch, True)
        errors = errors + _L1 * self.network.encoder.weight.abs().sum()
        misses = functional.cross_entropy(self.softmax(vectors), batch.labels, reduction="none")
        return -(_ALPHA * errors + (1 - _ALPHA) * misses)[:, None]


def _divergence(units: Tensor, rebuilt: Tensor) -> Tensor:
    """Equation 5, with each unit in (-1, 1) read as a coin. `rebuilt` is before its tanh."""
    heads = (units.float().clamp(-0.999, 0.999) + 1) / 2
    entropy = -heads * heads.log() - (1 - heads) * (1 - heads).log()
    cross = functional.binary_cross_entropy_with_logits(
        2 * rebuilt.float(), heads, reduction="none"
    )
    return (cross - entropy).sum(1)


def pretrain_vectors(vectors: Tensor, phrases: Sequence[list[int]], seed: int) -> None:
    """Overwrite the vectors of the entries in `phrases` with word2vec's."""
    try:
        from gensim.models import Word2Vec
    except ImportError:
        raise MosesplugError("the preset kong2017 needs gensim: `pip install gensim`") from None
    if any(phrases):
        # More workers would make the run unrepeatable.
        found = Word2Vec(phrases, vector_size=SIZE, min_count=1, workers=1, seed=seed).wv
        scaled = 0.3 * found.vectors / np.sqrt(np.mean(found.vectors**2))  # to suit tanh
        vectors.data[found.index_to_key] = torch.from_numpy(scaled)

"""Layers that several networks use."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from mosesplug.kernel.struct import Ints

_GROUP_ENTRIES = 512
_ROW_MULTIPLE = 16


def autocast(units: Tensor) -> Tensor:
    """Narrow to the precision of the matrix products early, which halves the memory traffic."""
    device = units.device.type
    return (
        units.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else units
    )


class Dropout(nn.Module):
    """Dropout that draws a byte a unit. On a CPU, PyTorch's own spends most of its time drawing."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.threshold = round(256 * rate)

    def forward(self, units: Tensor) -> Tensor:
        if not self.training or not self.threshold:
            return units
        words = torch.empty(-(-units.numel() // 8), dtype=torch.int64, device=units.device)
        noise = words.random_(-(2**63), None).view(torch.uint8)[: units.numel()].view(units.shape)
        mask = noise.ge_(self.threshold).to(units.dtype)
        return units * mask.mul_(256 / (256 - self.threshold))


class ClassOutput(nn.Module):
    """p(entry) = p(class) p(entry | class): equation 4 of Wu et al. (2014).

    A class is a run of entries. Neighbouring classes form groups, so that one masked matrix
    product serves all the steps whose classes are in a group.
    """

    class_of: Tensor
    group_of: Tensor
    group_starts: Tensor

    def __init__(self, hidden: int, class_starts: Ints) -> None:
        super().__init__()
        self.classes = nn.Linear(hidden, len(class_starts) - 1)
        self.bias = nn.Parameter(torch.zeros(int(class_starts[-1])))
        cuts = [0]
        for start, end in pairwise(class_starts.tolist()):
            if end - cuts[-1] > _GROUP_ENTRIES and start > cuts[-1]:
                cuts.append(start)
        group_sizes = torch.tensor([*cuts, len(self.bias)]).diff()
        self.group_sizes: list[int] = group_sizes.tolist()
        class_sizes = torch.tensor(class_starts.tolist()).diff()
        self.register_buffer("class_of", torch.repeat_interleave(class_sizes), persistent=False)
        self.register_buffer("group_of", torch.repeat_interleave(group_sizes), persistent=False)
        self.register_buffer("group_starts", torch.tensor(cuts), persistent=False)

    def forward(self, hidden: Tensor, entries: Tensor, vectors: Tensor) -> Tensor:
        """hidden [step, unit], entries [step], vectors [entry, unit] -> log p [step]"""
        classes, groups = self.class_of[entries], self.group_of[entries]
        class_losses = functional.cross_entropy(self.classes(hidden), classes, reduction="none")

        # Lay the steps out by group, with filler that keeps the products to a few shapes.
        counts = groups.bincount(minlength=len(self.group_sizes))
        filler = -counts % _ROW_MULTIPLE
        place = groups.argsort(stable=True).argsort() + (filler.cumsum(0) - filler)[groups]
        heights = (counts + filler).tolist()
        laid_out = hidden.new_zeros(sum(heights), hidden.shape[1]).index_copy(0, place, hidden)
        wanted = self.group_starts.repeat_interleave(counts + filler).index_copy(0, place, entries)

        losses, first = [], 0
        for group_hidden, group_wanted, weight, bias in zip(
            laid_out.split(heights),
            wanted.split(heights),
            vectors.to(hidden.dtype).split(self.group_sizes),
            self.bias.split(self.group_sizes),
            strict=True,
        ):
            outside = self.class_of[group_wanted, None] != self.class_of[first : first + len(bias)]
            logits = (functional.linear(group_hidden, weight) + bias).masked_fill(outside, -1e30)
            losses.append(functional.cross_entropy(logits, group_wanted - first, reduction="none"))
            first += len(bias)
        return -(class_losses + torch.cat(losses)[place])


def pick_rows(matrices: Tensor, indices: Tensor) -> Tensor:
    """matrices [b, n, h], indices [b, m] -> [b, m, h]"""
    first_rows = torch.arange(len(matrices), device=indices.device)[:, None] * matrices.shape[1]
    rows = matrices.flatten(0, 1).index_select(0, (first_rows + indices).flatten())
    return rows.view(*indices.shape, -1)


def in_context(words: Tensor, is_word: Tensor, rightward: nn.LSTM, leftward: nn.LSTM) -> Tensor:
    """Padded word vectors [b, n, h], plus the states of an LSTM from each end."""
    places = torch.arange(words.shape[1], device=words.device)
    mirrored = (is_word.sum(1, keepdim=True) - 1 - places) % words.shape[1]
    backwards = pick_rows(leftward(pick_rows(words, mirrored))[0], mirrored)
    return words + torch.cat([rightward(words)[0], backwards], 2)

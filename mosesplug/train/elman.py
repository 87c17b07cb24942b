"""The networks of Wu et al. (2014), for training. docs/paper.md maps the equations.

The layer holds 2 sigmoid(z) - 1 = tanh(z / 2) in place of sigmoid(z). That is the same model
with rescaled weights, and it trains much faster because its units are centred on zero.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from mosesplug.kernel.struct import Ints
from mosesplug.models.design import INPUT_SCALE, Preset
from mosesplug.train.batches import Batch
from mosesplug.train.layers import ClassOutput, Dropout, autocast


class ElmanNetwork(nn.Module):
    def __init__(
        self, preset: Preset, sizes: dict[str, int], hidden: int, class_starts: Ints, dropout: float
    ) -> None:
        super().__init__()
        self.predicts = preset.predicts
        if preset.sees_source:
            sizes = {**sizes, "current": sizes["source"]}
        # Multiplying a 1-of-n code by U (equations 2 and 3) picks one of these rows.
        self.vectors = nn.ParameterDict(
            {view: torch.randn(size, hidden) * 0.01 for view, size in sizes.items()}
        )
        self.recurrent = nn.Linear(hidden, hidden)
        self.output_vectors = nn.Parameter(torch.randn(sizes[self.predicts], hidden) * 0.01)
        self.output = ClassOutput(hidden, class_starts)
        self.dropout = Dropout(dropout)

    def forward(self, batch: Batch) -> Tensor:
        """The log-probability of each sentence: [sentence, 1]."""
        return self.score_steps(batch).sum(1, keepdim=True)

    def score_steps(self, batch: Batch) -> Tensor:
        # The first step reads the boundary, which rolls round from the last column.
        read: dict[str, Tensor] = {
            view: entries.roll(1, 1) for view, entries in batch.entries.items()
        }
        if "current" in self.vectors:
            read["current"] = batch.entries["source"]
        inputs = sum(
            self.dropout(autocast(functional.embedding(entries.T, self.vectors[view])))
            for view, entries in read.items()
        )
        inputs = INPUT_SCALE * inputs + autocast(self.recurrent.bias)
        weight = autocast(self.recurrent.weight)
        states = _Recurrence.apply(inputs, weight).transpose(0, 1)  # type: ignore[no-untyped-call]
        scores = self.output(
            self.dropout(states[batch.is_step]),
            batch.entries[self.predicts][batch.is_step],
            self.output_vectors,
        )
        return scores.new_zeros(batch.is_step.shape).masked_scatter(batch.is_step, scores)


class _Recurrence(torch.autograd.Function):
    """state[k] = tanh(input[k] + weight state[k - 1]), with one product for the weight's gradient.

    Left to autograd, every step would compute and add up a gradient of its own.
    """

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        states = inputs.clone(memory_format=torch.contiguous_format)  # [step, sentence, unit]
        states[0].tanh_()
        for k in range(1, len(states)):
            states[k].addmm_(states[k - 1], weight.T).tanh_()
        ctx.save_for_backward(states, weight)
        return states

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        states, weight = ctx.saved_tensors
        slopes = 1 - states * states
        errors = gradients[0].clone(memory_format=torch.contiguous_format)
        errors[-1] *= slopes[-1]
        for k in range(len(states) - 2, -1, -1):
            errors[k].addmm_(errors[k + 1], weight).mul_(slopes[k])
        return errors, errors[1:].flatten(0, 1).T @ states[:-1].flatten(0, 1)

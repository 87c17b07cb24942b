"""The context model, for training. docs/models.md gives its equations.

Shapes: b sentences, n source positions, m steps, h hidden units.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mosesplug.kernel.context import END, FIRST_WORD_SLOT, JUMP_LIMIT, JUMP_TERMS
from mosesplug.kernel.struct import Ints
from mosesplug.kernel.tuples import ROLES
from mosesplug.models.design import INPUT_SCALE
from mosesplug.train.batches import Batch
from mosesplug.train.layers import ClassOutput, Dropout, autocast, in_context, pick_rows


class ContextNetwork(nn.Module):
    def __init__(
        self, sizes: dict[str, int], hidden: int, memory: int, class_starts: Ints, dropout: float
    ) -> None:
        super().__init__()
        self.vectors = nn.ParameterDict(
            {view: torch.randn(size, hidden) * hidden**-0.5 for view, size in sizes.items()}
        )
        self.rightward = nn.LSTM(hidden, hidden // 2, batch_first=True)
        self.leftward = nn.LSTM(hidden, hidden // 2, batch_first=True)
        self.end_and_null = nn.Parameter(torch.randn(2, hidden) * 0.1)
        self.role = nn.Linear(hidden, ROLES)
        self.history = nn.LSTM(2 * hidden, memory, batch_first=True)
        self.key = nn.Linear(hidden, memory, bias=False)
        self.jump = nn.Linear(memory, JUMP_TERMS)
        self.from_state = nn.Linear(memory, hidden)
        self.from_chosen = nn.Linear(hidden, hidden, bias=False)
        self.from_attended = nn.Linear(hidden, hidden, bias=False)
        self.output = ClassOutput(hidden, class_starts)
        self.dropout = Dropout(dropout)

    def forward(self, batch: Batch) -> Tensor:
        """The target, position and role log-probabilities of each sentence: [b, 3]."""
        words = self._read_source(batch)
        role_losses = functional.cross_entropy(
            self.role(words).transpose(1, 2), batch.roles, reduction="none"
        )
        slots = torch.cat([self.end_and_null.to(words.dtype).expand(len(words), -1, -1), words], 1)

        is_word, chosen_slot = batch.positions != END, batch.positions + FIRST_WORD_SLOT
        chosen = pick_rows(slots, chosen_slot)  # [b, m, h]
        # The first step reads the end's vectors, which roll round from the last column.
        read_words = self._embed("target", batch.entries["target"].roll(1, 1))
        states, _ = self.history(torch.cat([read_words, chosen.roll(1, 1)], 2))
        states = self.dropout(states)

        pointer = self._point(batch, states, slots)  # [b, m, 2 + n]
        attended = pointer.exp().to(slots.dtype) @ slots
        hidden = self.from_state(states) + self.from_chosen(chosen) + self.from_attended(attended)
        hidden = self.dropout(hidden[is_word].tanh())
        target = self.output(hidden, batch.entries["target"][is_word], self.vectors["target"])
        return torch.stack(
            [
                target.new_zeros(is_word.shape).masked_scatter(is_word, target).sum(1),
                (pointer.gather(2, chosen_slot[..., None])[..., 0] * batch.is_step).sum(1),
                -(role_losses * batch.is_source).sum(1),
            ],
            1,
        )

    def _embed(self, view: str, entries: Tensor) -> Tensor:
        vectors = functional.embedding(entries, self.vectors[view])
        return self.dropout(autocast(vectors) * INPUT_SCALE)

    def _read_source(self, batch: Batch) -> Tensor:
        """A vector for each source word in its context: [b, n, h]."""
        words = self._embed("source", batch.source)
        return self.dropout(in_context(words, batch.is_source, self.rightward, self.leftward))

    def _point(self, batch: Batch, states: Tensor, slots: Tensor) -> Tensor:
        """The log-probability that each step picks the end, NULL or each source word."""
        places = torch.arange(batch.source.shape[1], device=states.device)
        before = functional.pad(batch.positions[:, :-1], (1, 0), value=-1)
        steps = torch.arange(before.shape[1], device=states.device)
        last = before.gather(1, (steps * (before >= 0)).cummax(1).values)  # NULL does not move it
        jumps = (places - last[..., None]).clamp(-JUMP_LIMIT, JUMP_LIMIT) + JUMP_LIMIT
        used = (before[..., None] == places).cumsum(1) > 0
        terms = self.jump(states).float()
        movement = terms.gather(2, jumps) + terms[..., -1:] * used
        movement = movement.masked_fill(~batch.is_source[:, None], -1e30)
        logits = states @ self.key(slots).transpose(1, 2)
        return (logits + functional.pad(movement, (FIRST_WORD_SLOT, 0))).log_softmax(2)

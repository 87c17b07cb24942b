"""Vectors for the beginnings and endings of words, through which a rare word learns from its kin.

They exist only in training. The weight file holds each word's sum, so scoring pays nothing.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.nn import functional

from mosesplug.models.vocabulary import Lexicon, Vocabulary

_MOST_WORDS = 40_000  # every update sums every word's affixes, which gets slow past this
_RARE_SHARE = 0.015  # of a corpus's words; with fewer seen only once, affixes gain nothing
_LONGEST = 7  # characters
_FEWEST_WORDS = 3  # that share an affix


def worth_affixes(lexicon: Lexicon, steps: int) -> list[Vocabulary]:
    """The vocabularies to give them to, in a corpus of so many steps."""
    vocabularies = lexicon.vocabularies.values()
    if all(len(vocabulary.rare_keys) < _RARE_SHARE * steps for vocabulary in vocabularies):
        return []
    return [vocabulary for vocabulary in vocabularies if len(vocabulary) <= _MOST_WORDS]


def _affixes(word: str) -> list[str]:
    """A space marks the edge of the word."""
    lengths = range(1, min(len(word), _LONGEST) + 1)
    return [affix for k in lengths for affix in (f" {word[:k]}", f"{word[-k:]} ")]


class Affixes(nn.Module):
    rows: Tensor
    starts: Tensor
    shares: Tensor

    def __init__(self, words: Sequence[str], hidden: int) -> None:
        super().__init__()
        counts = Counter(affix for word in words for affix in _affixes(word))
        row_of = {a: row for row, a in enumerate(a for a in counts if counts[a] >= _FEWEST_WORDS)}
        bags = [[row_of[affix] for affix in _affixes(word) if affix in row_of] for word in words]
        self.vectors = nn.Parameter(torch.randn(len(row_of), hidden) * hidden**-0.5)
        layout = {
            "rows": torch.tensor([row for bag in bags for row in bag], dtype=torch.int64),
            "starts": torch.tensor([0, *accumulate(map(len, bags[:-1]))]),
            "shares": torch.tensor([len(bag) ** -0.5 for bag in bags for _ in bag]),
        }
        for name, tensor in layout.items():
            self.register_buffer(name, tensor, persistent=False)

    def forward(self, own: Tensor) -> Tensor:
        """Each word's own vector and its affixes', in equal parts: [word, h]."""
        shared = functional.embedding_bag(
            self.rows, self.vectors, self.starts, mode="sum", per_sample_weights=self.shares
        )
        return (own + shared) * 0.5**0.5

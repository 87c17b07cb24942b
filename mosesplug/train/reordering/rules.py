"""From an extract file to the examples that a rule classifier learns from."""

import logging
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import torch

from mosesplug.errors import MosesplugError
from mosesplug.formats.extract import Extract
from mosesplug.kernel.keys import make_table
from mosesplug.kernel.reordering.merge import merge_rules
from mosesplug.kernel.reordering.network import phrase_pair_keys
from mosesplug.kernel.sentences import Words
from mosesplug.kernel.struct import Doubles, FloatRows, Keys, Offsets
from mosesplug.models.reordering.stored import SIDES, FrequentPairs, WordList
from mosesplug.train.reordering.networks import RuleBatch
from mosesplug.train.reordering.text import Entries, choose_words, joined

log = logging.getLogger(__name__)

_SAMPLE_BYTES = 120_000_000  # of extract lines; this bounds the memory
_LONGEST = 20  # words of a side, which is also Moses' limit in decoding
_FREQUENT_PAIRS = 30_000


@dataclass(frozen=True)
class RuleSample:
    """All of a small extract file. Of a large one, the frequent pairs and a share of the rest."""

    words: dict[str, WordList]
    source: Words
    target: Words
    keys: Keys
    counts: FloatRows  # [pair, joint label]

    @classmethod
    def draw(cls, extract: Extract, seed: int) -> "RuleSample":
        share, random = _SAMPLE_BYTES / extract.path.stat().st_size, np.random.default_rng(seed)
        seen: list[Counter[bytes]] = [Counter(), Counter()]
        sides: list[list[Words]] = [[], []]
        counts, pairs = [], 0
        for rules in extract:
            usable = (rules.lengths.max(axis=1) <= _LONGEST) & rules.counts.any(axis=1)
            pairs += len(rules)
            rules = rules[usable & (random.random(len(rules)) < share * rules.lines)]
            counts.append(rules.counts.astype(np.float32))
            for side in range(2):
                sides[side].append(rules.words(side))
                seen[side].update(rules.lone_words(side))
        source, target = map(joined, sides)
        keys = np.empty(len(source.offsets) - 1, np.uint64)
        if not len(keys):
            raise MosesplugError(
                f"no rule has a weight above 0 and at most {_LONGEST} words a side"
            )
        phrase_pair_keys(source, target, keys)
        log.info("learning from %d of %d phrase pairs", len(keys), pairs)
        words = dict(zip(SIDES, map(choose_words, seen), strict=True))
        return cls(words, source, target, keys, np.concatenate(counts))

    @property
    def lengths(self) -> Offsets:
        return np.diff(self.source.offsets + self.target.offsets)

    def merged(self, width: int) -> "RuleSample":
        rows = make_table(self.keys, np.arange(len(self.keys), dtype=np.int32))
        order, counts = np.argsort(-self.lengths, kind="stable"), self.counts.copy()
        merge_rules(self.source, self.target, rows, order, width, counts)
        log.info("merged %d rules into %d", *map(np.count_nonzero, (self.counts, counts)))
        return replace(self, counts=counts)

    def frequent(self, strength: float) -> FrequentPairs:
        totals = self.counts.sum(axis=1)
        best = np.argsort(-totals, kind="stable")[:_FREQUENT_PAIRS]
        best = best[totals[best] > 1]
        return FrequentPairs(self.keys[best], self.counts[best], strength)


@dataclass(frozen=True)
class RuleExamples:
    """An epoch draws `step_count` pairs, each in proportion to its weight."""

    source: Entries
    target: Entries
    counts: FloatRows
    weights: Doubles
    step_count: int

    @classmethod
    def of(cls, sample: RuleSample, weights: Doubles, step_count: int) -> "RuleExamples":
        source, target = (Entries.of(getattr(sample, s), sample.words[s]) for s in SIDES)
        return cls(source, target, sample.counts, weights, step_count)

    def draw(self, seed: tuple[int, ...]) -> Offsets:
        shares = self.weights / self.weights.sum()
        return np.random.default_rng(seed).choice(len(shares), self.step_count, p=shares)

    def plan(self, steps_per_batch: int, seed: tuple[int, ...]) -> list[Offsets]:
        pairs = self.draw(seed)
        return np.array_split(pairs, max(len(pairs) // steps_per_batch, 1))

    def batch(self, pairs: Offsets, device: torch.device) -> RuleBatch:
        counts = torch.from_numpy(self.counts[pairs]).to(device)
        source, target = self.source.phrases(pairs, device), self.target.phrases(pairs, device)
        return RuleBatch(source, target, counts / counts.sum(1, keepdim=True))

"""`mosesplug reordering train`: from an extract file or an aligned corpus to a weight file."""

import logging
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from mosesplug import __version__
from mosesplug.errors import StrPath
from mosesplug.formats.corpus import Corpus
from mosesplug.formats.extract import open_extract
from mosesplug.models.reordering.design import ReorderingDesign
from mosesplug.models.reordering.stored import FrequentPairs, StoredReordering, WordList
from mosesplug.train.loop import Examples, Trainer
from mosesplug.train.reordering import kong
from mosesplug.train.reordering.networks import EdgeNetwork, SentenceNetwork
from mosesplug.train.reordering.rules import RuleExamples, RuleSample
from mosesplug.train.reordering.sentences import Derivations, corpus_words
from mosesplug.train.schedule import Recipe, Settings
from mosesplug.train.spool import Spool

log = logging.getLogger(__name__)

RECIPES = {
    "edges": Recipe(0.3, 0.004, 0.2, 1024, 1_000_000, 10),
    "sentence": Recipe(0.28, 0.005, 0.2, 2048, 5_000_000, 30),
    "kong2017": Recipe(0.0, 0.005, 0.02, 512, 300_000, 10),
}
SHAPES = {"edges": (32, 128), "sentence": (96, 128)}  # units of a word vector and a hidden layer

_STRENGTH = 8.0
_LENGTH_DISCOUNT = 0.9
_EPOCH_PAIRS = 100_000
_VALIDATION_PAIRS = 10_000
_FEWEST_PAIRS = 5_000
_MOST_SENTENCES = 500_000


def train_on_rules(design: ReorderingDesign, path: StrPath, settings: Settings) -> StoredReordering:
    with open_extract(path, design.type, settings.threads) as extract:
        sample = RuleSample.draw(extract, settings.seed)
    sizes, labels = _sizes(sample.words), design.type.width**2
    torch.manual_seed(settings.seed)
    if design.is_recursive:
        sample = sample.merged(design.type.width)
        examples, checks = _split(sample, sample.counts.sum(axis=1, dtype=np.float64))
        autoencoder = kong.KongNetwork(sizes, labels)
        for side, vectors in autoencoder.vectors.items():
            phrases = getattr(examples, side).lists(examples.draw((settings.seed,)))
            kong.pretrain_vectors(vectors, phrases, settings.seed)
        log.info("pretraining the autoencoder")
        pretrained, _ = _fit(kong.Pretraining(autoencoder), design, examples, checks, settings)
        network, frequent = pretrained.network.train().requires_grad_(), _no_pairs(design)
    else:
        # Counts speak for the frequent pairs, and long ones seldom recur.
        weights = np.sqrt(sample.counts.sum(axis=1)) * _LENGTH_DISCOUNT**sample.lengths
        examples, checks = _split(sample, weights)
        dropout = RECIPES["edges"].dropout
        network = EdgeNetwork(sizes, *SHAPES["edges"], labels, dropout)
        frequent = sample.frequent(_STRENGTH)
    best, record = _fit(network, design, examples, checks, settings)
    return StoredReordering(design, sample.words, _arrays(best), frequent, record)


def train_on_sentences(
    design: ReorderingDesign, corpus: Corpus, settings: Settings
) -> StoredReordering:
    with tempfile.TemporaryDirectory(prefix="mosesplug-") as directory:
        text, held_out = Spool.fill(corpus, Path(directory, "text")).hold_out()
        text = text.sample(_MOST_SENTENCES)
        words = corpus_words(text)
        examples, checks = (
            Derivations.of(s, words, design.type.has_target) for s in (text, held_out)
        )
    log.info("%d sentences, %d for validation", len(text), len(held_out))
    torch.manual_seed(settings.seed)
    network = SentenceNetwork(_sizes(words), *SHAPES["sentence"], RECIPES["sentence"].dropout)
    best, record = _fit(network, design, examples, checks, settings)
    return StoredReordering(design, words, _arrays(best), _no_pairs(design), record)


def _split(sample: RuleSample, weights: np.ndarray) -> tuple[RuleExamples, RuleExamples]:
    """Overlapping phrases share their labels, so this validation guards only against divergence."""
    pairs = int(np.count_nonzero(weights))
    examples = RuleExamples.of(sample, weights, min(max(pairs, _FEWEST_PAIRS), _EPOCH_PAIRS))
    return examples, replace(examples, step_count=min(pairs, _VALIDATION_PAIRS))


def _fit(
    network: nn.Module,
    design: ReorderingDesign,
    examples: Examples,
    checks: Examples,
    settings: Settings,
) -> tuple[Any, dict[str, Any]]:
    """The best network, and a record of its training."""
    schedule = RECIPES[design.preset_name].schedule(settings, examples.step_count)
    trainer = Trainer(network, examples, checks, schedule)
    trainer.run()
    record = {"mosesplug": __version__, "updates": trainer.progress.updates, **asdict(schedule)}
    return trainer.best, record


def _sizes(words: dict[str, WordList]) -> dict[str, int]:
    return {side: len(known) for side, known in words.items()}


def _arrays(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def _no_pairs(design: ReorderingDesign) -> FrequentPairs:
    return FrequentPairs(np.zeros(0, np.uint64), np.zeros((0, design.type.width**2), np.float32), 1)

import numpy as np
import pytest
import samples
import torch
from conftest import SMALL

from mosesplug.formats.corpus import Corpus
from mosesplug.models.stored import StoredModel
from mosesplug.models.summary import summarise
from mosesplug.train import affixes, prepare
from mosesplug.train.job import build_network
from mosesplug.train.spool import Spool


def test_words_share_the_affixes_that_three_have():
    words = ["über", "übel", "üben", "laufen", "gehen", "x"]
    layer = affixes.Affixes(words, 6).requires_grad_(False)
    layer.vectors.copy_(torch.eye(5, 6))  # ü-, üb-, übe-, -n and -en
    vectors = layer(torch.zeros(len(words), 6))
    assert (vectors != 0).sum(1).tolist() == [3, 3, 5, 2, 2, 0]
    assert vectors.square().sum(1).tolist() == pytest.approx([0.5] * 5 + [0])
    assert vectors[0] @ vectors[2] > 0 == vectors[0] @ vectors[3]


def test_folding_keeps_the_scores_and_leaves_a_plain_network(trained, corpus_files, tmp_path):
    stored, (source, target, links) = StoredModel.open(trained()), corpus_files
    spool = Spool.fill(Corpus(target, source, links), tmp_path / "spool")
    encoded = prepare.encode(spool, stored.design, stored.lexicon, tmp_path / "encoded")
    batch = encoded.batch(np.arange(20), torch.device("cpu"))
    network = build_network(stored.design, stored.lexicon).eval()
    plain = network(batch)
    for vocabulary in stored.lexicon.vocabularies.values():
        network.add_affixes(vocabulary)
    expected = network(batch)
    network.fold_affixes()
    assert torch.equal(network(batch), expected)
    assert not torch.allclose(expected, plain)
    assert set(network.state_dict()) == set(stored.parameters)


def test_they_go_to_small_vocabularies_of_a_corpus_with_rare_words(trained, monkeypatch):
    lexicon = StoredModel.open(trained()).lexicon
    rare = max(len(vocabulary.rare_keys) for vocabulary in lexicon.vocabularies.values())

    def chosen(steps):
        return [vocabulary.view for vocabulary in affixes.worth_affixes(lexicon, steps)]

    assert (chosen(50 * rare), chosen(100 * rare)) == (["source", "target"], [])
    monkeypatch.setattr(affixes, "_MOST_WORDS", lexicon.sizes["source"])
    assert chosen(50 * rare) == ["source"]


def test_training_with_them_learns_and_repeats(corpus_files, cli, monkeypatch, tmp_path):
    def train(share):
        monkeypatch.setattr(affixes, "_RARE_SHARE", share)
        cli("train", *samples.corpus_options(corpus_files), *SMALL, "--output", tmp_path / "m")
        return np.prod(summarise(tmp_path / "m")["validation_perplexity"])

    with_them, without = train(0), train(1)
    assert with_them == train(0) != without
    assert with_them < 1.2 * without

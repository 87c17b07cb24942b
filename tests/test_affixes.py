import numpy as np
import pytest
import torch

from mosesplug.formats.corpus import Corpus
from mosesplug.models.stored import StoredModel
from mosesplug.train import context, prepare
from mosesplug.train.affixes import Affixes
from mosesplug.train.job import build_network
from mosesplug.train.spool import Spool


def test_words_share_the_affixes_that_three_have():
    words = ["über", "übel", "üben", "laufen", "gehen", "x"]
    affixes = Affixes(words, 6).requires_grad_(False)
    affixes.vectors.copy_(torch.eye(5, 6))  # ü-, üb-, übe-, -n and -en
    vectors = affixes(torch.zeros(len(words), 6))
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
    network.add_affixes(stored.lexicon)
    expected = network(batch)
    network.fold_affixes()
    assert torch.equal(network(batch), expected)
    assert not torch.allclose(expected, plain)
    assert set(network.state_dict()) == set(stored.parameters)


def test_a_large_vocabulary_does_without(trained, monkeypatch):
    stored = StoredModel.open(trained())
    sizes = stored.lexicon.sizes
    monkeypatch.setattr(context, "MOST_WORDS", min(sizes.values()))
    network = build_network(stored.design, stored.lexicon)
    network.add_affixes(stored.lexicon)
    assert list(network.affixes) == [min(sizes, key=sizes.get)]

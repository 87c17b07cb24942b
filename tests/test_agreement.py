"""The central test: every way to score one derivation gives the same values."""

import random

import naive
import numpy as np
import pytest
import samples
import torch
from conftest import MODELS
from drive import features_of, host_rows, moses_output, script_line

from mosesplug import Model
from mosesplug.formats.corpus import Corpus
from mosesplug.models.stored import StoredModel
from mosesplug.train import prepare
from mosesplug.train.job import build_network, restore
from mosesplug.train.spool import Spool

TOLERANCE = 0.001
LONG = tuple(sum((s[side] for s in samples.sentences(4, 16)), []) for side in (0, 1))  # noqa: RUF017
SENTENCES = [
    *samples.sentences(3, 25),
    (["never", "seen"], ["at", "all"], [(0, 1), (1, 0)]),
    (["the", "cat"], ["la"], []),
    (*LONG, [(s, (7 * s) % len(LONG[1])) for s in range(0, len(LONG[0]), 2)]),
    (["the", "cat"], [], []),
]


def close(expected):
    return pytest.approx(np.array(expected), abs=TOLERANCE, rel=2e-6)


def api_scores(path, precision):
    model = Model(path, precision)
    return [list(model.score(" ".join(f), " ".join(e), a).values()) for f, e, a in SENTENCES]


@pytest.mark.parametrize("name", MODELS)
def test_python_api_equals_the_float64_reference(name, trained, corpus):
    reference = naive.Reference(StoredModel.open(trained(name)), corpus)
    expected = np.array([reference.score(*sentence) for sentence in SENTENCES])
    assert expected[:, -1].sum() > 3  # unknown items are exercised
    assert api_scores(trained(name), "float32") == close(expected)
    assert api_scores(trained(name), "int8") == pytest.approx(expected, abs=0.1, rel=0.003)


@pytest.mark.parametrize("name", MODELS)
def test_trainer_equals_the_kernels(name, trained, corpus, tmp_path):
    stored = StoredModel.open(trained(name))
    source, target, links = samples.write_corpus(tmp_path, SENTENCES[:-1])  # it skips empty ones
    spool = Spool.fill(Corpus(target, source, links), tmp_path / "spool")
    encoded = prepare.encode(spool, stored.design, stored.lexicon, tmp_path / "encoded")
    network = build_network(stored.design, stored.lexicon).eval().requires_grad_(False)
    restore(network, stored)
    batch = encoded.batch(np.arange(len(encoded)), torch.device("cpu"))
    if name == "context":
        scores = network(batch).numpy()
    else:  # smoothing is applied after training
        reference, scores = naive.Reference(stored, corpus), []
        for sentence, steps in zip(SENTENCES, network.score_steps(batch).tolist(), strict=False):
            pairs = naive.tuples(stored.design.kind, *sentence)
            scores.append([reference.smoothed(pairs, steps[: len(pairs) + 1])])
    assert scores == close(np.array(api_scores(trained(name), "float32"))[:-1, :-1])


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_rescorer_equals_the_python_api(precision, trained, cli, tmp_path):
    source = samples.write_corpus(tmp_path, SENTENCES)[0]
    lines = [samples.nbest_line(i, e, a) for i, (_, e, a) in enumerate(SENTENCES)]
    nbest = samples.write_lines(tmp_path / "nbest", lines)
    models = [trained(name) for name in MODELS]
    options = ["--source", source, "--nbest", nbest, "--precision", precision]
    rescored = cli("rescore", "--model", *models, *options).out.splitlines()
    for path in models:
        label = Model(path).name + "0"
        assert [features_of(line)[label] for line in rescored] == close(api_scores(path, precision))


@pytest.mark.parametrize(("precision", "cache"), [("float32", 64), ("int8", 64), ("int8", 0)])
def test_c_interface_by_phrases_equals_the_python_api(precision, cache, trained, host):
    draw = random.Random(1)
    derivations = [samples.segmentation(sentence, draw) for sentence in SENTENCES]
    assert sum(map(len, derivations)) > 2 * len(SENTENCES)
    script = "".join(script_line(s[0], d) for s, d in zip(SENTENCES, derivations, strict=True))
    models = [trained(name) for name in MODELS]
    rows = iter(host_rows(host, script, models, precision, cache))
    for path in models:
        expected = api_scores(path, precision)
        assert [[float(v) for v in next(rows)[: len(row)]] for row in expected] == close(expected)


@pytest.mark.parametrize("precision", ["float32", "int8"])
@pytest.mark.parametrize(
    "switches", [["-search-algorithm", 0], ["-search-algorithm", 1, "-drop-unknown"]], ids=str
)
def test_moses_equals_the_python_api(precision, switches, plugged_moses, system, trained, cli):
    ini = cli("moses", "configure", system, "--model", *map(trained, MODELS)).out
    ini = ini.replace("MosesPlug ", f"MosesPlug precision={precision} ")
    path = system.with_name("all-models.ini")
    path.write_text(ini)
    sources = [" ".join(f) for f, _, _ in SENTENCES[:6]] + ["", "never seen", "the cat unheard-of"]
    listing = ["-n-best-list", "-", 1, "-print-alignment-info-in-n-best"]
    lines = moses_output(plugged_moses, path, sources, *listing, *switches).splitlines()
    assert len(lines) == len(sources)
    for model in (Model(trained(name), precision) for name in MODELS):
        for source, line in zip(sources, lines, strict=True):
            fields = line.split("|||")
            expected = list(model.score(source, fields[1], fields[4]).values())
            assert features_of(line)[model.name + "0"] == pytest.approx(expected, abs=TOLERANCE)

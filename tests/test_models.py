"""The Python API, and what holds for every model."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import naive
import numba
import numpy as np
import pytest
import samples
from conftest import MODELS

import mosesplug.models.model
from mosesplug import Model, MosesplugError
from mosesplug.formats.sentences import Sentences
from mosesplug.kernel import keys, scoring, tree
from mosesplug.kernel.session import State, make_session
from mosesplug.models.stored import StoredModel


def test_names_differ_by_preset_and_kind(trained):
    names = [Model(trained(name)).name for name in MODELS]
    assert len(set(names)) == len(MODELS)
    assert all(name.isalnum() and name[0].isalpha() for name in names)


def test_score_takes_links_as_text_or_pairs(trained):
    model = Model(trained())
    scores = model.score("the cat", "la x", [(0, 0), (1, 1)])
    assert scores == model.score("the  cat\r\n", "la\tx ", "1-1 0-0")
    assert tuple(scores) == model.features == ("target", "position", "role", "unknown")
    assert scores["unknown"] == 1
    assert not any(model.score("", "la").values())
    assert model.score_all("the", []).shape == (0, 4)
    with pytest.raises(MosesplugError, match="link 2-0 is outside"):
        model.score("the cat", "la x", "2-0")
    with pytest.raises(MosesplugError, match="several lines"):
        model.score("the cat", "la\nx")


def test_a_language_model_needs_no_source(trained):
    model = Model(trained("rnnlm"))
    assert model.score("", "la x") == model.score("anything", "la x") != model.score("", "")


def variants(sentence, count):
    """Translations that share beginnings, as in a list."""
    (_, target, links), random = sentence, np.random.default_rng(0)
    pool = [word for _, other, _ in samples.sentences(7, 30) for word in other]
    changed = [
        [w if random.random() < 0.8 else random.choice(pool) for w in target] for _ in range(count)
    ]
    return [
        (" ".join(words), [link for link in links if random.random() < 0.95]) for words in changed
    ]


@pytest.mark.parametrize(
    "name", ["context", "rnntsm.word2", "frnntsm-source.word1", "frnntsm-target.phrasal"]
)
def test_sharing_in_the_tree_changes_no_score(name, trained, monkeypatch):
    sentence = samples.sentences(6, 1)[0]
    source, translations = " ".join(sentence[0]), variants(sentence, 1500)  # makes the tree grow
    model = Model(trained(name))
    together = model.score_all(source, translations)
    alone = [model.score_all(source, [translation])[0] for translation in translations[:200]]
    assert (together[:200] == alone).all()
    monkeypatch.setattr(mosesplug.models.model, "CACHE_MEGABYTES", 0)
    assert (Model(trained(name)).score_all(source, translations) == together).all()


def test_threads_share_a_model(trained):
    model = Model(trained())
    jobs = [(" ".join(s[0]), variants(s, 30)) for s in samples.sentences(8, 40)]
    with ThreadPoolExecutor(8) as pool:
        in_parallel = list(pool.map(lambda job: model.score_all(*job), jobs))
    assert all((a == model.score_all(*job)).all() for a, job in zip(in_parallel, jobs, strict=True))


@numba.njit
def _next_scores(session, source, state, history, candidates, out):
    """The score of each candidate step after a history. Steps are (source key, target key)."""
    scoring.begin(session, source, state)
    node = state.node
    for k in range(len(history) + len(candidates)):
        sides = history[k] if k < len(history) else candidates[k - len(history)]
        scoring._fill_step(session.model, session.steps[1 + k], sides[0], sides[1], 0)
        after = tree.child(session, node, 1 + k)
        if k < len(history):
            node = after
        else:
            out[k - len(history)] = session.nodes[after]["score"]
    return session.nodes[tree.child(session, node, tree.BOUNDARY_STEP)]["score"]


@pytest.mark.parametrize("name", MODELS[1:])
def test_seen_items_sum_to_one_and_unseen_ones_cost_more(name, trained, corpus):
    model = Model(trained(name))
    seen = tuple_keys(model.design.kind, corpus)
    preset, view = model.design.preset, model.design.preset.predicts
    strange = np.uint64(1 << 63)
    source, target = seen[0]
    unseen = {
        "tuple": [(source, strange), (strange, target), (strange, strange)],
        "source": [(strange, target)],
        "target": [(source, strange)],
    }[view]
    # One candidate for each item; the target model predicts given a fixed source side.
    items = {
        "tuple": seen,
        "source": [(s, target) for s, _ in seen],
        "target": [(source, t) for _, t in seen],
    }
    candidates = np.array([*set(items[view]), *unseen], np.uint64)
    session, scores = make_session(model.bound, 0, 1 << 20), np.empty(len(candidates))
    for length in (0, 1, 5):
        history = np.array(seen[:length], np.uint64).reshape(-1, 2)
        end = _next_scores(session, np.array([keys.UNKNOWN]), State(), history, candidates, scores)
        of_seen, of_unseen = scores[: -len(unseen)], scores[-len(unseen) :]
        assert of_unseen.max() < of_seen.min()
        total = np.exp(of_seen).sum()
        if preset.sees_source:  # the end has a source side of its own, and so another softmax
            assert 0.97 < total < 1
        else:
            assert total + np.exp(end) == pytest.approx(1, abs=0.002)


def tuple_keys(kind, corpus):
    rows = [
        tuple(t.encode() for t in (" ".join(f), " ".join(e), samples.link_text(a)))
        for f, e, a in corpus
    ]
    batch = Sentences.from_rows(rows, "", range(len(rows))).tuples(kind)
    return list(zip(batch.source_keys, batch.target_keys, strict=True))


def test_an_unseen_tuple_backs_off_to_its_known_side(trained, corpus):
    reference = naive.Reference(StoredModel.open(trained("rnntsm.word2")), corpus)
    assert {"the:<unk>", "<unk>:<unk>"} & set(reference.ids["tuple"]) == {"the:<unk>"}
    model = Model(trained("rnntsm.word2"))
    known_source, neither = (model.score(f"{word} cat", "zzz", "0-0") for word in ("the", "qqq"))
    assert known_source["log-probability"] != neither["log-probability"]


def test_scoring_never_imports_pytorch(trained):
    program = (
        "import sys, mosesplug, mosesplug.rescore.rescore, mosesplug.rescore.tune,"
        "mosesplug.moses.shim, mosesplug.moses.wrap, mosesplug.cli;"
        "mosesplug.Model(sys.argv[1]).score('a', 'b', '0-0');"
        "print({'torch', 'kenlm'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, trained()]) == b"set()\n"

"""Factored words, and the models that read a pair backwards or the other way round."""

import re

import pytest
import samples
from conftest import SMALL
from drive import features_of

from mosesplug import Model, MosesplugError
from mosesplug.models.stored import StoredModel

PAIRS = samples.sentences(21, 5)


def factored(corpus, source="x|{}", target="{}|y|z"):
    return [([*map(source.format, f)], [*map(target.format, e)], a) for f, e, a in corpus]


def mirrored(corpus):
    return [
        (f[::-1], e[::-1], [(len(f) - 1 - s, len(e) - 1 - t) for s, t in a]) for f, e, a in corpus
    ]


def swapped(corpus):
    return [(e, f, [(t, s) for s, t in a]) for f, e, a in corpus]


@pytest.fixture
def train(cli, tmp_path):
    def run(name, corpus, *options):
        files = samples.corpus_options(samples.write_corpus(tmp_path, corpus, name))
        cli("train", *files, *SMALL, *options, "--output", tmp_path / name)
        return tmp_path / name

    return run


def api_scores(path, corpus):
    model = Model(path)
    return [list(model.score(" ".join(f), " ".join(e), a).values()) for f, e, a in corpus]


def listed_scores(cli, path, corpus):
    """Each translation stands twice, with another between, as a list has several."""
    source = samples.write_corpus(path.parent, corpus, "listed")[0]
    lines = [
        samples.nbest_line(i, *entry)
        for i, (_, e, a) in enumerate(corpus)
        for entry in ((e, a), (e[:2], [(0, 1)]), (e, a))
    ]
    nbest = samples.write_lines(path.with_name("nbest"), lines)
    done = cli("rescore", "--model", path, "--source", source, "--nbest", nbest)
    rescored = done.out.splitlines()
    assert [line.split("|||")[1] for line in rescored] == [line.split("|||")[1] for line in lines]
    return [pytest.approx(features_of(line)[Model(path).name + "0"]) for line in rescored[2::3]]


@pytest.mark.parametrize(
    ("options", "as_given", "as_read"),
    [
        (["--preset", "context-backward"], list, mirrored),
        (["--preset", "context-inverse"], list, swapped),
        (["--input-factor", 1], factored, list),
        (["--factor-delimiter", "++"], lambda c: factored(c, "{}++|", "{}++x"), list),
    ],
)
def test_a_reading_equals_a_rewritten_corpus(options, as_given, as_read, corpus, train, cli):
    ours, plain = train("ours", as_given(corpus), *options), train("plain", as_read(corpus))
    expected = api_scores(plain, as_read(PAIRS))
    assert api_scores(ours, as_given(PAIRS)) == expected
    assert listed_scores(cli, ours, as_given(PAIRS)) == expected


def test_a_plain_model_reads_the_first_factor_and_a_stray_bar_is_text(trained):
    assert api_scores(trained(), factored(PAIRS, "{}|x")) == api_scores(trained(), PAIRS)
    model = Model(trained())
    assert model.score("the cat", "la|x .") == model.score("the cat", "unheard-of .")


def test_a_missing_factor(corpus, refused, tmp_path):
    files = samples.write_corpus(tmp_path, [*factored(corpus[:2], "x|x|{}"), *factored(corpus)])
    options = [*samples.corpus_options(files), "--input-factor", 2, "--output", tmp_path / "m"]
    assert re.search(r"train.src:3: 'x\|\w+' has no factor 2", refused("train", *options))


def test_a_turned_model_is_kept_out_of_the_search(corpus, train, system, refused):
    model = train("backward", corpus, "--preset", "context-backward")
    assert "needs whole translations" in refused("moses", "configure", system, "--model", model)
    with pytest.raises(MosesplugError, match="factor is a number"):
        type(design := StoredModel.open(model).design)(**vars(design) | {"factors": [0, -1]})


def test_moses_decodes_on_the_chosen_factors(plugged_moses, corpus, train, cli, tmp_path):
    text = factored(corpus, "x|{}", "y|{}")
    model = train("model", text, "--input-factor", 1, "--output-factor", 1)
    system = samples.write_moses_system(tmp_path, text)
    samples.write_bigram_model(tmp_path / "lm.arpa", [e for _, e, _ in corpus])
    system.write_text(
        system.read_text()
        .replace("factor=0 output-factor=0", "factor=0,1 output-factor=0,1")
        .replace("LM0 factor=0", "LM0 factor=1")
        .replace("[input-factors]\n0", "[input-factors]\n0\n1")
    )
    ini, source = tmp_path / "plugged.ini", tmp_path / "model.src"
    cli("moses", "configure", system, "--model", model, "--output", ini)
    assert "input-factor=1 output-factor=1" in ini.read_text()
    done = cli("moses", "check", ini, "--source", source)
    assert "agrees on 10" in done.out
    assert "unknown" not in done.err
    assert "agrees on 10" in cli("moses", "check", ini).out


def test_the_inverse_model_charges_for_an_empty_translation(corpus, train):
    model = Model(train("inverse", corpus, "--preset", "context-inverse"))
    assert model.score("the cat", "")["target"] < -2
    assert not any(model.score("", "la").values())


def test_one_bare_word_leaves_a_line_factored(trained):
    model = Model(trained())
    assert model.score("the|D cat|N .", "la") == model.score("the cat .", "la")

import lzma
from itertools import islice

import pytest
import samples
from drive import features_of

pytest.importorskip("kenlm", reason="kenlm is not installed")


@pytest.fixture
def listed(tmp_path):
    sentences = samples.sentences(14, 20)
    files = samples.write_corpus(tmp_path, sentences, "test")
    lines = [samples.nbest_line(i, e, a) for i, (_, e, a) in enumerate(sentences)]
    return files, ["--source", files[0], "--nbest", samples.write_lines(tmp_path / "nbest", lines)]


def values(run, label):
    return [features_of(line)[label][0] for line in run.out.splitlines()]


def test_words(listed, corpus, cli, tmp_path):
    files, options = listed
    score = samples.write_bigram_model(tmp_path / "lm", [target for _, target, _ in corpus])
    expected = [score(line.split()) for line in files[1].read_text().splitlines()]
    run = cli("rescore", "--lm", tmp_path / "lm", *options)
    assert values(run, "Ngram0") == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize(
    ("kind", "label"), [("phrasal", "Phrasal"), ("word1", "WordI"), ("word2", "WordII")]
)
def test_tuples(kind, label, listed, corpus_files, cli, refused, tmp_path):
    def tuples(files):
        printed = cli("tuples", *samples.corpus_options(files), "--kind", kind).out
        return [line.split() for line in printed.splitlines()]

    files, options = listed
    score = samples.write_bigram_model(tmp_path / "lm", tuples(corpus_files))
    run = cli("rescore", "--lm", f"{kind}:{tmp_path}/lm", *options)
    assert values(run, f"Ngram{label}0") == pytest.approx(
        list(map(score, tuples(files))), abs=0.001
    )
    assert "say which kind" in refused("rescore", "--lm", tmp_path / "lm", *options)


def test_a_model_that_will_not_load(listed, trained, refused):
    files, options = listed
    for path in (files[0], trained()):
        assert "give an ARPA file" in refused("rescore", "--lm", path, *options)


@pytest.mark.parametrize("pair", ["en-de", "ja-en"])
def test_values_are_those_of_moses(pair, shared, cli, tmp_path):
    system = shared / "benchmarks" / pair
    with lzma.open(system / "dev.nbest.xz") as stream:
        (tmp_path / "nbest").write_bytes(b"".join(islice(stream, 5000)))
    run = cli("rescore", "--lm", system / "lm.arpa.gz", "--nbest", tmp_path / "nbest")
    assert values(run, "Ngram0") == pytest.approx(values(run, "LM0"), abs=0.001)

"""Every way to score with a reordering model gives the same values."""

import io
import random
from collections import Counter

import naive_reordering as naive
import numpy as np
import pytest
import samples
import torch
from conftest import MSLR
from drive import features_of, host_rows, moses_output, script_line

from mosesplug import Model, MosesplugError, ReorderingModel
from mosesplug.formats.corpus import Corpus
from mosesplug.formats.extract import open_extract
from mosesplug.formats.reordering_type import ReorderingType
from mosesplug.formats.sentences import parse_words
from mosesplug.formats.weight_file import read_weight_file, write_weight_file
from mosesplug.models.opening import read_stored
from mosesplug.train.reordering import job
from mosesplug.train.reordering.kong import KongNetwork
from mosesplug.train.reordering.networks import EdgeNetwork, SentenceNetwork
from mosesplug.train.reordering.rules import RuleExamples, RuleSample
from mosesplug.train.reordering.sentences import Derivations
from mosesplug.train.spool import Spool

PRESETS = ("edges", "kong2017", "sentence")
CPU = torch.device("cpu")
_draw = random.Random(1)
_LONG = [word for f, _, _ in samples.sentences(4, 20) for word in f]
_SCRAMBLED = [(s, [_LONG[s]], [_LONG[s]], []) for s in _draw.sample(range(len(_LONG)), len(_LONG))]
DERIVATIONS = [(s[0], samples.segmentation(s, _draw)) for s in samples.sentences(3, 25)]
DERIVATIONS += [(_LONG, _SCRAMBLED), (_LONG, [(0, _LONG, _LONG, [])])]


def close(expected):
    return pytest.approx(np.array(expected), abs=0.001, rel=1e-5)


def stored(path):
    return read_stored(read_weight_file(path))


def texts(source, phrases):
    target = [word for _, _, e, _ in phrases for word in e]
    return " ".join(source), " ".join(target), samples.segment_text(phrases)


def api_scores(path):
    model = ReorderingModel(path)
    return [list(model.score(*texts(*derivation)).values()) for derivation in DERIVATIONS]


def restored(network, model):
    network.load_state_dict({name: torch.tensor(a) for name, a in model.parameters.items()})
    return network.eval().requires_grad_(False)


def sample_of(path):
    with open_extract(path, ReorderingType.parse(MSLR), 1) as rules:
        return RuleSample.draw(rules, 1)


@pytest.mark.parametrize("preset", ["edges", "kong2017"])
def test_classifier_kernel_and_trainer_equal_the_reference(preset, orderer, extract):
    model, sample = stored(orderer(preset)), sample_of(extract)
    rules = naive.count_rules(extract.read_text().splitlines(), MSLR)
    pairs = sorted({pair for pair, _, _ in rules})[:300]
    sides = [[pair.split(" ||| ")[side] for pair in pairs] for side in (0, 1)]
    reference = naive.Reference(model)
    opinions = np.array(
        [reference.joint(f.split(), e.split()) for f, e in zip(*sides, strict=True)]
    )
    counts = np.array([[rules[pair, a, b] for a in range(4) for b in range(4)] for pair in pairs])
    totals = counts.sum(axis=1, keepdims=True)

    expected = 8 * opinions + counts * (totals > 1) * (preset == "edges")
    words = (parse_words([text.encode() for text in side]) for side in sides)
    joint = ReorderingModel(orderer(preset)).classify(*words)
    assert joint == close(expected / expected.sum(axis=1, keepdims=True))

    sizes = {side: len(known) for side, known in model.words.items()}
    network = (
        KongNetwork(sizes, 16)
        if preset == "kong2017"
        else EdgeNetwork(sizes, *job.SHAPES[preset], 16, 0)
    )
    batch = RuleExamples.of(sample, None, 0).batch(np.arange(len(pairs)), CPU)
    assert restored(network, model)(batch).numpy()[:, 0] == close(
        (counts / totals * np.log(opinions)).sum(axis=1)
    )


def test_sentence_kernel_and_trainer_equal_the_reference(orderer, tmp_path):
    model = stored(orderer("sentence"))
    reference = naive.Reference(model)
    assert api_scores(orderer("sentence")) == close(
        [reference.sentence_values(*d) for d in DERIVATIONS]
    )

    corpus = [*samples.sentences(5, 40), (["no", "links"], ["here"], [])]
    source, target, links = samples.write_corpus(tmp_path, corpus)
    text = Derivations.of(
        Spool.fill(Corpus(target, source, links), tmp_path / "s"), model.words, True
    )
    drawn, expected = text.draw(np.arange(len(corpus))), 0
    for number, (f, e, _) in enumerate(corpus):
        phrases = [(a, f[a:b], e[c:d], []) for n, a, b, c, d in drawn if n == number]
        assert sorted(s for a, part, _, _ in phrases for s in range(a, a + len(part))) == list(
            range(len(f))
        )
        assert all(part for _, _, part, _ in phrases)
        expected += reference.sentence_values(f, phrases).reshape(2, 2).sum(axis=1)
    network = SentenceNetwork(
        {s: len(w) for s, w in model.words.items()}, *job.SHAPES["sentence"], 0
    )
    scores = restored(network, model)(text.batch(np.arange(len(corpus)), CPU))
    assert scores.sum(0).numpy() == close(expected)


def test_drawn_phrases_respect_clean_links(orderer, tmp_path):
    sentence = (list("abcdef"), list("ACDBXF"), [(0, 0), (2, 1), (3, 2), (1, 3), (5, 5)])
    source, target, links = samples.write_corpus(tmp_path, 300 * [sentence])
    spool = Spool.fill(Corpus(target, source, links), tmp_path / "spool")
    drawn = Derivations.of(spool, stored(orderer("sentence")).words, True).draw(np.arange(300))
    spans = {(range(a, b), range(c, d)) for _, a, b, c, d in drawn}
    assert len(spans) > 20
    assert all(samples.consistent(sentence[2], *pair) for pair in spans)


def test_merging_follows_table_1(tmp_path):
    draw, names = random.Random(3), naive.COLUMNS["mslr"]
    rules = Counter(
        (
            *(tuple(draw.choices("ab", k=draw.randint(1, 5))) for _ in "fe"),
            *draw.choices((0, 0, 1), k=2),
        )
        for _ in range(400)
    )
    lines = [
        f"{' '.join(f)} ||| {' '.join(e)} ||| | {names[a]} {names[b]} | ||| {n}"
        for (f, e, a, b), n in rules.items()
    ]
    counts = sample_of(samples.write_lines(tmp_path / "extract", lines)).merged(4).counts
    pairs = sorted(
        {rule[:2] for rule in rules}, key=lambda p: " ".join([*p[0], "|||", *p[1], "|||"])
    )
    merged = {
        (*pairs[row], *divmod(label, 4)): counts[row, label] for row, label in np.argwhere(counts)
    }
    assert set(merged) == {
        r for r in rules if not any(naive.merges_into(r, other) for other in rules)
    }
    assert len(merged) < 0.8 * len(rules)
    assert sum(merged.values()) == rules.total()
    for long, count in merged.items():
        assert count <= rules[long] + sum(n for r, n in rules.items() if naive.merges_into(r, long))


@pytest.mark.parametrize("preset", PRESETS)
def test_rescorer_and_c_interface_equal_the_python_api(preset, orderer, cli, host, tmp_path):
    rows, expected = [texts(*d) for d in DERIVATIONS], api_scores(orderer(preset))
    source = samples.write_lines(tmp_path / "source", [f for f, _, _ in rows])
    lines = [f"{i} ||| {e} ||| LM0= -1 ||| -1 ||| {s}" for i, (_, e, s) in enumerate(rows)]
    nbest = samples.write_lines(tmp_path / "nbest", lines)
    rescored = cli("rescore", "--model", orderer(preset), "--source", source, "--nbest", nbest).out
    assert [list(features_of(line).values())[1] for line in rescored.splitlines()] == close(
        expected
    )
    script = "".join(script_line(*derivation) for derivation in DERIVATIONS)
    printed = host_rows(host, script, [orderer(preset)])
    assert np.array([row[: len(expected[0])] for row in printed], float) == close(expected)


@pytest.mark.parametrize(
    "type_",
    [
        MSLR,
        "hier-mslr-bidirectional-fe",
        "hier-msd-forward-f",
        "wbe-leftright-backward-fe",
        "phrase-monotonicity-bidirectional-f",
    ],
)
def test_live_values_equal_moses_own_from_the_predicted_table(
    type_, plugged_moses, orderer, system, cli, tmp_path
):
    model, table, ini = orderer("edges", type_), tmp_path / "table", tmp_path / "both.ini"
    pairs = system.with_name("phrase-table")
    cli(
        "reordering",
        "table",
        "--model",
        model,
        "--phrase-table",
        pairs,
        "--output",
        table,
        "--ini",
        system,
    )
    cli("moses", "configure", f"{table}.ini", "--model", model, "--keep-table", "--output", ini)
    known = {line.split(" |||")[0] for line in pairs.read_text().splitlines()}
    sources = [" ".join(w for w in f if w in known) for f, _, _ in samples.sentences(15, 12)]
    wild = ["-n-best-list", "-", 30, "-weight-overwrite", "Distortion0= -0.1"]
    lines = moses_output(plugged_moses, ini, sources, *wild).splitlines()
    theirs, ours = (
        np.array([features_of(line)[k] for line in lines])
        for k in ("LexicalReordering0", "Reordering0")
    )
    assert theirs.any(axis=0).all()
    assert ours == pytest.approx(theirs, abs=0.03)  # the table has three digits


@pytest.mark.parametrize("preset", PRESETS)
def test_configure_replaces_the_table_and_moses_agrees(
    preset, plugged_moses, orderer, trained, extract, system, cli, tmp_path
):
    options = ["--extract", extract, "--type", MSLR, "--keep", 1, "--ini", system]
    cli("reordering", "filter", *options, "--output", tmp_path / "table")
    ini, model = tmp_path / "live.ini", ReorderingModel(orderer(preset))
    cli(
        "moses",
        "configure",
        tmp_path / "table.ini",
        "--model",
        model.path,
        trained(),
        "--output",
        ini,
    )
    assert "LexicalReordering" not in ini.read_text()
    assert f"{model.name}0: Moses agrees on 10" in cli("moses", "check", ini).out

    sources = [" ".join(f) for f, _ in DERIVATIONS[:6]] + ["", "unheard-of the cat never"]
    listing = ["-n-best-list", "-", 20, "-include-segmentation-in-n-best", "-drop-unknown"]
    for line in moses_output(plugged_moses, ini, sources, *listing).splitlines():
        number, target, _, _, segmentation = line.split("|||")
        values = model.score(sources[int(number)], target, segmentation).values()
        assert features_of(line)[model.name + "0"] == close(list(values))


def test_wrapper(moses, orderer, system, cli, tmp_path):
    cli("moses", "wrap", system, "--model", orderer("sentence"), "--output", tmp_path)
    listed = moses_output(
        tmp_path / "decoder", tmp_path / "moses.ini", ["the cat"], "-n-best-list", "-", 1
    )
    assert sum(features_of(listed)["ReorderingSentence0"]) < 0


@pytest.mark.parametrize("preset", ["edges", "sentence"])
def test_training_learns_that_adjectives_follow_nouns(preset, orderer, corpus):
    f, e, _ = next(s for s in corpus if {(0, 0), (2, 1), (1, 2)} <= set(s[2]))
    right, wrong = ReorderingModel(orderer(preset)).score_all(
        " ".join(f[:3]),
        [(" ".join(e[:3]), "0=0 2=1 1=2"), (f"{e[0]} {e[2]} {e[1]}", "0=0 1=1 2=2")],
    )
    assert right.sum() > wrong.sum() + 1


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ("0-0 1-1", "-include-segmentation-in-n-best"),
        ("0=0 1=x", "expected a segmentation"),
        ("0=0 2=1", "does not fit"),
        ("0=0 0=1", "does not fit"),
        ("0=0", "does not fit"),
        ("0=0 1=3", "does not fit"),
        ("", "does not fit"),
    ],
)
def test_bad_segmentations(field, message, orderer, refused, tmp_path):
    source = samples.write_lines(tmp_path / "source", ["the cat"])
    nbest = samples.write_lines(tmp_path / "nbest", [f"0 ||| a b ||| LM0= -1 ||| -1 ||| {field}"])
    error = refused("rescore", "--model", orderer(), "--source", source, "--nbest", nbest)
    assert "nbest:1: " in error
    assert message in error


@pytest.mark.parametrize("preset", PRESETS)
def test_a_file_that_lies_is_refused(preset, orderer, tmp_path):
    file = read_weight_file(orderer(preset))
    for name, array in file.arrays.items():
        if len(array):
            stream = io.BytesIO()
            write_weight_file(stream, file.settings, file.arrays | {name: array[: len(array) // 2]})
            (tmp_path / "model").write_bytes(stream.getvalue())
            with pytest.raises(MosesplugError, match="damaged"):
                ReorderingModel(tmp_path / "model")


def test_the_two_kinds_of_model_are_told_apart(orderer, trained, cli):
    with pytest.raises(MosesplugError, match="is a reordering model"):
        Model(orderer())
    with pytest.raises(MosesplugError, match="is a tuple model"):
        ReorderingModel(trained())
    assert MSLR in cli("inspect", orderer()).out

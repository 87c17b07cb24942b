import random

import numpy as np
import pytest
import sacrebleu
import samples
from hypothesis import given
from hypothesis import strategies as st

from mosesplug.formats.nbest import read_nbest
from mosesplug.formats.sentences import parse_words
from mosesplug.formats.weights import Weights
from mosesplug.kernel import bleu
from mosesplug.rescore.mert import LineSearch
from mosesplug.rescore.pool import TuningSet

texts = st.lists(st.sampled_from("abc"), max_size=9).map(" ".join)


@given(texts, st.lists(texts.filter(bool), min_size=1, max_size=3))
def test_bleu_equals_sacrebleu(hypothesis, references):
    words = (
        parse_words([text.encode() for text in side]) for side in (references, [hypothesis] * 2)
    )
    row = bleu.statistics(*words)[1]
    theirs = sacrebleu.corpus_bleu([hypothesis], [[r] for r in references], tokenize="none")
    assert row.tolist() == [*theirs.counts, *theirs.totals, theirs.ref_len]
    assert 100 * bleu.bleu(row.astype(float)) == pytest.approx(theirs.score)


def write_task(directory, seed, sparse=False, noise=3):
    """Feature Good0 counts errors, noisily. With `sparse`, only features on words can see them."""
    draw, lines, references = random.Random(seed), [], []
    for sentence in range(60):
        reference = [f"w{draw.randrange(30)}" for _ in range(10)]
        references.append(" ".join(reference))
        for _ in range(20):
            words = [w if draw.random() < 0.8 else f"bad{draw.randrange(150)}" for w in reference]
            errors = sorted({w for w in words if w.startswith("bad")})
            values = [draw.randint(-3, 3) for _ in range(noise)]
            field = f"Noise0= {' '.join(map(str, values))} Same0= 7 "
            if sparse:
                field += " ".join(f"Word0_{w}= 1" for w in errors)
            else:
                field += f"Good0= {-100 * len(errors) + draw.gauss(0, 20):.2f}"
            lines.append(samples.nbest_line(sentence, words, [], field, values[0]))
    nbest = samples.write_lines(directory / f"{seed}.nbest", lines)
    return nbest, samples.write_lines(directory / f"{seed}.reference", references)


def test_a_feature_that_seldom_varies_gets_no_wild_weight(tmp_path):
    nbest, reference = write_task(tmp_path, 1)
    lines = nbest.read_text().splitlines()
    rare = [line.replace("Same0= 7", f"Same0= {7 + (i == 25)}") for i, line in enumerate(lines)]
    tuning = TuningSet.read(read_nbest(samples.write_lines(nbest, rare)), [reference])
    # Its plain deviation is 0.03. It counts as if it varied on one line in twenty.
    assert tuning.spreads[3] == pytest.approx(0.05**0.5, rel=0.05)


def test_line_search_equals_trying_every_step(tmp_path):
    nbest, reference = write_task(tmp_path, 1)
    samples.write_lines(nbest, nbest.read_text().splitlines()[:100])
    tuning = TuningSet.read(read_nbest(nbest), [reference])
    search, generator = LineSearch(tuning), np.random.default_rng(0)
    for direction in (*np.eye(5)[[0, 1, 4]], *generator.normal(size=(3, 5))):
        weights = generator.normal(size=5)
        scores, slopes = (tuning.scores(w).reshape(5, 20) for w in (weights, direction))
        with np.errstate(all="ignore"):
            crossings = (scores[:, None] - scores[..., None]) / (
                slopes[..., None] - slopes[:, None]
            )
        steps = np.unique(crossings[np.isfinite(crossings)].round(6))
        between = [steps[0] - 1, *(steps[1:] + steps[:-1]) / 2, steps[-1] + 1]
        value, step = search.best_step(scores.ravel(), slopes.ravel())
        assert value == pytest.approx(max(tuning.bleu(weights + s * direction) for s in between))
        assert value == pytest.approx(tuning.bleu(weights + step * direction))


def test_the_start_is_the_decoders_weights(tmp_path):
    nbest, reference = write_task(tmp_path, 1)
    tuning = TuningSet.read(read_nbest(nbest), [reference])
    assert tuning.moses_weights(tuning.start).values["Noise0"] == pytest.approx([1, 0, 0], abs=1e-4)


@pytest.mark.parametrize(
    ("options", "sparse", "noise"),
    [(["--method", "mert"], False, 3), (["--method", "mira"], False, 50), ([], True, 3)],
)
def test_tuned_weights_help_on_new_sentences(options, sparse, noise, cli, tmp_path):
    (dev, dev_reference), test = (write_task(tmp_path, seed, sparse, noise) for seed in (1, 2))
    weights = tmp_path / "weights"
    report = cli(
        "tune", "--nbest", dev, "--reference", dev_reference, *options, "--output", weights
    )

    def score(nbest, reference, *how):
        best = cli("rescore", "--nbest", nbest, "--best", *how).out.splitlines()
        return sacrebleu.corpus_bleu(
            best, [reference.read_text().splitlines()], tokenize="none"
        ).score

    assert score(*test, "--weights", weights) > score(*test) + 20
    assert f"-> {score(dev, dev_reference, '--weights', weights):.2f}" in report.err
    values = Weights.read(weights).values
    assert values["Same0"] == [0]
    assert sum(abs(w) for ws in values.values() for w in ws) == pytest.approx(1, abs=1e-5)


def test_repeatable_on_any_thread_count_and_with_several_references(cli, tmp_path):
    (nbest, reference), (_, unrelated) = write_task(tmp_path, 1), write_task(tmp_path, 2)
    options = ["tune", "--method", "mert", "--nbest", nbest, "--reference", unrelated, reference]
    one, three = cli(*options, "--threads", 1), cli(*options, "--threads", 3)
    assert one.out == three.out
    assert float(one.out.split("Good0=")[1]) > 0


def test_bad_references(refused, tmp_path):
    nbest, reference = write_task(tmp_path, 1)
    short = samples.write_lines(tmp_path / "short", ["a"])
    assert "nbest:21: id 1 is past the end" in refused(
        "tune", "--nbest", nbest, "--reference", short
    )
    assert "differ in length" in refused("tune", "--nbest", nbest, "--reference", reference, short)

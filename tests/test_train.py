import json
import os
import subprocess
import sys

import numpy as np
import pytest
import samples
import torch
from conftest import SMALL, command

from mosesplug import Model
from mosesplug.models.summary import summarise
from mosesplug.train import loop
from mosesplug.train.elman import _Recurrence


@pytest.fixture
def train(cli, corpus_files, tmp_path):
    def run(name, *options, **how):
        corpus = samples.corpus_options(corpus_files)
        result = cli("train", *corpus, *SMALL, *options, "--output", tmp_path / name, **how)
        return tmp_path / name, result.err

    return run


def perplexity(path):
    return np.prod(summarise(path)["validation_perplexity"])


def test_the_seed_decides_the_bytes(train):
    first, again, other = (train(f"{k}", "--seed", seed)[0] for k, seed in enumerate((1, 1, 2)))
    assert first.read_bytes() == again.read_bytes() != other.read_bytes()


def test_it_learns_the_language(train):
    model = Model(train("model", "--epochs", 12, "--hidden", 64)[0])
    wins = 0
    for f, e, links in (sentences := samples.sentences(11, 50)):
        wrong = [{"la": "lo", "lo": "li", "una": "uno", "uno": "uni"}.get(e[0], "la"), *e[1:]]
        scores = model.score_all(" ".join(f), [(" ".join(e), links), (" ".join(wrong), links)])
        wins += scores[0, 0] > scores[1, 0]
    assert wins > 0.75 * len(sentences)


def test_an_interrupted_run_resumes_to_the_same_bytes(train, monkeypatch, tmp_path):
    whole, _ = train("whole")
    save = loop.Trainer._save

    def save_and_die(trainer, checkpoint):
        if trainer.progress.updates == 75:
            save(trainer, checkpoint)
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
        patch.setattr(loop.Trainer, "_save", save_and_die)
        train("model", fails=True)
    assert {path.name for path in tmp_path.iterdir()} == {"whole", "model.checkpoint"}
    assert "other data or settings" in train("model", "--seed", 5, fails=True)[1]
    resumed, messages = train("model")
    assert "after 75 updates" in messages
    assert resumed.read_bytes() == whole.read_bytes()
    assert not (tmp_path / "model.checkpoint").exists()


def test_two_processes_match_one(train, corpus_files, tmp_path):
    batch = 14  # one to three sentences, so that the second process sometimes has none
    options = ["--dropout", 0, "--epochs", 1, "--batch", batch, "--learning-rate", 0.001]
    alone, _ = train("alone", *options)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    options = [
        *samples.corpus_options(corpus_files),
        *SMALL,
        *options,
        "--output",
        tmp_path / "two",
    ]
    done = subprocess.run([*torchrun, *command("train", *options)[1:]], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert done.stderr.count(b"wrote") == 1
    assert perplexity(tmp_path / "two") == pytest.approx(perplexity(alone), rel=0.002)
    assert summarise(tmp_path / "two")["updates"] == summarise(alone)["updates"]


def test_init_continues(train):
    first, _ = train("first")
    second, _ = train("second", "--init", first)
    assert perplexity(second) < perplexity(first)
    assert (
        "--hidden cannot change" in train("third", "--init", first, "--hidden", 64, fails=True)[1]
    )


def test_init_says_when_it_gained_nothing(train):
    first, messages = train("first", "--epochs", 6)
    assert "unchanged" not in messages
    assert "weights are unchanged" in train("second", "--init", first, "--learning-rate", 5)[1]


def test_time_budget_ends_the_run(train):
    path, messages = train("model", "--epochs", 10**6, "--minutes", 0.01)
    assert summarise(path)["updates"] < 10**5
    assert "left" in messages


def test_stops_early_and_keeps_the_best(train, tmp_path):
    backwards = [(f, e[::-1], links) for f, e, links in samples.sentences(12, 20)]
    validation = samples.write_corpus(tmp_path, backwards)
    path, messages = train(
        "model", "--preset", "rnnlm", "--epochs", 50, "--validation", *validation
    )
    assert "stopped early" in messages
    shown = [
        float(line.split()[-3].rstrip(";")) for line in messages.splitlines() if "epoch" in line
    ]
    assert perplexity(path) <= min(shown) + 0.001 < shown[-1]


def test_rnnlm_needs_only_text_and_reads_a_pipe(corpus_files, tmp_path):
    text = corpus_files[1].read_bytes() + b"\n" + b"word " * 300 + b"\n"
    arguments = command(
        "train", "--preset", "rnnlm", "--target", "-", *SMALL, "--output", tmp_path / "m"
    )
    done = subprocess.run(arguments, input=text, capture_output=True, check=True)
    assert b"skipped 2 of 402 lines" in done.stderr
    assert (
        json.loads(subprocess.check_output(command("inspect", "--json", tmp_path / "m")))["name"]
        == "RNNLM"
    )


@pytest.mark.parametrize("preset", ["context", "frnntsm"])
def test_two_sentences_are_enough(preset, cli, tmp_path):
    files = samples.write_corpus(tmp_path, [(["a"], ["b"], [(0, 0)]), (["c"], ["d"], [(0, 0)])])
    cli(
        "train",
        *samples.corpus_options(files),
        "--preset",
        preset,
        "--hidden",
        32,
        "--threads",
        1,
        "--output",
        tmp_path / "m",
    )
    assert np.isfinite(list(Model(tmp_path / "m").score("a", "b", "0-0").values())).all()


@pytest.mark.parametrize(
    ("which", "change", "message"),
    [
        (1, lambda lines: lines[:-1], "train.src:400: the files differ in length"),
        (2, lambda lines: [*lines[:6], "0-99", *lines[7:]], "train.align:7: link 0-99 is outside"),
        (2, lambda lines: [*lines[:6], "0:1", *lines[7:]], "train.align:7: expected links"),
        (2, lambda lines: [""] * len(lines), "train.align: holds no links"),
    ],
)
def test_bad_corpus(which, change, message, corpus, refused, tmp_path):
    files = samples.write_corpus(tmp_path, corpus)
    samples.write_lines(files[which], change(files[which].read_text().splitlines()))
    assert message in refused("train", *samples.corpus_options(files), "--output", tmp_path / "m")
    assert sorted(os.listdir(tmp_path)) == ["train.align", "train.src", "train.tgt"]  # noqa: PTH208


def test_a_preset_that_needs_links_says_so(corpus_files, refused, tmp_path):
    options = ["--preset", "rnntsm", "--target", corpus_files[1], "--output", tmp_path / "m"]
    assert "needs --source and --alignment" in refused("train", *options)


def test_the_recurrence_has_the_right_gradient():
    torch.manual_seed(0)
    inputs, weight = (
        torch.randn(s, dtype=torch.float64, requires_grad=True) for s in ((4, 2, 3), (3, 3))
    )
    assert torch.autograd.gradcheck(_Recurrence.apply, (inputs, weight))

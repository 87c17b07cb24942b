"""`improve` on the toy system. Most of these skip without Moses."""

import gzip
import re
import signal
import subprocess
import time

import numpy as np
import pytest
import samples
from conftest import command
from drive import features_of, moses_output

from mosesplug.formats.ini import Ini
from mosesplug.formats.weights import Weights
from mosesplug.improve import job
from mosesplug.improve.steps import Steps
from mosesplug.models.design import BEST_SET

DEV, TEST = samples.sentences(31, 60), samples.sentences(32, 40)
SEARCH = "[search-algorithm]\n1\n[early-discarding-threshold]\n0.1\n"
MARKUP = "[report-segmentation-enriched]\ntrue\n"


@pytest.fixture
def arguments(moses, system, corpus_files, tmp_path):
    ini = tmp_path / "moses.ini"
    ini.write_text(f"{system.read_text()}\n{SEARCH}[n-best-list]\n{ini}\n1\n{MARKUP}")
    dev, test = (
        samples.write_corpus(tmp_path, *part)[:2] for part in ((DEV, "dev"), (TEST, "test"))
    )
    inputs = ["--ini", ini, *samples.corpus_options(corpus_files), "--dev", *dev, "--test", *test]
    return ["improve", *inputs, "--threads", 1, "--output", tmp_path / "better"]


def redone(messages):
    steps = re.findall(r"step \d+ of \d+: (.*)", messages)
    return [step for step in steps if "done before" not in step]


def search(path):
    sections = ("search-algorithm", "stack", "early-discarding-threshold")
    return list(map(Ini.read(path).value, sections))


def translate(directory):
    with (directory / "test.src").open() as source:
        done = subprocess.run(
            directory / "better/translate", stdin=source, capture_output=True, check=True, cwd="/"
        )
    return done.stdout.decode().split()


def test_through_the_adapter_and_after_a_kill(plugged_moses, arguments, cli, tmp_path):
    ini = (tmp_path / "moses.ini").read_bytes()
    with subprocess.Popen(command(*arguments), stderr=subprocess.DEVNULL) as process:
        while (
            process.poll() is None and not (tmp_path / "better/context.model.checkpoint").exists()
        ):
            time.sleep(0.05)
        process.send_signal(signal.SIGKILL)
    arguments += ["--epochs", 4, "--rounds", 2]  # which the checkpoint does not fit
    done = cli(*arguments)
    assert "using the adapter" in done.err
    assert redone(done.err)[0] == "training context.model"
    before, after = map(float, re.findall(r"(?:alone|mosesplug) +(\S+)", done.out))
    assert after > before + 3
    assert f"<b>{after:.2f}</b>" in (tmp_path / "better/report.html").read_text()
    assert translate(tmp_path) == (tmp_path / "better/improved.test").read_text().split()
    assert (tmp_path / "moses.ini").read_bytes() == ini
    assert "choosing the search" in redone(done.err)

    source = tmp_path / "test.src"
    source.write_bytes(gzip.compress(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n")))
    assert redone(cli(*arguments).err) == []
    samples.write_corpus(tmp_path, TEST[:5], "test")
    assert [step.split(" with ")[0] for step in redone(cli(*arguments).err)] == [
        "decoding the test set"
    ] * 2


@pytest.mark.parametrize(
    ("pop_limit", "stack", "expected"), [(1, 50, ["0", "50", ""]), (1000, 1, ["1", "30", "0.1"])]
)
def test_the_search_with_fewer_errors_is_kept(
    pop_limit, stack, expected, plugged_moses, arguments, trained, cli, tmp_path
):
    with (tmp_path / "moses.ini").open("a") as ini:
        ini.write(f"[cube-pruning-pop-limit]\n{pop_limit}\n")
    cli(*arguments, "--model", trained(), "--stack", stack)
    assert search(tmp_path / "better/moses.ini") == expected
    assert search(tmp_path / "better/baseline.ini") == ["1", "30", "0.1"]


def test_a_second_pass_rescores_the_first(plugged_moses, arguments, cli, tmp_path):
    arguments += ["--epochs", 2, "--keep-search"]
    better, source = tmp_path / "better", [" ".join(f) for f, _, _ in TEST]
    cli(*arguments)
    one_pass = (better / "moses.ini").read_text()
    trained = [f"training {preset}.model" for preset in BEST_SET[1:]]
    last = ["tuning the second pass", "decoding the test set with the models"]
    assert redone(cli(*arguments, "--best").err) == trained + last
    assert (better / "first-pass.ini").read_text() == one_pass
    assert search(better / "moses.ini") == ["1", "30", "0.1"]

    def listed(decoder, ini):
        switches = ["-cube-pruning-pop-limit", 4, "-cube-pruning-deterministic-search"]
        switches += ["-n-best-list", "-", 100, "distinct"]
        return moses_output(decoder, better / ini, source, *switches).splitlines()

    def translations(lines):
        return {tuple(line.split("|||")[:2]) for line in lines}

    second = listed(better / "wrapper/decoder", "moses.ini")
    assert translations(second) == translations(listed(plugged_moses, "first-pass.ini"))
    assert translations(second) != translations(listed(plugged_moses, "baseline.ini"))
    weights = Weights.read(better / "moses.ini").values
    assert {"Context0", "ContextBackward0", "ContextInverse0"} < set(features_of(second[0]))
    total = sum(np.dot(weights[label], v) for label, v in features_of(second[0]).items())
    unknown_words = (total - float(second[0].split("|||")[3])) / 100  # Moses' hidden penalty
    assert unknown_words == pytest.approx(round(unknown_words), abs=1e-5)


def test_through_the_wrapper_and_with_no_gain(arguments, trained, cli, monkeypatch, tmp_path):
    arguments += ["--route", "wrapper", "--model", trained()]
    monkeypatch.setattr(job, "LEAST_GAIN", -100)
    assert "using `moses wrap`" in cli(*arguments).err
    before, after = (
        (tmp_path / f"better/{name}.test").read_text().split() for name in ("baseline", "improved")
    )
    assert translate(tmp_path) == after != before
    monkeypatch.setattr(job, "LEAST_GAIN", 100)
    assert "no gain: keep the baseline" in cli(*arguments).err
    assert "baseline.ini" in (tmp_path / "better/translate").read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: ["--test", d / "test.src", d / "dev.tgt"], "dev.tgt:41: the files differ"),
        (lambda d: ["--dev", d / "dev.tgt", d / "dev.src"], "give the source first"),
        (lambda d: ["--dev", d / "dev.src"], "then its references"),
        (lambda d: ["--ini", d / "dev.src"], "not a moses.ini"),
        (lambda d: ["--model", d / "dev.src"], "not a weight file"),
        (lambda d: ["--model", d / "dev.src", "--best"], "leave out one"),
        (lambda d: ["--output", d], "lies in the output directory"),
        (lambda d: ["--output", d / "a b"], "cannot hold a path with white space"),
        (lambda d: ["--output", d / "theirs"], "holds other files"),
    ],
)
def test_inputs_are_checked_before_any_step(change, message, arguments, cli, tmp_path):
    (tmp_path / "theirs/moses.ini").mkdir(parents=True)
    messages = cli(*arguments, *change(tmp_path), fails=True).err
    assert message in messages
    assert not redone(messages)


def test_a_step_keeps_its_checkpoint_while_the_inputs_stay(tmp_path):
    checkpoint, found = tmp_path / "checkpoint", []

    def interrupted():
        found.append(checkpoint.exists())
        checkpoint.touch()
        raise KeyboardInterrupt

    for given in "aab":
        with pytest.raises(KeyboardInterrupt):
            Steps(tmp_path, 1).run("", [given], [tmp_path / "output"], interrupted, checkpoint)
    assert found == [False, True, False]

"""`improve` on the toy system. Most of these skip without Moses."""

import gzip
import re
import signal
import subprocess
import time

import pytest
import samples
from conftest import command

from mosesplug.improve import job
from mosesplug.improve.steps import Steps

DEV, TEST = samples.sentences(31, 60), samples.sentences(32, 40)
MARKUP = "[report-segmentation-enriched]\ntrue\n"


@pytest.fixture
def arguments(moses, system, corpus_files, tmp_path):
    ini = tmp_path / "moses.ini"
    ini.write_text(
        f"{system.read_text()}\n[search-algorithm]\n1\n[n-best-list]\n{ini}\n1\n{MARKUP}"
    )
    dev, test = (
        samples.write_corpus(tmp_path, *part)[:2] for part in ((DEV, "dev"), (TEST, "test"))
    )
    inputs = ["--ini", ini, *samples.corpus_options(corpus_files), "--dev", *dev, "--test", *test]
    return ["improve", *inputs, "--threads", 1, "--output", tmp_path / "better"]


def redone(messages):
    steps = re.findall(r"step \d+ of \d+: (.*)", messages)
    return [step for step in steps if "done before" not in step]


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
    assert redone(done.err)[0] == "training the model"
    before, after = map(float, re.findall(r"(?:alone|mosesplug) +(\S+)", done.out))
    assert after > before + 3
    assert f"<b>{after:.2f}</b>" in (tmp_path / "better/report.html").read_text()
    assert translate(tmp_path) == (tmp_path / "better/improved.test").read_text().split()
    assert (tmp_path / "moses.ini").read_bytes() == ini

    source = tmp_path / "test.src"
    source.write_bytes(gzip.compress(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n")))
    assert redone(cli(*arguments).err) == []
    samples.write_corpus(tmp_path, TEST[:5], "test")
    assert [step.split(" with ")[0] for step in redone(cli(*arguments).err)] == [
        "decoding the test set"
    ] * 2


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

"""The wrapper's side of the protocol, around a stand-in for Moses."""

import subprocess

import pytest
import samples

LINE = "{} ||| la  ||| LM0= -1 ||| -1 ||| 0-0"


@pytest.fixture
def decoder(system, trained, cli, tmp_path):
    def run(script, *switches):
        moses = tmp_path / "it's a $moses"
        record = f'printf "%s\\n" "$@" > {tmp_path}/arguments; cp "$2" {tmp_path}/seen.ini'
        samples.write_lines(moses, ["#!/bin/sh", record, script]).chmod(0o755)
        cli(
            "moses",
            "wrap",
            system,
            "--model",
            trained(),
            "--moses",
            moses,
            "--output",
            tmp_path / "w",
        )
        arguments = [tmp_path / "w/decoder", *map(str, switches)]
        return subprocess.run(
            arguments, input="the\r\na", capture_output=True, text=True, check=False
        )

    return run


def test_moses_sees_nothing_of_ours(decoder, system, tmp_path):
    overwrite = "Context0= 1 -2 3 4 LM0= -0.5"
    done = decoder(
        "echo 'LM0= -0.5'", "--threads", 2, "-show-weights", "-weight-overwrite", overwrite
    )
    assert done.stdout == "LM0= -0.5\nContext0= 1 -2 3 4\n"
    passed = (tmp_path / "arguments").read_text().splitlines()[2:]
    assert passed == ["-threads", "2", "-show-weights", "-weight-overwrite", "LM0= -0.5"]
    assert (tmp_path / "seen.ini").read_text().split() == system.read_text().split()


def test_a_failed_search_leaves_a_blank_line(decoder):
    assert decoder(f"echo '{LINE.format(1)}'").stdout == "\nla\n"


@pytest.mark.parametrize(
    ("script", "status"),
    [("exit 3", 3), (f"echo '{LINE.format(0)}'; exit 4", 4), ("printf '0 |||'; kill -9 $$", 137)],
)
def test_failures_come_through(script, status, decoder, tmp_path):
    done = decoder(f"echo broken >&2; {script}", "-n-best-list", tmp_path / "nbest", 10)
    assert (done.returncode, done.stdout) == (status, "")
    assert done.stderr.startswith("broken\nmosesplug: error:")
    assert not (tmp_path / "nbest").exists()


@pytest.mark.parametrize(
    ("switches", "message"),
    [
        (["-inputtype", 2], "lattices"),
        (["-output-factors", 1], "output-factor=0 is not among the [output-factors]"),
        (["-mbr"], "cannot honour -minimum-bayes-risk"),
        (["-weight-overwrite", "Context0= 1"], "Context0 has 1 weights"),
    ],
)
def test_refusals(switches, message, decoder):
    done = decoder("true", *switches)
    assert done.returncode == 1
    assert message in done.stderr


def test_check_explains_a_decoder_without_the_adapter(system, trained, cli, refused, tmp_path):
    ini = tmp_path / "moses.ini"
    cli("moses", "configure", system, "--model", trained(), "--output", ini)
    complaint = "echo 'Feature name MosesPlug is not registered.' >&2; exit 1"
    for name, message in (("moses", "has no adapter"), ("moses2", "moses2 is not supported; use")):
        samples.write_lines(tmp_path / name, ["#!/bin/sh", complaint]).chmod(0o755)
        assert message in refused("moses", "check", ini, "--moses", tmp_path / name)


def test_wrap_keeps_its_inputs(system, trained, refused, tmp_path):
    kept = samples.write_lines(tmp_path / "moses.ini", ["LM0= 1"])
    options = ["--model", trained(), "--moses", "true", "--search-weights", kept]
    assert "also an input" in refused("moses", "wrap", system, *options, "--output", tmp_path)


@pytest.mark.parametrize(
    ("label", "has_weights", "message"),
    [("Context0", False, "needs --search-weights"), ("Context1", True, "no such model")],
)
def test_inside_is_checked(label, has_weights, message, system, trained, refused, tmp_path):
    options = ["--moses", "true", "--inside", label, *["--search-weights", system] * has_weights]
    arguments = [system, "--model", trained(), *options, "--output", tmp_path / "w"]
    assert message in refused("moses", "wrap", *arguments)
    assert not (tmp_path / "w").exists()

"""Kills, full disks and strange machines."""

import os
import resource
import signal
import subprocess
import sys
import time

import pytest
import samples
from conftest import MSLR, SMALL, command

LINE = "0 ||| la ||| LM0= -1 ||| -1\n"


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_signal_during_a_write_keeps_the_older_file(number, tmp_path):
    output = samples.write_lines(tmp_path / "output", ["older"])
    with subprocess.Popen(
        command("rescore", "--nbest", "-", "--output", output),
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write("".join(f"{i // 99}{LINE[1:]}" for i in range(50_000)).encode())
        process.stdin.flush()
        while process.poll() is None and not any(p.stat().st_size for p in tmp_path.glob(".*part")):
            time.sleep(0.01)
        process.send_signal(number)
        process.stdin.close()  # Python may be about to block in a read, and would not notice
        assert process.wait() in (-number, 128 + number)
        assert b"Traceback" not in process.stderr.read()
    assert output.read_text() == "older\n"
    assert number == signal.SIGKILL or list(tmp_path.iterdir()) == [output]


@pytest.mark.parametrize("name", ["tuples", "train", "table", "configure"])
def test_a_full_disk_keeps_the_older_file(
    name, corpus_files, orderer, trained, system, cli, tmp_path
):
    corpus, table = samples.corpus_options(corpus_files), system.with_name("phrase-table")
    arguments, room = {
        "tuples": (["tuples", *corpus], 1000),
        "train": (["train", *corpus, *SMALL], 100_000),  # enough for its copy of the corpus
        "table": (
            ["reordering", "table", "--model", orderer("edges", MSLR), "--phrase-table", table],
            1000,
        ),
        "configure": (["moses", "configure", system, "--model", trained()], 100),
    }[name]
    output = samples.write_lines(tmp_path / "output", ["older"])
    done = subprocess.run(
        command(*arguments, "--output", output),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # or Python leaves cut-off .pyc files
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 1
    assert f"error: {output}" in done.stderr
    assert (output.read_text(), list(tmp_path.iterdir())) == ("older\n", [output])


def test_a_user_with_no_home_writes_nothing(tmp_path):
    program = (
        "import pwd; pwd.getpwuid = {}.__getitem__\n"
        "from mosesplug.formats.sentences import parse_words\n"
        "print(parse_words([b'a b']).offsets)"
    )
    bare = {"PATH": os.defpath}
    done = subprocess.run(
        [sys.executable, "-c", program], env=bare, cwd=tmp_path, capture_output=True, check=True
    )
    assert (done.stdout, list(tmp_path.iterdir())) == (b"[0 2]\n", [])


def test_paths_with_spaces_and_shell_characters(trained, cli, tmp_path):
    odd = tmp_path / "a $(b) `c` 'd' \"e\" ;*é"
    odd.mkdir()
    (odd / "model").symlink_to(trained("rnnlm"))
    options = ["--nbest", samples.write_lines(odd / "-list", [LINE]), "--output", odd / "out"]
    cli("rescore", "--model", odd / "model", *options)
    assert "RNNLM0= " in (odd / "out").read_text()


@pytest.mark.parametrize(
    "line",
    [
        "0 ||| " + "la " * 300_000 + "||| LM0= 1 ||| 1 ||| 0-0\n",
        "0 ||| " + "la " * 20_000_000,
        LINE * 1_000_001,
    ],
    ids=["sentence", "line", "list"],
)
def test_past_a_limit_is_refused_in_little_memory(line, trained, tmp_path):
    (tmp_path / "nbest").write_text(line)
    inputs = [
        "--source",
        samples.write_lines(tmp_path / "source", ["the"]),
        "--nbest",
        tmp_path / "nbest",
    ]
    done = subprocess.run(
        command("rescore", "--model", trained(), *inputs, "--threads", 1),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 1
    assert "past the limit" in done.stderr or "may have 1,000,000 lines" in done.stderr

import os
import random
import runpy
import shlex
import signal
import subprocess
import sys
import sysconfig

import numpy as np
import pytest
import samples
from conftest import ROOT
from drive import host_rows, run_host, script_line

from mosesplug.moses.libraries import SOURCES, libraries

ONE = [(0, 0)]


def test_threads_agree_and_need_no_activated_environment(host, trained):
    draw = random.Random(2)
    sentences = samples.sentences(9, 60)
    script = "".join(script_line(s[0], samples.segmentation(s, draw)) for s in sentences)
    bare = {name: os.environ[name] for name in ("HOME", "NUMBA_CACHE_DIR") if name in os.environ}
    rows = host_rows(host, script, [trained()], threads=8, env=bare)
    assert rows == 8 * rows[: len(sentences)]
    assert len(set(map(tuple, rows))) == len(sentences)


@pytest.mark.parametrize("name", ["context", "frnntsm.word2"])
def test_states_are_equal_on_the_last_tuples_and_estimates_rank(name, host, trained, corpus):
    f, e, _ = next(s for s in corpus if s[0][0] == "the" and s[1][0] == "la")
    right, wrong = e[0], "."

    def line(*targets):
        phrases = [(k, [f[0]], [word], ONE) for k, word in enumerate(targets)]
        return script_line([f[0]] * len(targets), phrases)

    script = [
        line(right, right, right, right),
        line(wrong, right, right, right),  # differs before the last two tuples
        line(right, wrong, right, right),
    ]
    rows = host_rows(host, "".join(script), [trained(name)])
    assert rows[0][-1] == rows[1][-1] != rows[2][-1]
    estimates = np.array([row[len(row) // 2] for row in rows], float)
    assert 0 > estimates[0] > estimates[1] == pytest.approx(estimates[2])


@pytest.mark.parametrize(
    ("script", "model", "env", "message"),
    [
        (script_line(["a"], [(0, ["a"], ["b"], [(0, 1)])]), None, {}, "link lies outside"),
        (script_line(["a"], [(1, ["a"], ["b"], ONE)]), None, {}, "outside the current sentence"),
        ("", __file__, {}, "not a weight file"),
        ("", "/no/such/model", {}, "/no/such/model: No such file"),
        (
            "",
            None,
            {"INTERFACE": "99"},
            "interface version 1, but this program was built for version 99",
        ),
    ],
)
def test_failures_give_one_message_and_no_score(script, model, env, message, host, trained):
    done = run_host(host, script, [model or trained()], env=os.environ | env)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("python", "message"), [("/no/such/python", "cannot run"), ("/bin/true", "has no mosesplug")]
)
def test_wrong_python(python, message, host, trained):
    done = run_host([*host[:2], python], "", [trained()])
    assert done.returncode == 1
    assert message in done.stderr


def test_ctrl_c_still_stops_the_host(host):
    with subprocess.Popen(
        host,
        env=os.environ | {"WAIT": "1"},
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT


def test_a_sentence_past_the_limit_is_skipped_and_counted(host, trained, orderer):
    def line(words):
        return script_line(["the"] * words, [(k, ["the"], ["la"], ONE) for k in range(words)])

    for model in (trained(), orderer()):
        done = run_host(host, line(2) + line(1001) + line(2) + line(1000) + line(5000), [model])
        rows = [line.split() for line in done.stdout.splitlines()]
        assert [any(map(float, row)) for row in rows] == [True, False, True, True, False]
        assert rows[0] == rows[2]
        assert "skips a sentence that has over 1,000 words (2 so far)" in done.stderr


def test_the_glue_is_clean_under_the_sanitizers(trained, orderer, host, tmp_path):
    """The loader asks a "Python" for the libraries. This one names the sanitized embedding."""
    runpy.run_path(SOURCES / "build_embedding.py")["write_source"](tmp_path / "embedding.c")
    flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-g", f"-I{SOURCES}"]
    library = ["-shared", "-fPIC", f"-I{sysconfig.get_path('include')}"]
    for source, more in (
        (tmp_path / "embedding.c", library),
        (SOURCES / "loader.c", library),
        (ROOT / "tests/host.c", []),
    ):
        subprocess.run(["cc", *flags, *more, source, "-o", tmp_path / source.stem], check=True)
    answer = shlex.join(map(str, ["-", libraries().libpython, tmp_path / "embedding"]))
    python = samples.write_lines(tmp_path / "python", ["#!/bin/sh", f"printf '%s\\n' {answer}"])
    python.chmod(0o755)
    environment = os.environ | {
        "PYTHONHOME": sys.base_prefix,
        "PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path]),
        "ASAN_OPTIONS": "detect_leaks=0",  # Python keeps its memory to the end
    }
    draw = random.Random(3)
    script = "".join(
        script_line(s[0], samples.segmentation(s, draw)) for s in samples.sentences(9, 20)
    )
    script += script_line(["the"] * 1001, [(0, ["the"], ["la"], ONE)])
    models, sanitized = [trained(), orderer()], [tmp_path / "host", tmp_path / "loader", python]
    rows = host_rows(sanitized, script, models, threads=3, env=environment)
    assert rows == host_rows(host, script, models, threads=3)
    failed = run_host(sanitized, "", [__file__], env=environment)
    assert "not a weight file" in failed.stderr

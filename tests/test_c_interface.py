import os
import random
import signal
import subprocess

import numpy as np
import pytest
import samples
from drive import host_rows, run_host, script_line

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

import os
import subprocess
import sys

PROGRAM = """
import logging
from mosesplug.formats.sentences import parse_words
logging.basicConfig(level=logging.INFO)
print(parse_words([b"a b", b"c"]).keys.tolist())
"""


def start(cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", PROGRAM], env=environment, text=True, **pipes)


def outcome(process):
    out, err = process.communicate()
    assert process.returncode == 0, err
    return out, "compiling kernels" in err


def test_a_cache_in_any_state_gives_the_same_values(tmp_path):
    (expected, first), (other, second) = map(outcome, [start(tmp_path), start(tmp_path)])
    assert other == expected
    assert first or second
    assert outcome(start(tmp_path)) == (expected, False)

    (file,) = tmp_path.glob("mosesplug/*/*")
    data = file.read_bytes()
    for damaged in (data[:-9], data[:999] + bytes([data[999] ^ 4]) + data[1000:]):
        file.write_bytes(damaged)
        assert outcome(start(tmp_path)) == (expected, True)
    assert outcome(start(tmp_path)) == (expected, False)
    assert outcome(start(file)) == (expected, True)  # no directory can be made there

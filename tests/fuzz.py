"""Damages our own inputs at random. Anything but a result or one of our messages is a fault.

    NUMBA_BOUNDSCHECK=1 python tests/fuzz.py [ROUNDS] [SEED]

A fault leaves its input in the directory that is printed first.
"""

import copy
import io
import logging
import random
import sys
import tempfile
from pathlib import Path

from mosesplug import MosesplugError
from mosesplug.cli import build_parser
from mosesplug.formats.weight_file import read_weight_file, write_weight_file

RELEASED = Path(__file__).parent / "released"
TEXTS = {
    "source": "the red cat\na dog\n",
    "target": "la x y\nuno z\n",
    "links": "0-0 1-2 2-1\n0-0 1-1\n",
    "nbest": "0 ||| la x y ||| A= 1 S_x= 2 ||| 1 ||| 0=0 1-2=1-2 ||| 0-0 1-2\n"
    "0 ||| la |0-2| ||| A= 2 ||| -1e1 ||| 0-2=0 ||| 0-0\n"
    "1 ||| uno|D z|N ||| A= 0 ||| 0 ||| 1=0 0=1 ||| 0-1\n",
    "ini": "[feature]\nKENLM name=A # b\nWordPenalty tuneable=false\n[weight]\nA= 0.5\nS_x= 1\n",
    "extract": "a b ||| x ||| mono swap | dleft dright | ||| 0.5\n"
    "a ||| y z ||| swap mono | mono mono |\n",
}
COMMANDS = [
    "tuples --source source --target target --alignment links --kind word1",
    "tuples --source source --target target --alignment links --kind phrasal",
    "rescore --model model --source source --nbest nbest",
    "rescore --nbest nbest --source source --weights ini --base-weights ini --best",
    "explain --model model --source source --nbest nbest --sentence 0",
    "tune --nbest nbest --reference target",
    "inspect model",
    "moses configure ini --model model",
    "reordering filter --extract extract --type phrase-mslr-bidirectional-fe --keep 0.5",
]
PIECES = [
    *b"\n \t|||  | = - # [ ] _ : , 0 -1 nan 1e999 \xff \r \0".split(b" "),
    b" ",
    b"9" * 30,
    b"4294967296",
]
VALUES = [None, -1, 0, 16, 2**62, 0.5, True, "", "word1", "rnnlm", "edges", [], [0], [1, 1], {}]


def damaged_text(data, draw):
    for _ in range(draw.randint(1, 3)):
        start = draw.randrange(len(data) + 1)
        piece = draw.choice([*PIECES, data[draw.randrange(len(data) + 1) :][:20]])
        data = data[:start] + piece + data[start + draw.choice((0, 0, 1, 5)) :]
    return data


def damaged_model(file, draw):
    """With a right checksum, so that the checks behind it are reached."""
    settings, arrays = copy.deepcopy(file.settings), dict(file.arrays)
    if draw.random() < 0.5:
        place = settings
        while isinstance(place[key := draw.choice(list(place))], dict) and draw.random() < 0.9:
            place = place[key]
        place[key] = draw.choice(VALUES)
    else:
        array = arrays.pop(name := draw.choice(list(arrays)))
        forms = [array[1:], array[:0], array.T, array[::-1], array[None], array * 0, array + 99]
        arrays[draw.choice([name] * 9 + ["other"])] = draw.choice([*forms, array.view("u1")])
    write_weight_file(stream := io.BytesIO(), settings, arrays)
    return stream.getvalue()


def fuzz(directory, rounds, seed):
    """Returns how many inputs were refused."""
    draw, parser, refusals = random.Random(seed), build_parser(), 0
    models = [(read_weight_file(path), path.read_bytes()) for path in sorted(RELEASED.iterdir())]
    for _ in range(rounds):
        words, (file, whole) = draw.choice(COMMANDS).split(), draw.choice(models)
        contents = {name: text.encode() for name, text in TEXTS.items()} | {"model": whole}
        name = draw.choice([word for word in words if word in contents])
        is_model = name == "model"
        contents[name] = (
            damaged_model(file, draw) if is_model else damaged_text(contents[name], draw)
        )
        paths = {name: directory / name for name in contents}
        paths["model"] = directory / ("model" if is_model else Path(file.path).name)
        for name, data in contents.items():
            paths[name].unlink(missing_ok=True)
            paths[name].write_bytes(data)
        arguments = parser.parse_args(
            [*(str(paths.get(w, w)) for w in words), "--output", "/dev/null"]
        )
        try:
            arguments.run(arguments)
        except MosesplugError:
            refusals += 1
    return refusals


if __name__ == "__main__":
    logging.disable()
    rounds, seed = map(int, [*sys.argv[1:], *("5000", "1")[len(sys.argv) - 1 :]])
    print(directory := Path(tempfile.mkdtemp(prefix="mosesplug-fuzz-")))
    print(f"no fault in {rounds} rounds; {fuzz(directory, rounds, seed)} inputs were refused")

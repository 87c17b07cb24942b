"""Every text input of every command, in the forms that people save and type."""

import codecs
import gzip
import lzma
import os
import re
import threading

import pytest
import samples
from conftest import MSLR

FORMS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "mark": lambda data: codecs.BOM_UTF8 + data,
    "no last newline": lambda data: data.rstrip(b"\n"),
    "spaces": lambda data: data.replace(b" ", b"  ").replace(b"\n", b" \n"),
    "tabs": lambda data: data.replace(b" ", b"\t"),
    "gzip": gzip.compress,
    "xz": lzma.compress,
    "pipe": None,
}
CORPUS = "--source {source} --target {target} --alignment {links}"
COMMANDS = [
    f"tuples {CORPUS}",
    f"train {CORPUS} --hidden 32 --classes 4 --epochs 1 --threads 1",
    "rescore --model {model} --source {source} --nbest {nbest} --weights {weights}",
    "explain --model {model} --source {source} --nbest {nbest} --weights {weights} --sentence 0",
    "tune --nbest {nbest} --reference {target}",
    "evaluate --reference {target} {source} {links}",
    f"reordering filter --extract {{extract}} --type {MSLR} --keep 0.5",
    f"reordering train --extract {{extract}} --type {MSLR} --epochs 1 --threads 1",
    f"reordering train {CORPUS} --type {MSLR} --epochs 1 --threads 1",
    "reordering table --model {edges} --phrase-table {table}",
    "moses configure {ini} --model {model}",
]


@pytest.fixture
def texts(system, tmp_path):
    pairs = samples.sentences(41, 20)
    lines = [
        samples.nbest_line(i, [*e[:-1], word], a, f"LM0= {-k}", -k)
        for i, (_, e, a) in enumerate(pairs)
        for k, word in enumerate(("x", e[-1]))
    ]
    paths = {
        **dict(
            zip(("source", "target", "links"), samples.write_corpus(tmp_path, pairs), strict=True)
        ),
        "nbest": samples.write_lines(tmp_path / "nbest", lines),
        "weights": samples.write_lines(tmp_path / "w", ["[weight]", "LM0= 1", "Context0= 1 1 1 1"]),
        "extract": samples.write_extract(tmp_path / "extract", pairs),
        "table": samples.write_phrase_table(tmp_path / "table", pairs),
        "ini": system,
    }
    return {name: path.read_bytes() for name, path in paths.items()}


@pytest.mark.parametrize("template", COMMANDS, ids=lambda text: text.split(" {")[0])
def test_every_form_gives_the_clean_result(template, texts, trained, orderer, cli, tmp_path):
    def result(form):
        paths = {"model": trained(), "edges": orderer()}
        for name in texts.keys() & re.findall(r"{(\w+)}", template):
            path = paths[name] = tmp_path / f"saved.{name}"
            path.unlink(missing_ok=True)
            if form:
                path.write_bytes(form(texts[name]))
            else:
                os.mkfifo(path)
                threading.Thread(target=path.write_bytes, args=[texts[name]], daemon=True).start()
        cli(*(word.format_map(paths) for word in template.split()), "--output", tmp_path / "out")
        return (tmp_path / "out").read_bytes().split()

    clean = result(bytes)
    assert [name for name, form in FORMS.items() if result(form) != clean] == []

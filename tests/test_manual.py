"""The manual's commands run as they stand."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import samples
from conftest import ROOT

from mosesplug.cli import build_parser

NOT_RUN = ("./run", "pip install", "./bjam")  # they install or build


def blocks(page, heading=""):
    text = (ROOT / page).read_text().partition(f"## {heading}")[2].partition("\n## ")[0]
    found = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    return "".join(block for block in found if not any(word in block for word in NOT_RUN))


def run(script, directory, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path} | variables
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=directory,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout


def test_the_tutorial_without_moses(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    printed = run(blocks("docs/tutorial.md", "By hand"), tmp_path)
    before, after = map(float, re.findall(r"^(?:before|after) +(\S+)", printed, re.MULTILINE))
    assert after > before + 10
    assert "Why 1 leads 2" in printed


def test_the_pages_that_need_moses(plugged_moses, tmp_path):
    corpus = samples.sentences(51, 60)
    ini = samples.write_moses_system(tmp_path, corpus)
    ini.write_text(ini.read_text() + "[search-algorithm]\n1\n")
    parts = {"train": corpus, "dev": samples.sentences(52, 8), "test": samples.sentences(53, 8)}
    for stem, sentences in parts.items():
        files = samples.write_corpus(tmp_path, sentences, stem)
        for path, suffix in zip(files, (".en", ".de", ".align"), strict=True):
            shutil.move(path, path.with_suffix(suffix))
    for section in (
        ("README.md", "Your own system"),
        ("docs/tutorial.md", "By one command"),
        ("docs/commands.md", "A second pass"),
    ):
        (tmp_path / "test.out").unlink(missing_ok=True)
        run(blocks(*section), tmp_path, MOSES_ROOT=str(plugged_moses.parent.parent))
        assert len((tmp_path / "test.out").read_text().splitlines()) == 8


def commands(parser, words=()):
    yield pytest.param(parser, id=" ".join(words))
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, child in action.choices.items():
                yield from commands(child, (*words, name))


@pytest.mark.parametrize("parser", list(commands(build_parser())))
def test_every_help_has_an_example_that_parses(parser):
    example = re.search(r"(?is)example:\s+mosesplug (.*)", parser.format_help())[1]
    words = [word for word in shlex.split(example) if not word.startswith("<")]
    if "--help" in words:
        with pytest.raises(SystemExit, match="0"):
            build_parser().parse_args(words)
    else:
        assert build_parser().parse_args(words).run is parser.get_default("run")

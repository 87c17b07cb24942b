import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
import samples
from hypothesis import settings

from mosesplug.cli import main
from mosesplug.moses.decoder import find_moses, has_adapter
from mosesplug.moses.libraries import SOURCES, libraries

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=150, database=None
)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
PAPER_PRESETS = ("rnntsm", "frnntsm", "frnntsm-source", "frnntsm-target")
MODELS = [
    "context",
    "rnnlm",
    *(f"{preset}.{kind}" for preset in PAPER_PRESETS for kind in ("phrasal", "word1", "word2")),
]
MSLR = "phrase-mslr-bidirectional-fe"
SMALL = ["--hidden", 32, "--classes", 6, "--epochs", 2, "--threads", 1]


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    """Runs a command in this process, and expects success."""

    def run(*arguments, fails=False):
        capfd.readouterr()
        status = main(list(map(str, arguments)))
        result = Run(status, *capfd.readouterr())
        assert (status != 0) == fails, result.err
        return result

    return run


@pytest.fixture
def refused(cli):
    """Runs a command that must fail with one message, and returns that."""

    def run(*arguments):
        errors = [line for line in cli(*arguments, fails=True).err.splitlines() if "error:" in line]
        assert len(errors) == 1
        return errors[0]

    return run


def command(*arguments):
    return [sys.executable, "-m", "mosesplug", *map(str, arguments)]


@pytest.fixture(scope="session")
def corpus():
    return samples.sentences(1, 400)


@pytest.fixture(scope="session")
def corpus_files(corpus, tmp_path_factory):
    return samples.write_corpus(tmp_path_factory.mktemp("corpus"), corpus)


@pytest.fixture(scope="session")
def trained(corpus_files, tmp_path_factory):
    """The weight file for a name in MODELS, trained on all of `corpus` at first use."""
    directory = tmp_path_factory.mktemp("models")
    validation = samples.write_corpus(directory, samples.sentences(2, 30), "validation")

    @cache
    def train(name="context"):
        preset, _, kind = name.partition(".")
        options = ["--preset", preset, *(["--kind", kind] if kind else []), *SMALL]
        options += [*samples.corpus_options(corpus_files), "--validation", *validation]
        assert main(["train", *map(str, options), "--output", str(directory / name)]) == 0
        return directory / name

    return train


@pytest.fixture(scope="session")
def extract(corpus, tmp_path_factory):
    return samples.write_extract(tmp_path_factory.mktemp("extract") / "extract.o", corpus)


@pytest.fixture(scope="session")
def orderer(corpus_files, extract, tmp_path_factory):
    """The weight file of a reordering model, trained at first use."""
    directory = tmp_path_factory.mktemp("orderers")

    @cache
    def train(preset="edges", type_=MSLR):
        path = directory / f"{preset}.{type_}"
        data = (
            samples.corpus_options(corpus_files) if preset == "sentence" else ["--extract", extract]
        )
        options = [*data, "--preset", preset, "--type", type_, "--epochs", 2, "--threads", 1]
        assert main(["reordering", "train", *map(str, options), "--output", str(path)]) == 0
        return path

    return train


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    """tests/host.c, compiled: the command that starts it."""
    program = tmp_path_factory.mktemp("host") / "host"
    flags = ["-Wall", "-Werror", f"-I{SOURCES}", "-ldl", "-pthread"]
    subprocess.run(["cc", ROOT / "tests/host.c", "-o", program, *flags], check=True)
    return [program, libraries().loader, sys.executable]


@pytest.fixture(scope="session")
def moses():
    if not (os.environ.get("MOSES_ROOT") or shutil.which("moses")):
        pytest.skip("no Moses: set MOSES_ROOT or put moses on PATH")
    return find_moses()


@pytest.fixture(scope="session")
def plugged_moses(moses):
    if not has_adapter(moses):
        pytest.skip("this Moses has no adapter: run `mosesplug moses install` and rebuild it")
    return moses


@pytest.fixture(scope="session")
def system(corpus, tmp_path_factory):
    """The ini of a toy Moses system."""
    return samples.write_moses_system(tmp_path_factory.mktemp("system"), corpus)


@pytest.fixture(scope="session")
def shared():
    if not (ROOT.parent / "shared/benchmarks").is_dir():
        pytest.skip("no benchmark data in ../shared")
    return ROOT.parent / "shared"

"""The paper's model beside rnnlm and faster-rnnlm, each on one thread.

The peers get the entries that our vocabulary maps the tuples to, so perplexities are comparable.
"""

import logging
import os
import re
import subprocess
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from harness import System, in_turns, write_lines

from mosesplug.formats.corpus import Corpus
from mosesplug.formats.files import read_lines
from mosesplug.formats.nbest import read_nbest
from mosesplug.formats.sentences import Sentences
from mosesplug.models.stored import StoredModel
from mosesplug.models.summary import summarise

EPOCHS = (1, 2, 3, 4, 6, 8, 12)


@dataclass(frozen=True)
class Peer:
    name: str
    variable: str  # holds the path of its program
    training: str
    briefly: str  # ends training after one epoch, which is enough to time scoring
    scoring: str
    entropy: bytes  # precedes an epoch's validation entropy, in bits
    numbers_lines: bool


PEERS = (
    Peer(
        "faster-rnnlm",
        "FASTER_RNNLM",
        "-hidden 480 -threads 1",
        "-stop 1e9 -retry 1",
        "",
        rb"Epoch.*valid: *",
        numbers_lines=False,
    ),
    Peer(
        "rnnlm",
        "RNNLM",
        "-hidden 480 -class 300 -bptt 4 -bptt-block 10 -independent -binary",
        "-max-iter 1",
        "-nbest -independent -debug 0",
        rb"VALID entropy: *",
        numbers_lines=True,
    ),
)


def _present() -> Iterator[Peer]:
    for peer in PEERS:
        if os.environ.get(peer.variable):
            yield peer
        else:
            logging.warning("skipping %s: %s is not set", peer.name, peer.variable)


def _dev(system: System) -> list[Path]:
    return [system.source("dev"), system.target("dev"), system.data / "dev.align"]


def _ours(system: System, epochs: int) -> tuple[Path, float, float]:
    """A model, its seconds and its validation perplexity."""
    name = f"race{epochs}"
    options = ["--preset", "rnntsm", "--epochs", epochs, "--validation", *_dev(system)]
    seconds = 60 * system.train(name, *options, threads=1)
    return system.model(name), seconds, summarise(system.model(name))["validation_perplexity"][0]


def _entries(system: System, text: Iterable[Sentences]) -> Iterator[bytes]:
    vocabulary = StoredModel.open(_ours(system, 1)[0]).lexicon.vocabularies["tuple"]
    names = [b"t%d" % entry for entry in range(len(vocabulary))]
    for sentences in text:
        batch = sentences.tuples("word2")
        entries = vocabulary.look_up(batch.source_keys, batch.target_keys).tolist()
        for start, end in pairwise(batch.offsets.tolist()):
            yield b" ".join(map(names.__getitem__, entries[start:end]))


def _trained(system: System, peer: Peer, name: str, options: str = "") -> list[float]:
    """The seconds until its best epoch, and that epoch's validation perplexity."""

    def train() -> list[float]:
        command = [os.environ[peer.variable], "-rnnlm", name, *f"{peer.training} {options}".split()]
        for part, (f, e, a) in {"train": system.corpus, "valid": _dev(system)}.items():
            lines = _entries(system, Corpus(e, f, a).chunks())
            command += [f"-{part}", str(write_lines(system.work / f"{part}.entries", lines))]
        for stale in system.work.glob(f"{name}*"):  # or it would resume
            stale.unlink()
        started, epochs = time.perf_counter(), []
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, cwd=system.work
        ) as process:
            for line in process.stdout or ():
                if found := re.search(peer.entropy + rb"([\d.]+)", line):
                    epochs.append((2 ** float(found[1]), time.perf_counter() - started))
        if process.returncode:
            raise SystemExit(f"{peer.name} failed")
        return list(reversed(min(epochs)))

    return system.once(f"{name}.trained", train)


def training_race(system: System) -> dict[str, str]:
    """Our time is that of the shortest whole run that reaches the peer's best."""
    rows = {}
    for peer in _present():
        their_seconds, goal = _trained(system, peer, peer.name)
        for epochs in EPOCHS:
            _, seconds, perplexity = _ours(system, epochs)
            if perplexity <= goal:
                break
        rows[peer.name] = f"perplexity {goal:.1f} in {their_seconds:.0f} s"
        rows[f"Ours, against {peer.name}"] = (
            f"{perplexity:.1f} in {seconds:.0f} s, {epochs} epochs ({seconds / their_seconds:.2f}x)"
        )
    return rows


def scoring_race(system: System) -> dict[str, str]:
    """We read the list itself and write it again. The peers get its tuples ready made."""
    nbest, source = system.plain_nbest("test"), list(read_lines(system.source("test")))
    text = (
        Sentences.parse([source[h.sentence]], h.texts, h.links or [], nbest, h.numbers)
        for h in read_nbest(nbest)
    )
    lines = list(_entries(system, text))
    tuples = sum(line.count(b" ") + 2 for line in lines)
    command = ["rescore", "--model", _ours(system, 1)[0], "--source", system.source("test")]
    command += ["--nbest", nbest, "--threads", 1, "--output", os.devnull]
    ours = in_turns({"": lambda: system.mosesplug(*command).seconds})[""]
    rows = {"Ours, tuples a second": f"{tuples / ours:,.0f}"}
    for peer in _present():
        _trained(system, peer, name := f"brief.{peer.name}", peer.briefly)
        numbered = (b"%d %b" % item for item in enumerate(lines))
        path = write_lines(system.work / "test.entries", numbered if peer.numbers_lines else lines)
        options = ["-rnnlm", name, "-test", path, *peer.scoring.split()]
        seconds = system.run(os.environ[peer.variable], *options).seconds
        rows[peer.name] = f"{tuples / seconds:,.0f} (ours is {seconds / ours:.1f}x)"
    return rows

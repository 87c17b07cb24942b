"""Every command and preset on inputs of several sizes, on one thread, with models of one epoch."""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import generated
from decoding import configured
from harness import System, corpus_options, write_lines
from reordering import MSLR, trained

from mosesplug import Model
from mosesplug.formats.files import read_lines
from mosesplug.formats.nbest import read_nbest
from mosesplug.models.design import PRESETS

SHARES = (0.001, 0.1, 1, 10)  # of the benchmark system's files; the last repeats them
SMALLER_SHARES = SHARES[:-1]  # for the other presets
TRAINING_SHARES = (0.001, 0.01, 0.1)  # `small_task` and `large_task` go further


def _resized(system: System, path: Path, share: float) -> Path:
    sized = system.work / f"{share}.{path.name.removesuffix('.gz')}"
    if not sized.exists():
        lines = list(read_lines(path))
        write_lines(sized, (lines[i % len(lines)] for i in range(round(share * len(lines)))))
    return sized


def _rules(system: System, share: float, name: str = "extract.o.sorted.gz") -> Path:
    """Each repeat gets a first word of its own, so that the table grows too."""
    if share <= 1:
        return _resized(system, system.data / name, share)
    copies = (
        b"c%d%b" % (k, line) for k in range(int(share)) for line in read_lines(system.data / name)
    )
    path = system.work / f"{share}.{name.removesuffix('.gz')}"
    return path if path.exists() else write_lines(path, copies)


def _list(system: System, share: float) -> Path:
    count, path = sum(1 for _ in read_lines(system.source("test"))), system.work / f"{share}.nbest"

    def lines() -> Iterator[bytes]:
        for first in range(0, round(share * count), count):
            for line in read_lines(system.plain_nbest("test")):
                sentence, rest = line.split(maxsplit=1)
                if first + int(sentence) >= share * count:
                    return
                yield b"%d %b" % (first + int(sentence), rest)

    return path if path.exists() else write_lines(path, lines())


def _row(
    system: System, arguments: Callable[[float], list[object]], shares: tuple[float, ...] = SHARES
) -> str:
    """Seconds at each size, and the peak memory at the last two."""
    commands = [[*arguments(share), "--threads", 1] for share in shares]
    system.mosesplug(*commands[0])  # compiles
    costs = [system.mosesplug(*command) for command in commands]
    seconds = ", ".join(f"{cost.seconds:.1f}" for cost in costs)
    return f"{seconds} s; {costs[-2].megabytes:.0f}, {costs[-1].megabytes:.0f} MB"


def corpus_commands(system: System) -> dict[str, str]:
    def corpus(share: float) -> list[object]:
        return corpus_options([_resized(system, path, share) for path in system.corpus])

    def train(preset: str, share: float) -> list[object]:
        output = ["--output", system.model(f"brief.{preset}")]
        return ["train", *corpus(share), "--preset", preset, "--epochs", 1, *output]

    def reordering(command: str, *options: object) -> list[object]:
        return ["reordering", command, *options, "--output", system.work / "timed"]

    def rules(share: float) -> list[object]:
        return ["--extract", _rules(system, share), "--type", MSLR]

    def train_reordering(preset: str, share: float) -> list[object]:
        data = [*corpus(share), "--type", MSLR] if preset == "sentence" else rules(share)
        return reordering("train", *data, "--preset", preset, "--epochs", 1)

    def table(share: float) -> list[object]:
        pairs = _rules(system, share, "phrase-table.gz")
        return reordering("table", "--model", trained(system, "edges")[0], "--phrase-table", pairs)

    trainings = {f"train {preset}": partial(train, preset) for preset in PRESETS} | {
        f"reordering train {preset}": partial(train_reordering, preset)
        for preset in ("sentence", "edges", "kong2017")
    }
    return {name: _row(system, job, TRAINING_SHARES) for name, job in trainings.items()} | {
        "tuples": _row(system, lambda share: ["tuples", *corpus(share), "--output", os.devnull]),
        "reordering filter": _row(system, lambda s: reordering("filter", *rules(s), "--keep", 0.1)),
        "reordering table": _row(system, table),
    }


def _brief_model(system: System, preset: str) -> Path:
    name = f"brief.{preset}"
    if not system.model(name).exists():
        system.train(name, "--preset", preset, "--epochs", 1, threads=1)
    return system.model(name)


def _api_rates(system: System, path: Path) -> str:
    model, source = Model(path), [line.decode() for line in read_lines(system.source("test"))]
    lists = [
        (
            source[h.sentence],
            [(t.decode(), a.decode()) for t, a in zip(h.texts, h.links or [], strict=True)],
        )
        for h in islice(read_nbest(system.plain_nbest("test")), 100)
    ]
    model.score_all(*lists[0])
    started = time.perf_counter()
    count = sum(len(model.score_all(*item)) for item in lists)
    halfway = time.perf_counter()
    for sentence, translations in lists:
        model.score(sentence, *translations[0])
    rates = count / (halfway - started), len(lists) / (time.perf_counter() - halfway)
    return "`score_all` {:,.0f} and `score` {:,.0f} a second".format(*rates)


def list_commands(system: System) -> dict[str, str]:
    def rescore(model: Path, share: float) -> list[object]:
        inputs = ["--source", _resized(system, system.source("test"), share)]
        inputs += ["--nbest", _list(system, share)]
        return ["rescore", "--model", model, *inputs, "--output", os.devnull]

    def references(share: float) -> list[object]:
        return ["--reference", _resized(system, system.target("test"), share)]

    def evaluate(share: float) -> list[object]:
        best = _resized(system, system.reranked(system.plain_nbest("test"), None), share)
        return ["evaluate", *references(share), best, best]

    rows = {}
    for preset in PRESETS:
        model = _brief_model(system, preset)
        rows[f"rescore {preset}"] = _row(
            system, partial(rescore, model), SHARES if preset == "context" else SMALLER_SHARES
        )
        rows[f"Python, {preset}"] = _api_rates(system, model)
    for preset in ("sentence", "edges", "kong2017"):
        rows[f"rescore {preset}"] = _row(
            system, partial(rescore, trained(system, preset)[0]), SMALLER_SHARES
        )
    return rows | {
        # Only timed: these weights are thrown away.
        "tune": _row(system, lambda s: ["tune", "--nbest", _list(system, s), *references(s)]),
        "explain": _row(
            system, lambda s: ["explain", *rescore(system.default_model(), s)[1:], "--sentence", 0]
        ),
        "evaluate": _row(system, evaluate),
        "inspect": f"{system.mosesplug('inspect', system.default_model()).seconds:.1f} s",
    }


def odd_lists(system: System) -> dict[str, str]:
    def rate(model: Path, source: Path, nbest: Path) -> str:
        inputs = ["--model", model, "--source", source, "--nbest", nbest]
        cost = system.mosesplug("rescore", *inputs, "--threads", 1, "--output", os.devnull)
        count = sum(1 for _ in read_lines(nbest))
        return f"{count / cost.seconds:,.0f} hypotheses a second, {cost.megabytes:.0f} MB"

    corpus = generated.write_corpus(system.work / "wide", 400_000, 20, 210_000)
    system.train("wide", "--minutes", 0.02, threads=1, corpus=corpus)
    narrow, wide = system.default_model(), system.model("wide")
    return {
        "1,000 derivations a sentence, from xz": rate(
            narrow, system.source("test"), system.data.parent / "en-de/test100.1000best.xz"
        ),
        **{
            f"{words} words a sentence, 200,000 in the vocabulary": rate(
                wide, *generated.write_list(system.work / "odd", 2000 // words, words, 200_000)
            )
            for words in (20, 80)
        },
    }


def moses_commands(system: System) -> dict[str, str]:
    model = ["--model", system.default_model()]
    commands = {
        "configure": [system.ini, *model, "--output", os.devnull],
        "check": [configured(system), "--source", system.source("dev")],
        "wrap": [system.ini, *model, "--output", system.work / "wrapped"],
    }
    return {
        f"moses {name}": f"{system.mosesplug('moses', name, *options).seconds:.1f} s"
        for name, options in commands.items()
    }

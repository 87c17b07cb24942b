"""Decoding time and BLEU: Moses alone, with its operation sequence model, and with ours."""

import logging
import statistics
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from decoding import (
    FULL_SEARCH,
    TIMED_SENTENCES,
    decode,
    mert_options,
    milliseconds,
    tuned,
    tuned_on_list,
)
from harness import System, in_turns, write_lines

from mosesplug.formats.files import read_lines
from mosesplug.formats.ini import Ini
from mosesplug.moses.decoder import find_moses

ALONE, OSM, OURS = "Moses alone", "With its operation sequence model", "With mosesplug"
NORMAL = "With mosesplug, normal search"
POP_LIMITS = (10, 30, 100, 300, 1000)
STACKS = (2, 5, 10, 20, 50)
_OSM_WEIGHTS = "OpSequenceModel0= 0.08 -0.02 0.02 -0.001 0.03"  # train-model.perl's


def _with_osm(system: System) -> Path:
    directory, stem = system.work / "osm", system.work / "corpus"

    def train() -> float:
        for side, path in zip(("f", "e", "align"), system.corpus, strict=True):
            write_lines(stem.with_suffix(f".{side}"), read_lines(path))
        root = find_moses().parent.parent
        return system.run(
            *(root / "scripts/OSM/OSM-Train.perl", "--moses-src-dir", root, "--order", 5),
            *("--corpus-f", f"{stem}.f", "--corpus-e", f"{stem}.e", "--alignment", f"{stem}.align"),
            *("--out-dir", directory, "--lmplz", f"{root}/bin/lmplz -S 1G"),
        ).seconds

    system.once("osm.seconds", train)
    line = f"OpSequenceModel name=OpSequenceModel0 num-features=5 path={directory}/operationLM.bin"
    ini = Ini.read(system.ini).adding("feature", [line]).adding("weight", [_OSM_WEIGHTS])
    path = write_lines(system.work / "osm.ini", ini.text().splitlines())
    return tuned(system, "osm-mert", find_moses(), path, *mert_options(1))


def _inis(system: System) -> dict[str, Path]:
    if not find_moses().with_name("generateSequences").exists():
        logging.warning("skipping the operation sequence model: no bin/generateSequences")
        return {ALONE: system.ini, OURS: tuned_on_list(system)}
    return {ALONE: system.ini, OSM: _with_osm(system), OURS: tuned_on_list(system)}


def decoding(system: System) -> dict[str, str]:
    inis = _inis(system)
    timed = partial(decode, system, name="timed", switches=FULL_SEARCH, sentences=TIMED_SENTENCES)
    turns = [{name: timed(ini) for name, ini in inis.items()} for _ in range(3)]
    times = {name: statistics.median(turn[name].milliseconds for turn in turns) for name in inis}
    added = statistics.median(turn[OURS].load_seconds - turn[ALONE].load_seconds for turn in turns)
    rows = {f"{name}, ms": f"{t:.1f} ({t / times[ALONE]:.2f}x)" for name, t in times.items()}
    return rows | {"Seconds added to loading": f"{added:.2f}"}


def two_threads(system: System) -> dict[str, str]:
    ini = tuned_on_list(system)
    times = in_turns({n: partial(milliseconds, system, ini, "-threads", n) for n in ("1", "2")})
    return {"Throughput of two threads against one": f"{times['1'] / times['2']:.2f}x"}


def _sizes(name: str) -> Sequence[int]:
    return STACKS if name == NORMAL else POP_LIMITS


def _curves(system: System) -> dict[str, list[list[float]]]:
    """Milliseconds a sentence and BLEU, on the whole test set, at each pop limit or stack size."""
    inis = _inis(system) | {NORMAL: tuned_on_list(system)}

    def point(name: str, size: int) -> list[float]:
        switches = ["-search-algorithm", "0", "-stack"] if name == NORMAL else [FULL_SEARCH[0]]
        run = decode(system, inis[name], "curve", [*switches, str(size)])
        return [run.milliseconds, system.bleu(run.translations)]

    def curve(name: str) -> list[list[float]]:
        return system.once(f"curve of {name}", lambda: [point(name, n) for n in _sizes(name)])

    return {name: curve(name) for name in inis}


def pop_limits(system: System) -> dict[str, str]:
    curves = _curves(system)
    full_time = curves[ALONE][-1][0]
    return {
        f"{name}, at {size}": f"BLEU {bleu:.2f} in {time / full_time:.2f}x"
        for name, points in curves.items()
        for size, (time, bleu) in zip(_sizes(name), points, strict=True)
    }


def plot(systems: Sequence[System], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.5 * len(systems), 3.9), layout="constrained")
    for axes, system in zip(
        figure.subplots(1, len(systems), squeeze=False)[0], systems, strict=True
    ):
        curves = _curves(system)
        for name, points in curves.items():
            axes.plot(*zip(*points, strict=True), marker="o", label=name)
        lower_first = (
            (OURS, NORMAL) if curves[OURS][0][1] <= curves[NORMAL][0][1] else (NORMAL, OURS)
        )
        for name, offset in zip(lower_first, ((3, -11), (-12, 5)), strict=True):
            for size, point in zip(_sizes(name), curves[name], strict=True):
                axes.annotate(str(size), point, offset, textcoords="offset points", fontsize=8)
        axes.set(title=system.pair, xscale="log", xlabel="ms a sentence", ylabel="Test BLEU")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.margins(0.1)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    figure.savefig(path, dpi=110)

"""Whole commands that have a goal of their own, start-up included."""

import os
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from itertools import islice
from unittest import mock

import numba
import numpy as np
from decoding import configured, decode
from harness import CORES, System, in_turns, write_lines
from reordering import MSLR

from mosesplug.formats.files import read_lines
from mosesplug.kernel import layers
from mosesplug.kernel.struct import Floats
from mosesplug.moses.decoder import find_moses


def _rescore_seconds(system: System, nbest: object, threads: int = 1) -> float:
    command = ["rescore", "--model", system.default_model(), "--source", system.source("test")]
    output = ["--threads", threads, "--output", system.work / "timed.nbest"]
    return system.mosesplug(*command, "--nbest", nbest, *output).seconds


def rescoring(system: System) -> dict[str, str]:
    nbest = system.plain_nbest("test")
    count = sum(1 for _ in read_lines(nbest))
    jobs = {str(n): partial(_rescore_seconds, system, nbest, n) for n in sorted({1, CORES})}
    return {
        f"Hypotheses a second, --threads {n}": f"{count / t:,.0f}"
        for n, t in in_turns(jobs).items()
    }


def start_up(system: System) -> dict[str, str]:
    line = write_lines(system.work / "line.nbest", islice(read_lines(system.nbest("test")), 1))
    ini = configured(system)
    with tempfile.TemporaryDirectory() as empty, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=empty):
        first = _rescore_seconds(system, line)
        later = in_turns({"": partial(_rescore_seconds, system, line)})[""]
    with tempfile.TemporaryDirectory() as empty, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=empty):
        cold, warm = (decode(system, ini, "timed", [], sentences=1).load_seconds for _ in range(2))
    return {
        "A one-line `rescore`, s": f"{later:.2f}",
        "The first time": f"{first:.0f}",
        "Compiling in Moses, s": f"{cold - warm:.0f}",
    }


def whole_table(system: System) -> dict[str, str]:
    """From shuffled rules, as `extract` does not sort them, to a gzipped table."""
    lines = list(read_lines(system.data / "extract.o.sorted.gz"))
    order = np.random.default_rng(0).permutation(len(lines))
    rules = write_lines(system.work / "extract.o", (lines[i] for i in order))
    scorer = find_moses().with_name("lexical-reordering-score")

    def theirs() -> float:
        sort = ["env", "LC_ALL=C", "sort", "--parallel=1", "-o", "sorted.o", rules]
        score = [scorer, "sorted.o", 0.5, "theirs.", "--model", f"phrase mslr {MSLR}"]
        return system.run(*sort).seconds + system.run(*score).seconds

    def ours() -> float:
        options = ["--type", MSLR, "--keep", 1, "--threads", 1, "--output", "ours.gz"]
        return system.mosesplug("reordering", "filter", "--extract", rules, *options).seconds

    times = in_turns(
        {"`sort` and Moses' scorer, s": theirs, "`reordering filter --keep 1`, s": ours}
    )
    return {name: f"{seconds:.1f}" for name, seconds in times.items()}


@numba.njit
def _recur(matrix: layers.Matrix, units: layers.Units, out: Floats, steps: int) -> None:
    for _ in range(steps):
        layers.multiply(matrix, 0, units, out)
        for i in range(len(out)):
            out[i] = layers.tanh(out[i] + layers.f32(1))
        layers.set_units(units, out)


def arithmetic(_: System) -> dict[str, str]:
    """One recurrent step of 480 units, beside PyTorch's products of 512 steps at once."""
    import torch

    def rate(work: Callable[[], object], steps: int) -> str:
        seconds = min(timeit.repeat(work, number=20, repeat=5, timer=time.perf_counter)) / 20
        return f"{2 * 480 * 480 * steps / seconds / 1e9:.0f}"

    torch.set_num_threads(1)
    weight, inputs = torch.randn(480, 480) / 30, torch.rand(512, 480)
    narrow = [(100 * matrix).to(torch.int8) for matrix in (inputs, weight)]
    step = layers.make_matrix(weight.numpy(), int8=True), layers.make_units(480), inputs[0].numpy()
    return {
        "Our 8-bit step, GOP/s": rate(partial(_recur, *step, 512), 512),
        "Matrix product, float32": rate(partial(torch.mm, inputs, weight), 512),
        "Matrix product, int8": rate(partial(torch._int_mm, *narrow), 512),
    }

"""What the benchmarks share: the two systems, timed commands, and results kept between runs."""

import argparse
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from tabulate import tabulate

from mosesplug.formats.files import open_output, read_lines
from mosesplug.rescore.evaluate import corpus_bleu

PAIRS = ("en-de", "ja-en")
CORES = len(os.sched_getaffinity(0))
MOSESPLUG = (sys.executable, "-m", "mosesplug")

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


@dataclass(frozen=True)
class System:
    """A benchmark system, and the directory for what is made from it."""

    data: Path
    work: Path

    @property
    def pair(self) -> str:
        return self.data.name

    def source(self, part: str) -> Path:
        return next(self.data.glob(f"{part}.{self.pair[:2]}*"))

    def target(self, part: str) -> Path:
        return next(self.data.glob(f"{part}.{self.pair[3:]}*"))

    def nbest(self, part: str) -> Path:
        return self.data / f"{part}.nbest.xz"

    @property
    def corpus(self) -> list[Path]:
        return [self.source("train"), self.target("train"), self.data / "train.align.gz"]

    @property
    def ini(self) -> Path:
        path = self.work / "moses.ini"
        lines = read_lines(self.data / "moses.ini")
        write_lines(path, (line.replace(b"@DIR@", bytes(self.data)) for line in lines))
        return path

    def run(self, *command: object) -> Cost:
        """What the command prints goes to the log. This needs GNU time."""
        arguments, log_path = list(map(str, command)), self.work / "log"
        with log_path.open("ab", buffering=0) as log, tempfile.NamedTemporaryFile() as peak:
            log.write(f"\n$ {shlex.join(arguments)}\n".encode())
            started = time.perf_counter()
            # A child's own peak would count this process's memory too.
            timed = ["time", "--format=%M", f"--output={peak.name}", *arguments]
            process = subprocess.Popen(timed, stdout=log, stderr=log, cwd=self.work)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise SystemExit(f"{shlex.join(arguments)} failed; see {log_path}")
            cpu_seconds = usage.ru_utime + usage.ru_stime
            return Cost(time.perf_counter() - started, cpu_seconds, int(peak.read()) / 1024)

    def mosesplug(self, *arguments: object) -> Cost:
        return self.run(*MOSESPLUG, *arguments)

    def once(self, name: str, measure: Callable[[], Result]) -> Result:
        """Keep a long step's result, so that a benchmark resumes and the others can share it."""
        path = self.work / f"{name}.json"
        if not path.exists():
            write_lines(path, [json.dumps(measure()).encode()])
        result: Result = json.loads(path.read_text())
        return result

    def model(self, name: str) -> Path:
        return self.work / f"{name}.model"

    def train(
        self, name: str, *options: object, threads: int, corpus: Sequence[Path] | None = None
    ) -> float:
        """The minutes that it took."""

        def measure() -> float:
            arguments = [*corpus_options(corpus or self.corpus), *options, "--threads", threads]
            return self.mosesplug("train", *arguments, "--output", self.model(name)).seconds / 60

        return self.once(f"{name}.minutes", measure)

    def default_model(self) -> Path:
        if not self.model("context").exists():
            self.train("context", threads=CORES)
        return self.model("context")

    def rescored(self, name: str, part: str, *options: object) -> Path:
        path = self.work / f"{name}.{part}.nbest"
        if not path.exists():
            inputs = ["--source", self.source(part), "--nbest", self.nbest(part)]
            self.mosesplug("rescore", *inputs, *options, "--output", path)
        return path

    def plain_nbest(self, part: str) -> Path:
        path = self.work / f"{part}.nbest"
        return path if path.exists() else write_lines(path, read_lines(self.nbest(part)))

    def bleu(self, translations: Path, part: str = "test") -> float:
        return corpus_bleu([self.target(part)], translations)

    def reranked(self, nbest: Path, weights: Path | None) -> Path:
        """The best translations of a list whose ids have no gaps."""
        best = self.work / f"{(weights or nbest).name}.best"
        options = ["--weights", weights] if weights else []
        self.mosesplug("rescore", "--nbest", nbest, *options, "--best", "--output", best)
        return best

    def tuned(self, nbest: Path, reference: Path, seed: int, *options: object) -> Path:
        weights = self.work / "-".join(map(str, [nbest.name, seed, *options[1::2]]))
        arguments = ["--nbest", nbest, "--reference", reference, "--seed", seed, "--threads", 1]
        self.mosesplug("tune", *arguments, *options, "--output", weights)
        return weights

    def tuned_bleus(self, dev: Path, test: Path, runs: int) -> list[float]:
        """Test BLEU with the weights from each of several tunings on dev."""

        def one(seed: int) -> float:
            return self.bleu(self.reranked(test, self.tuned(dev, self.target("dev"), seed)))

        return side_by_side(one, range(1, runs + 1))


def parse_arguments(description: str | None, *parts: str) -> tuple[list[System], list[str]]:
    """The systems to run on, and the parts of the benchmark to run."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("work", type=Path, help="keeps models and results; delete it to redo them")
    parser.add_argument("--data", type=Path, default=Path("../shared/benchmarks"))
    parser.add_argument("--pairs", nargs="+", default=PAIRS, help="directories under --data")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    systems = [System(args.data.resolve() / p, args.work.resolve() / p) for p in args.pairs]
    for system in systems:
        if not system.data.is_dir():
            parser.error(f"no benchmark system at {system.data}")
        system.work.mkdir(parents=True, exist_ok=True)
    return systems, list(args.parts)


def megabytes(process: int, field: str) -> float:
    """A memory figure of a process, or 0 once it has ended."""
    found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def in_turns(jobs: Mapping[str, Callable[[], float]], turns: int = 3) -> dict[str, float]:
    """The median of each job's figures. Taking turns spreads the machine's moods over them all."""
    figures = [[job() for job in jobs.values()] for _ in range(turns)]
    return dict(zip(jobs, map(statistics.median, zip(*figures, strict=True)), strict=True))


def corpus_options(files: Sequence[Path]) -> list[object]:
    return ["--source", files[0], "--target", files[1], "--alignment", files[2]]


def write_lines(path: Path, lines: Iterable[bytes]) -> Path:
    with open_output(path) as out:
        out.writelines(line + b"\n" for line in lines)
    return path


def side_by_side(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(function, items))


def mean_of(bleus: Sequence[float]) -> str:
    return f"{statistics.mean(bleus):.2f} ({min(bleus):.2f} to {max(bleus):.2f})"


def report(title: str, rows: dict[str, dict[str, Any]]) -> None:
    """Print a Markdown table from {row: {column: value}}."""
    table = [{"": name, **cells} for name, cells in rows.items()]
    print(f"\n## {title}\n\n{tabulate(table, 'keys', 'pipe', disable_numparse=True)}", flush=True)


def report_by_system(
    title: str, systems: Sequence[System], measure: Callable[[System], dict[str, str]]
) -> None:
    columns = {system.pair: measure(system) for system in systems}
    names = next(iter(columns.values()))
    report(title, {name: {pair: columns[pair][name] for pair in columns} for name in names})

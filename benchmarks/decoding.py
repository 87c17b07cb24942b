"""The default model inside Moses and around it, tuned by Moses' own mert-moses.pl.

MOSES_ROOT names a Moses with the adapter. STOCK_MOSES names a decoder without, for `wrapper`.
"""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from harness import (
    System,
    mean_of,
    megabytes,
    parse_arguments,
    report_by_system,
    side_by_side,
    write_lines,
)

from mosesplug.formats.files import read_lines
from mosesplug.formats.ini import Ini
from mosesplug.formats.weights import Weights
from mosesplug.moses.decoder import find_moses

RUNS = 3
TIMED_SENTENCES = 200
# The baselines had up to 7 rounds at this pop limit. Starting from their weights, fewer will do.
ROUNDS = 5
RESTARTS = 2  # with mert-moses.pl's 20, `mert` takes most of the time
TUNING_SEARCH = "-cube-pruning-pop-limit 150 -v 0"
FULL_SEARCH = ("-cube-pruning-pop-limit", "1000")
NARROW_SEARCH = ("-cube-pruning-pop-limit", "100")


@dataclass(frozen=True)
class Decoding:
    translations: Path
    load_seconds: float  # until the first translation
    load_cpu_seconds: float
    milliseconds: float  # for each later sentence
    megabytes: float


def decode(
    system: System,
    ini: Path,
    name: str,
    switches: Sequence[str],
    decoder: Path | None = None,
    sentences: int | None = None,
) -> Decoding:
    source = islice(read_lines(system.source("test")), sentences)
    command = [decoder or find_moses(), "-f", ini, "-v", "0"]
    command += ["-i", write_lines(system.work / f"{name}.source", source)]
    started = time.perf_counter()
    with subprocess.Popen(
        [*map(str, command), *switches], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdout is not None
        process.stdout.peek()  # type: ignore[attr-defined]
        load_cpu_seconds = _cpu_seconds(process.pid)
        arrivals = [
            (time.perf_counter(), line.rstrip(), megabytes(process.pid, "VmHWM"))
            for line in process.stdout
        ]
    if process.returncode:
        raise SystemExit(f"decoding with {ini} failed")
    times, lines, peaks = zip(*arrivals, strict=True)
    path = write_lines(system.work / f"{name}.test", lines)
    milliseconds = 1000 * (times[-1] - times[0]) / max(len(times) - 1, 1)
    return Decoding(path, times[0] - started, load_cpu_seconds, milliseconds, max(peaks))


def _cpu_seconds(process: int) -> float:
    user, system = Path(f"/proc/{process}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def milliseconds(system: System, ini: Path, *switches: str) -> float:
    return decode(
        system, ini, "timed", [*FULL_SEARCH, *switches], None, TIMED_SENTENCES
    ).milliseconds


def test_bleu(system: System, ini: Path, name: str, decoder: Path | None = None) -> float:
    def measure() -> float:
        return system.bleu(decode(system, ini, name, FULL_SEARCH, decoder).translations)

    return system.once(f"{name}.bleu", measure)


def configured(system: System) -> Path:
    ini = system.work / "plugged.ini"
    model = system.default_model()
    system.mosesplug("moses", "configure", system.ini, "--model", model, "--output", ini)
    return ini


def with_list_weights(system: System, name: str, nbest: Path, ini: Path, seed: int = 1) -> Path:
    """The ini with the weights that `tune` finds on a rescored dev list."""
    path = system.work / f"{name}{seed}.ini"
    if not path.exists():
        weights = Weights.read(system.tuned(nbest, system.target("dev"), seed))
        new = weights.put_in(Ini.read(ini))
        write_lines(path, new.text().splitlines())
    return path


def tuned_on_list(system: System, seed: int = 1) -> Path:
    nbest = system.rescored("context", "dev", "--model", system.default_model())
    return with_list_weights(system, "listed", nbest, configured(system), seed)


def tuned(system: System, name: str, decoder: Path, ini: Path, *options: object) -> Path:
    directory, tools = system.work / name, find_moses().parent

    def tune() -> float:
        shutil.rmtree(directory, ignore_errors=True)
        command = [tools.parent / "scripts/training/mert-moses.pl", system.source("dev")]
        command += [system.target("dev"), decoder, ini]
        return system.run(
            *command,
            *("--mertdir", tools, "--working-dir", directory, "--decoder-flags", TUNING_SEARCH),
            *("--maximum-iterations", ROUNDS, "--return-best-dev", *options),
        ).seconds

    system.once(f"{name}.seconds", tune)
    return directory / "moses.ini"


def mert_options(seed: int) -> list[str]:
    # The script appends to these arguments without a space.
    return [f"--random-restarts={RESTARTS}", f"--mertmertargs=-r {seed} "]


def tuned_by_mert(system: System, ini: Path, seed: int) -> Path:
    return tuned(system, f"mert{seed}", find_moses(), ini, *mert_options(seed))


def quality(system: System) -> dict[str, str]:
    ini = configured(system)
    inis: dict[str, Callable[[], Path]] = {
        **{f"mert{seed}": partial(tuned_by_mert, system, ini, seed) for seed in range(1, RUNS + 1)},
        "untuned": lambda: ini,
        "alone": lambda: system.ini,
    }
    *merts, untuned, alone = side_by_side(lambda k: test_bleu(system, inis[k](), k), inis)
    return {
        "Moses alone": f"{alone:.2f}",
        "With the starting weights": f"{untuned:.2f}",
        "Tuned by mert-moses.pl": mean_of(merts),
    }


def mira(system: System) -> dict[str, str]:
    ini = tuned(system, "mira", find_moses(), configured(system), "--batch-mira")
    return {"Tuned with --batch-mira, one run": f"{test_bleu(system, ini, 'mira'):.2f}"}


def sameness(system: System) -> dict[str, str]:
    ini = tuned_by_mert(system, configured(system), 1)
    table = system.work / "probing"
    if not table.exists():
        options = ["--input-pt", system.data / "phrase-table.gz", "--num-scores", "4"]
        system.run(find_moses().with_name("CreateProbingPT"), *options, "--output-dir", table)
    probing = system.work / "probing.ini"
    text_table = r"PhraseDictionaryMemory (.*)path=\S+"
    probing.write_text(
        re.sub(text_table, lambda m: f"ProbingPT {m[1]}path={table}", ini.read_text())
    )

    def lines(ini: Path, threads: int) -> list[bytes]:
        # Without this switch Moses breaks exact ties by memory address, with or without us.
        switches = ["-cube-pruning-deterministic-search", "-threads", str(threads)]
        run = decode(system, ini, "sameness", [*NARROW_SEARCH, *switches])
        return run.translations.read_bytes().splitlines()

    expected = lines(ini, 1)
    return {
        f"Translations that differ {name}": str(sum(map(bytes.__ne__, expected, lines(*variant))))
        for name, variant in {"on 8 threads": (ini, 8), "with ProbingPT": (probing, 8)}.items()
    }


def wrapper(system: System) -> dict[str, str]:
    stock, directory = find_moses(os.environ.get("STOCK_MOSES")), system.work / "wrapped"
    options = ["--model", system.default_model(), "--moses", stock, "--output", directory]
    system.mosesplug("moses", "wrap", system.ini, *options)
    decoder = directory / "decoder"
    ini = tuned(system, "wrapped-mert", decoder, directory / "moses.ini", *mert_options(1))
    bleu = test_bleu(system, ini, "wrapped", decoder)
    return {"Tuned by mert-moses.pl through `moses wrap`, one run": f"{bleu:.2f}"}


PARTS = {part.__name__: part for part in (quality, mira, sameness, wrapper)}

if __name__ == "__main__":
    systems, parts = parse_arguments(__doc__, *PARTS)
    for part in parts:
        report_by_system(part.capitalize(), systems, PARTS[part])

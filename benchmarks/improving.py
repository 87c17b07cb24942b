"""`improve` by each route, and a second pass after it. MOSES_ROOT has the adapter."""

import shutil
from pathlib import Path

from harness import CORES, System, corpus_options, mean_of, parse_arguments, report_by_system

from mosesplug.formats.switches import HYPOTHESES
from mosesplug.moses.decoder import LIST_FIELDS

RUNS = 3
SECOND_PASS = ("context-backward", "context-inverse")


def improved(system: System, name: str, *options: object) -> tuple[Path, float]:
    """The output directory, and the minutes that it took."""
    arguments = ["--ini", system.ini, *corpus_options(system.corpus), *options]
    for part in ("dev", "test"):
        arguments += [f"--{part}", system.source(part), system.target(part)]
    directory = system.work / name

    def measure() -> float:
        return system.mosesplug("improve", *arguments, "--output", directory).seconds / 60

    return directory, system.once(f"{name}.minutes", measure)


def adapter(system: System) -> dict[str, str]:
    directory, minutes = improved(system, "improved1")
    if not system.model("context").exists():  # the other benchmarks need not train it again
        shutil.copy(directory / "context.model", system.model("context"))
    return {
        "Moses alone": f"{system.bleu(directory / 'baseline.test'):.2f}",
        "Through the adapter": f"{system.bleu(directory / 'improved.test'):.2f}",
        f"Minutes on {CORES} cores": f"{minutes:.1f}",
    }


def wrapper(system: System) -> dict[str, str]:
    options = ["--route", "wrapper", "--model", system.default_model()]
    directory, _ = improved(system, "improved-wrapper", *options)
    return {"Through the wrapper": f"{system.bleu(directory / 'improved.test'):.2f}"}


def tunings(system: System) -> dict[str, str]:
    directories = [improved(system, "improved1")[0]]
    for seed in range(2, RUNS + 1):
        if not (copy := system.work / f"improved{seed}").exists():  # spares the baseline's steps
            shutil.copytree(directories[0], copy)
        options = ["--model", directories[0] / "context.model", "--seed", seed]
        directories.append(improved(system, f"improved{seed}", *options)[0])
    return {"In Moses": mean_of([system.bleu(path / "improved.test") for path in directories])}


def second_pass(system: System) -> dict[str, str]:
    directory, _ = improved(system, "improved1")
    for preset in SECOND_PASS:
        system.train(preset, "--preset", preset, threads=CORES)
    models = [directory / "context.model", *map(system.model, SECOND_PASS)]

    def rescored(part: str) -> Path:
        source, nbest = system.source(part), system.work / f"second.{part}.nbest"
        if not nbest.exists():
            listing = ["-n-best-list", "first.nbest", HYPOTHESES, "distinct", *LIST_FIELDS]
            system.run(directory / "translate", "-i", source, "-v", 0, "-threads", CORES, *listing)
            inputs = ["--source", source, "--nbest", "first.nbest", "--model", *models]
            system.mosesplug("rescore", *inputs, "--output", nbest)
        return nbest

    return {"After it": mean_of(system.tuned_bleus(rescored("dev"), rescored("test"), RUNS))}


PARTS = {part.__name__: part for part in (adapter, wrapper, tunings, second_pass)}

if __name__ == "__main__":
    systems, parts = parse_arguments(__doc__, *PARTS)
    for part in parts:
        report_by_system(part.replace("_", " ").capitalize(), systems, PARTS[part])

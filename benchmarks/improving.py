"""`improve` by each route, and a second pass after it. MOSES_ROOT has the adapter."""

import shutil
from pathlib import Path

from harness import CORES, System, corpus_options, mean_of, parse_arguments, report_by_system
from tuning import dev_list, held_out_bleu

from mosesplug.improve.job import SECOND_PASS_HYPOTHESES
from mosesplug.improve.tuning import shorten
from mosesplug.models.design import BEST_SET

RUNS = 3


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


def branched(system: System, name: str, origin: Path, *options: object) -> Path:
    """A run in a copy of another's directory, which spares it the steps that they share."""
    if not (system.work / name).exists():
        shutil.copytree(origin, system.work / name)
    return improved(system, name, *options)[0]


def first_pass(system: System, seed: int) -> Path:
    first, _ = improved(system, "improved1")
    options = ["--model", first / "context.model", "--seed", seed]
    return first if seed == 1 else branched(system, f"improved{seed}", first, *options)


def wrapper(system: System) -> dict[str, str]:
    first = first_pass(system, 1)
    options = ["--route", "wrapper", "--model", first / "context.model"]
    directory = branched(system, "improved-wrapper", first, *options)
    return {"Through the wrapper": f"{system.bleu(directory / 'improved.test'):.2f}"}


def tunings(system: System) -> dict[str, str]:
    runs = [first_pass(system, seed) for seed in range(1, RUNS + 1)]
    return {"In Moses": mean_of([system.bleu(run / "improved.test") for run in runs])}


def turned_models(system: System) -> dict[str, str]:
    minutes = sum(system.train(p, "--preset", p, threads=CORES) for p in BEST_SET[1:])
    return {f"Minutes on {CORES} cores": f"{minutes:.1f}"}


def second_pass(system: System) -> dict[str, str]:
    turned_models(system)
    models = [first_pass(system, 1) / "context.model", *map(system.model, BEST_SET[1:])]
    runs = [
        branched(
            system, f"second{seed}", first_pass(system, seed), "--model", *models, "--seed", seed
        )
        for seed in range(1, RUNS + 1)
    ]
    return {"After it": mean_of([system.bleu(run / "improved.test") for run in runs])}


def worth(system: System) -> dict[str, str]:
    """Held-out dev BLEU as each part is added."""
    turned_models(system)
    first, plain = first_pass(system, 1), system.work / "worth.nbest"
    shorten(first / "work/dev1.nbest", SECOND_PASS_HYPOTHESES, plain)

    def adding(model: Path, nbest: Path) -> Path:
        path = nbest.with_suffix(f".{model.stem}.nbest")
        inputs = ["--source", system.source("dev"), "--nbest", nbest]
        system.mosesplug("rescore", *inputs, "--model", model, "--output", path)
        return path

    backward, inverse = map(system.model, BEST_SET[1:])
    exact = adding(first / "context.model", plain)
    lists = {"Moses alone": system.nbest("dev"), "Rescored": dev_list(system), "First pass": exact}
    lists["With backward"] = adding(backward, exact)
    lists["With inverse"] = adding(inverse, exact)
    lists["With both"] = adding(backward, lists["With inverse"])
    return {name: held_out_bleu(system, nbest) for name, nbest in lists.items()}


PARTS = {
    part.__name__: part for part in (adapter, wrapper, tunings, turned_models, second_pass, worth)
}

if __name__ == "__main__":
    systems, parts = parse_arguments(__doc__, *PARTS)
    for part in parts:
        report_by_system(part.replace("_", " ").capitalize(), systems, PARTS[part])

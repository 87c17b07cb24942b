"""Train the default model and rescore the shared lists with it."""

from pathlib import Path

import numpy as np
from harness import CORES, System, mean_of, parse_arguments, report_by_system

from mosesplug.formats.nbest import read_nbest

RUNS = 3


def training(system: System) -> dict[str, str]:
    return {f"Minutes on {CORES} cores": f"{system.train('context', threads=CORES):.1f}"}


def quality(system: System) -> dict[str, str]:
    model = system.default_model()
    dev, test = (system.rescored("context", part, "--model", model) for part in ("dev", "test"))
    return {
        "Moses alone": f"{system.bleu(system.reranked(system.nbest('test'), None)):.2f}",
        "Rescored": mean_of(system.tuned_bleus(dev, test, RUNS)),
    }


def accuracy(system: System) -> dict[str, str]:
    model = ["--model", system.default_model()]
    exact = system.rescored(
        "float32", "dev", *model, "--precision", "float32", "--lm", system.data / "lm.arpa.gz"
    )

    def values(path: Path, label: str) -> np.ndarray:
        lists = read_nbest(path)
        return np.array([h.features.row(i)[label] for h in lists for i in range(len(h))])

    narrow = values(system.rescored("context", "dev", *model), "Context0")
    errors = np.abs(narrow - values(exact, "Context0")).max(axis=1)
    lm_errors = np.abs(values(exact, "Ngram0") - values(exact, "LM0"))
    return {
        "int8 from float32, mean": f"{errors.mean():.3f}",
        "int8 from float32, largest": f"{errors.max():.3f}",
        "--lm from LM0, largest": f"{lm_errors.max():.5f}",
    }


PARTS = {"training": training, "quality": quality, "accuracy": accuracy}

if __name__ == "__main__":
    systems, parts = parse_arguments(__doc__, *PARTS)
    for part in parts:
        report_by_system(part.capitalize(), systems, PARTS[part])

"""`tune`: its two methods on held-out dev sentences, and beside Moses' own `mert`."""

import statistics
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path

from harness import (
    System,
    parse_arguments,
    report_by_system,
    side_by_side,
    write_lines,
)

from mosesplug.formats.files import read_lines
from mosesplug.formats.nbest import read_nbest
from mosesplug.formats.weights import Weights
from mosesplug.moses.decoder import find_moses
from mosesplug.rescore.evaluate import corpus_bleu

SEEDS = (1, 2, 3)
METHODS = ("mert", "mira")
MOSES_RESTARTS = 20  # mert-moses.pl's default


def dev_list(system: System) -> Path:
    return system.rescored("context", "dev", "--model", system.default_model())


def half(system: System, nbest: Path, parity: int) -> tuple[Path, Path]:
    """The list and the references of every other dev sentence."""

    def renumbered() -> Iterator[bytes]:
        for line in read_lines(nbest):
            sentence, rest = line.split(maxsplit=1)
            if int(sentence) % 2 == parity:
                yield b"%d %b" % (int(sentence) // 2, rest)

    references = islice(read_lines(system.target("dev")), parity, None, 2)
    return (
        write_lines(system.work / f"half{parity}.nbest", renumbered()),
        write_lines(system.work / f"half{parity}.reference", references),
    )


def held_out_bleu(system: System, nbest: Path, method: str = "mira") -> str:
    """Tune on one half of a dev list and score the other, both ways round."""
    halves = [half(system, nbest, 0), half(system, nbest, 1)]

    def one(parity: int, seed: int) -> float:
        weights = system.tuned(*halves[parity], seed, "--method", method)
        other, reference = halves[1 - parity]
        return corpus_bleu([reference], system.reranked(other, weights))

    return f"{statistics.mean(side_by_side(lambda run: one(*run), product((0, 1), SEEDS))):.2f}"


def methods(system: System) -> dict[str, str]:
    return {f"{m}, held-out dev BLEU": held_out_bleu(system, dev_list(system), m) for m in METHODS}


def moses_mert(system: System, nbest: Path, seed: int) -> tuple[float, Path]:
    """Seconds and weights. It gets the files and the options that mert-moses.pl would give it."""
    layout, known = next(read_nbest(nbest)).features.layout, Weights.read(system.ini).values
    start = [w for label, count in layout.items() for w in known.get(label, [0.0] * count)]
    lines = (start, [0] * len(start), [1] * len(start))
    (system.work / "init.opt").write_text("".join(" ".join(map(str, w)) + "\n" for w in lines))
    tools, files = find_moses().parent, ["--scfile", "scores.dat", "--ffile", "features.dat"]
    extraction = system.run(tools / "extractor", *files, "-r", system.target("dev"), "-n", nbest)
    options = ["-d", len(start), "--ifile", "init.opt", "-n", MOSES_RESTARTS, "-r", seed]
    search = system.run(tools / "mert", *files, *options)
    found = map(float, (system.work / "weights.txt").read_text().split())
    weights = Weights({label: list(islice(found, count)) for label, count in layout.items()})
    path = write_lines(system.work / "moses-mert.weights", map(str.encode, weights.lines()))
    return extraction.seconds + search.seconds, path


def peer(system: System) -> dict[str, str]:
    """Each on one thread, from the text of the list to weights. One run each."""
    nbest, ours = dev_list(system), system.work / "ours.weights"

    def tune(method: str, seed: int) -> tuple[float, Path]:
        if method == "Moses' extractor and mert":
            return moses_mert(system, nbest, seed)
        options = ["--reference", system.target("dev"), "--method", method, "--seed", seed]
        options += ["--threads", 1, "--output", ours]
        return system.mosesplug("tune", "--nbest", nbest, *options).seconds, ours

    rows = {}
    for method in ("Moses' extractor and mert", *METHODS):
        seconds, weights = tune(method, SEEDS[0])
        bleu = system.bleu(system.reranked(nbest, weights), "dev")
        rows[method] = f"dev BLEU {bleu:.2f} in {seconds:.1f} s"
    return rows


PARTS = {"methods": methods, "peer": peer}

if __name__ == "__main__":
    systems, parts = parse_arguments(__doc__, *PARTS)
    for part in parts:
        report_by_system(part.capitalize(), systems, PARTS[part])

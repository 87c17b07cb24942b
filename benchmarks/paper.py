"""Tables 1 to 5 of Wu et al. (2014) on en-de, and their six-model combination on ja-en."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from harness import System, mean_of, parse_arguments, report, side_by_side, write_lines

from mosesplug.formats.corpus import Corpus
from mosesplug.formats.files import read_lines
from mosesplug.models.design import PAPER_KINDS, Design
from mosesplug.models.tuple_report import report_tuples

RUNS = 5


@dataclass(frozen=True)
class Network:
    preset: str
    kind: str | None = None
    on_a_quarter: bool = False

    @property
    def name(self) -> str:
        name = Design.choose(self.preset, self.kind, None, None).name
        return name + "Quarter" * self.on_a_quarter


def three(kind: str, on_a_quarter: bool = False) -> list[Network]:
    presets = ("frnntsm", "frnntsm-source", "frnntsm-target")
    return [Network(preset, kind, on_a_quarter) for preset in presets]


Table = dict[str, list[Network]]

SIX: Table = {"+Combination": three("word1") + three("word2")}
TABLES: dict[str, Table] = {
    "1": {
        "Lists tuned again": [],
        "+RNNTSM": [Network("rnntsm", "word1")],
        "+fRNNTSM (1)": three("word1")[:1],
        "+source (2) +target (3)": three("word1")[1:],
        "+(1) +(2) +(3)": three("word1"),
    },
    "3": {
        "+fRNNTSM, phrasal": three("phrasal")[:1],
        "+fRNNTSM, word-I": three("word1")[:1],
        "+fRNNTSM, word-II": three("word2")[:1],
        "+word-I +word-II": three("word1")[:1] + three("word2")[:1],
    },
    "4": {"+RNNLM": [Network("rnnlm")], **SIX},
    "5": {
        "+RNNLM": [Network("rnnlm", on_a_quarter=True)],
        "+Combination": three("word1", on_a_quarter=True) + three("word2", on_a_quarter=True),
    },
}


def train(system: System, network: Network) -> float:
    """On one core, beside others: that makes better use of the cores than threads do."""
    corpus = system.corpus
    if network.on_a_quarter:
        corpus = [
            write_lines(system.work / f"quarter.{path.stem}", islice(read_lines(path), 0, None, 4))
            for path in corpus
        ]
    options = ["--preset", network.preset, "--name", network.name]
    options += ["--kind", network.kind] if network.kind else []
    return system.train(network.name, *options, threads=1, corpus=corpus)


def test_bleus(system: System, row: Sequence[Network]) -> list[float]:
    name = "+".join(network.name for network in row) or "none"

    def measure() -> list[float]:
        models = [word for network in row for word in ("--model", system.model(network.name))]
        dev, test = (system.rescored(name, part, *models) for part in ("dev", "test"))
        bleus = system.tuned_bleus(dev, test, RUNS)
        dev.unlink()
        test.unlink()
        return bleus

    return system.once(f"{name}.bleus", measure)


def bleu_table(system: System, title: str, table: Table) -> None:
    networks = list(dict.fromkeys(network for row in table.values() for network in row))
    trained = side_by_side(lambda network: train(system, network), networks)
    minutes = dict(zip(networks, trained, strict=True))
    baseline = system.bleu(system.reranked(system.nbest("test"), None))
    rows = {"Baseline": {"BLEU": f"{baseline:.2f}"}}
    for name, row in table.items():
        bleus = test_bleus(system, row)
        rows[name] = {
            "BLEU": mean_of(bleus),
            "Gain": f"{statistics.mean(bleus) - baseline:+.2f}",
            "Minutes to train each, on one core": ", ".join(f"{minutes[n]:.1f}" for n in row),
        }
    report(f"{title}, {system.pair}", rows)


def vocabulary_table(system: System) -> None:
    source, target, links = system.corpus
    dev = Corpus(system.target("dev"), system.source("dev"), system.data / "dev.align")
    rows = {}
    for kind in PAPER_KINDS:
        found = report_tuples(Corpus(target, source, links), kind, dev, None)
        sizes = {view: f"{size:,}" for view, size in found.sizes.items()}
        rows[kind] = sizes | {"OOTV": f"{found.unseen_rate:.1%}"}
    report(f"Table 2, {system.pair}", rows)


if __name__ == "__main__":
    systems, parts = parse_arguments(__doc__, *"12345")
    for system in systems:
        if system.pair != "en-de":
            bleu_table(system, "Six models", SIX)
            continue
        for part in parts:
            if part == "2":
                vocabulary_table(system)
            else:
                bleu_table(system, f"Table {part}", TABLES[part])

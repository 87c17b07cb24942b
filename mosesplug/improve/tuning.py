"""Tuning on the lists of several decoder runs at once."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from mosesplug.formats.files import open_output
from mosesplug.formats.nbest import SEPARATOR, TEXT, read_nbest
from mosesplug.formats.weights import Weights
from mosesplug.improve.inputs import Part
from mosesplug.rescore import checks
from mosesplug.rescore.pool import TuningSet
from mosesplug.rescore.rescore import Rescorer, list_text, weighted
from mosesplug.rescore.source import Source
from mosesplug.rescore.tune import tune


def check_links(nbest: Path, dev: Part) -> None:
    """Only a list shows whether a binarised table has them."""
    count = checks.LinkCount()
    pairs = Source.whole(dev.source).beside(read_nbest(nbest))
    for line, hypotheses in islice(pairs, checks.SAMPLE_SENTENCES):
        if hypotheses:
            count.add(nbest, checks.parse(line, hypotheses, with_links=True))
    count.check()


def shorten(nbest: Path, size: int, output: Path) -> None:
    with open_output(output) as out:
        out.writelines(list_text(hypotheses, size) for hypotheses in read_nbest(nbest))


def tuned_weights(
    rescorer: Rescorer, lists: Sequence[Path], dev: Part, start: Weights, seed: int
) -> tuple[Weights, float]:
    """The weights, and the BLEU that they reach on the lists."""
    rescorer = replace(rescorer, new_totals=weighted(start))
    with tempfile.NamedTemporaryFile(dir=lists[0].parent, suffix=".nbest") as pool:
        runs = [rescorer.run(read_nbest(path), Source.whole(dev.source)) for path in lists]
        for entries in zip(*runs, strict=True):
            lines = b"".join(map(list_text, entries)).split(b"\n")[:-1]
            # Each translation once, as the latest list derives it.
            pool.writelines({line.split(SEPARATOR)[TEXT]: line + b"\n" for line in lines}.values())
        pool.flush()
        tuning = TuningSet.read(read_nbest(pool.name), dev.references)
    weights = tune(tuning, seed=seed)
    return tuning.moses_weights(weights), 100 * tuning.bleu(weights)

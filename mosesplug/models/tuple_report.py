"""`mosesplug tuples`: a corpus as tuples, and the figures of Table 2 in Wu et al. (2014)."""

from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from mosesplug.formats.corpus import Corpus
from mosesplug.formats.tuple_text import spell_tuples
from mosesplug.models.counts import Counts, Tally
from mosesplug.models.design import VIEWS


@dataclass(frozen=True)
class TupleReport:
    tokens: int
    sizes: dict[str, int]  # by view
    unseen_rate: float  # of dev tuples; with no dev set, of each tuple when left out in turn
    has_dev: bool

    def __str__(self) -> str:
        sizes = "{tuple} distinct tuples, {source} source sides, {target} target sides"
        basis = "on the dev set" if self.has_dev else "estimated by leaving one out"
        return (
            f"{self.tokens} tuples; vocabulary: {sizes.format_map(self.sizes)}; "
            f"out-of-vocabulary rate {self.unseen_rate:.1%} {basis}"
        )


def report_tuples(
    corpus: Corpus, kind: str, dev: Corpus | None, out: BinaryIO | None
) -> TupleReport:
    held_out = _count(dev, kind, None) if dev else None
    seen = _count(corpus, kind, out)
    if held_out is None:
        rate = (seen.counts == 1).sum() / seen.counts.sum()
    else:
        rate = held_out.counts[~np.isin(held_out.keys, seen.keys)].sum() / held_out.counts.sum()
    sizes = {str(view): len(seen.viewed(view).keys) for view in VIEWS}
    return TupleReport(int(seen.counts.sum()), sizes, float(rate), dev is not None)


def _count(corpus: Corpus, kind: str, out: BinaryIO | None) -> Counts:
    tally = Tally()
    for chunk in corpus.chunks():
        batch = chunk.tuples(kind)
        tally.add(batch.source_keys, batch.target_keys)
        if out is not None:
            out.writelines(b" ".join(tokens) + b"\n" for tokens in spell_tuples(chunk, batch))
    return tally.total()

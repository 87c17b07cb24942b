"""A tuning set in memory: features and BLEU statistics for every hypothesis."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.features import Layout, by_label
from mosesplug.formats.files import read_parallel
from mosesplug.formats.nbest import Hypotheses
from mosesplug.formats.sentences import parse_words
from mosesplug.formats.weights import Weights
from mosesplug.kernel import bleu
from mosesplug.kernel.struct import Doubles
from mosesplug.kernel.tuning import Pool, choose_best, score_all

log = logging.getLogger(__name__)

_USUAL_SHARE = 0.05  # of the lines, on which all but a rare feature differ from the best line
_HIDDEN_PENALTY = 50  # a line this far behind has an unknown-word penalty that the list hides


@dataclass(frozen=True)
class TuningSet:
    """Dense features are centred in each sentence and scaled to unit spread.

    That changes no ranking, and it makes a step of a given length mean the same in every direction.
    """

    pool: Pool
    layout: Layout
    sparse_labels: list[str]
    spreads: Doubles  # what each feature was divided by
    start: Doubles  # the weights behind the list's totals

    @classmethod
    def read(cls, nbest: Iterable[Hypotheses], reference_paths: Sequence[StrPath]) -> "TuningSet":
        references = list(read_parallel(list(reference_paths)))
        offsets, statistics, dense, totals = [0], [], [], []
        sparse_ids: dict[str, int] = {}
        sparse: list[tuple[int, int, float]] = []
        for hypotheses in nbest:
            if hypotheses.sentence >= len(references):
                raise MosesplugError(
                    f"id {hypotheses.sentence} is past the end of {reference_paths[0]}, "
                    f"which has {len(references)} lines",
                    hypotheses.path,
                    hypotheses.numbers[0],
                )
            words = parse_words(references[hypotheses.sentence])
            statistics.append(bleu.statistics(words, parse_words(hypotheses.texts)))
            features, best = hypotheses.features, hypotheses.totals.argmax()
            dense.append((features.dense - features.dense[best]).T.astype(np.float32))
            totals.append(hypotheses.totals - hypotheses.totals[best])
            for row, label, value in features.sparse:
                index = sparse_ids.setdefault(label, features.dense.shape[1] + len(sparse_ids))
                sparse.append((offsets[-1] + row, index, value))
            offsets.append(offsets[-1] + len(hypotheses))
        if missing := len(references) - len(statistics):
            log.warning("tuning without the %d sentences that the list has no entry for", missing)

        matrix = np.ascontiguousarray(np.concatenate(dense, axis=1))
        spreads = np.array([_spread(column) for column in matrix])
        matrix /= spreads[:, None]
        rows, ids, values = np.array(sparse).reshape(-1, 3).T
        pool = Pool(
            offsets=np.array(offsets),
            statistics=np.concatenate(statistics),
            dense=matrix,
            sparse_offsets=np.searchsorted(rows, np.arange(offsets[-1] + 1)),
            sparse_ids=ids.astype(np.int32),
            sparse_values=values.astype(np.float32),
        )
        start = np.pad(recover_weights(matrix, np.concatenate(totals)), (0, len(sparse_ids)))
        spreads = np.pad(spreads, (0, len(sparse_ids)), constant_values=1)
        return cls(pool, features.layout, list(sparse_ids), spreads, start)

    @property
    def sentences(self) -> int:
        return len(self.pool.offsets) - 1

    def scores(self, weights: Doubles) -> Doubles:
        scores = np.empty(len(self.pool.statistics))
        score_all(self.pool, weights, scores)
        return scores

    def chosen_statistics(self, weights: Doubles) -> Doubles:
        chosen = np.empty(self.sentences, np.int32)
        choose_best(self.pool, self.scores(weights), chosen)
        return np.asarray(self.pool.statistics[chosen].sum(axis=0), np.float64)

    def bleu(self, weights: Doubles) -> float:
        return bleu.bleu(self.chosen_statistics(weights))

    def moses_weights(self, weights: Doubles) -> Weights:
        """In the list's own units, and with absolute values that sum to 1 as in Moses."""
        unscaled = weights / self.spreads
        layout = self.layout | dict.fromkeys(self.sparse_labels, 1)
        values = by_label(layout, (unscaled / (np.abs(unscaled).sum() or 1)).tolist())
        return Weights({k: v for k, v in values.items() if k in self.layout or v[0]})


def _spread(column: np.ndarray) -> float:
    """A feature that seldom varies has almost none, which would give it wild weights."""
    rarity = _USUAL_SHARE * len(column) / max(int(np.count_nonzero(column)), 1)
    return float(column.std(dtype=np.float64) * max(rarity, 1) ** 0.5) or 1.0


def recover_weights(matrix: np.ndarray, totals: Doubles) -> Doubles:
    """The decoder's weights, by least squares on each line's differences from its best line."""
    rows = np.flatnonzero(np.abs(totals) < _HIDDEN_PENALTY)
    rows = rows[:: 1 + len(rows) // 20_000]
    return np.asarray(
        np.linalg.lstsq(matrix[:, rows].T.astype(np.float64), totals[rows], rcond=1e-5)[0]
    )

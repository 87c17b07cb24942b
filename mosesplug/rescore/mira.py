"""Batch MIRA: a margin method that copes with many features, and with sparse ones."""

import numpy as np

from mosesplug.kernel.bleu import WIDTH
from mosesplug.kernel.struct import Doubles
from mosesplug.kernel.tuning import Mira, mira_epoch
from mosesplug.rescore.pool import TuningSet

_EPOCHS = 60
_LARGEST_STEP = 0.01
_BACKGROUND_DECAY = 0.999


def mira(tuning: TuningSet, seed: int) -> Doubles:
    """The averaged weights of the epoch with the best BLEU."""
    random = np.random.default_rng(seed)
    state = Mira(
        weights=tuning.start / (np.linalg.norm(tuning.start) or 1),
        weighted_updates=np.zeros_like(tuning.start),
        time=0,
        background=1 + tuning.chosen_statistics(tuning.start) / tuning.sentences,
        largest_step=_LARGEST_STEP,
        decay=_BACKGROUND_DECAY,
        scores=np.empty(np.diff(tuning.pool.offsets).max()),
        sums=np.empty(WIDTH),
        difference=np.zeros_like(tuning.start),
    )
    candidates = [tuning.start]
    for _ in range(_EPOCHS):
        mira_epoch(tuning.pool, state, random.permutation(tuning.sentences))
        candidates.append(state.weights - state.weighted_updates / state.time)
    return max(candidates, key=tuning.bleu)

"""`mosesplug tune`: weights that raise BLEU on an n-best list."""

import logging

from mosesplug.errors import MosesplugError
from mosesplug.kernel.struct import Doubles
from mosesplug.rescore.mert import mert
from mosesplug.rescore.mira import mira
from mosesplug.rescore.pool import TuningSet

log = logging.getLogger(__name__)

RESTARTS = 8
MOST_MERT_FEATURES = 200  # its time grows with their square


def tune(
    tuning: TuningSet,
    method: str = "mira",
    restarts: int = RESTARTS,
    seed: int = 1,
    threads: int = 1,
) -> Doubles:
    if method == "mert" and len(tuning.start) > MOST_MERT_FEATURES:
        raise MosesplugError(
            f"{len(tuning.start)} features are past MERT's limit of {MOST_MERT_FEATURES}; "
            "use --method mira"
        )
    weights = mira(tuning, seed)
    if method == "mert":
        weights = mert(tuning, [tuning.start, weights], restarts, seed, threads)
    before, after = 100 * tuning.bleu(tuning.start), 100 * tuning.bleu(weights)
    log.info("%s on %d sentences: BLEU %.2f -> %.2f", method, tuning.sentences, before, after)
    return weights

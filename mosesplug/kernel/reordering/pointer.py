"""How the sentence model points from a phrase at the source words before and after it.

Places count from 1: place 0 is the start of the sentence. For each direction a phrase's outputs
hold a query, a term for each jump, and terms for what surrounds an untranslated word.
"""

from mosesplug.kernel.jit import inner
from mosesplug.kernel.layers import IMPOSSIBLE, f32
from mosesplug.kernel.simd import dot
from mosesplug.kernel.struct import FloatRows, Floats

BACKWARD, FORWARD = range(2)
JUMP_LIMIT = 14  # longer jumps look alike
JUMP_TERMS = 2 * JUMP_LIMIT + 1
FIRST_GAP, GAP_START, GAP_END = range(3)
GAP_TERMS = 3
EXTRA_TERMS = JUMP_TERMS + GAP_TERMS


@inner
def point(
    keys: FloatRows, outputs: Floats, direction: int, first: int, end: int, out: Floats
) -> None:
    """The logit of each place, seen from the phrase at places `first` up to `end`."""
    size = keys.shape[1] // 2
    terms = outputs[direction * (size + EXTRA_TERMS) :]
    for place in range(len(out)):
        if first <= place < end or place >= len(keys):
            out[place] = IMPOSSIBLE
        else:
            jump = place - first if place < first else place - end + 1
            jump_term = terms[size + min(max(jump, -JUMP_LIMIT), JUMP_LIMIT) + JUMP_LIMIT]
            out[place] = dot(terms[:size], keys[place][direction * size :]) + jump_term


@inner
def add_gap_terms(logits: Floats, terms: Floats) -> None:
    """Translated places are IMPOSSIBLE already, as are the first and the last."""
    found = False
    for place in range(1, len(logits) - 1):
        if logits[place] != IMPOSSIBLE:
            term = f32(0) if found else terms[FIRST_GAP]
            term += terms[GAP_START] if logits[place - 1] == IMPOSSIBLE else f32(0)
            term += terms[GAP_END] if logits[place + 1] == IMPOSSIBLE else f32(0)
            logits[place] += term
            found = True

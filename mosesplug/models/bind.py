"""Lays a stored model out for the kernels.

Everything is copied out of the mapped file, so overwriting that cannot harm a running decoder.
"""

import numpy as np

from mosesplug.kernel import session
from mosesplug.kernel.context import ContextNetwork
from mosesplug.kernel.elman import ElmanNetwork
from mosesplug.kernel.keys import empty_table, make_table
from mosesplug.kernel.layers import Matrix, make_matrix
from mosesplug.kernel.output import make_output
from mosesplug.kernel.reader import Reader
from mosesplug.kernel.struct import FloatRows, Floats, aligned, aligned_copy
from mosesplug.kernel.tuples import KINDS
from mosesplug.kernel.vocabulary import SOURCE, Vocabulary
from mosesplug.models.design import INPUT_SCALE, VIEWS
from mosesplug.models.stored import READER_LSTMS, Arrays, Frequencies, StoredModel


def bind(stored: StoredModel, *, int8: bool) -> session.Model:
    design, weights, preset = stored.design, stored.parameters, stored.design.preset
    vocabularies = stored.lexicon.vocabularies
    unused = Vocabulary(view_index=SOURCE, entries=empty_table(0), unknown=0, boundary=0)
    tuples, sources, targets = (
        vocabularies[v].bound if v in vocabularies else unused for v in VIEWS
    )

    predicted = vocabularies[preset.predicts]
    sharers = np.bincount(predicted.rare_entries, minlength=len(predicted)).astype(np.float32)
    sharers[predicted.bound.unknown] = max(sharers[predicted.bound.unknown], 1)
    seen_items = int((sharers == 0).sum()) + len(predicted.rare_keys)

    is_context = preset.network == "context"
    model = session.Model(
        kind=KINDS[design.kind],
        hidden=design.hidden,
        feature_count=len(preset.features),
        is_context=is_context,
        sees_source=preset.sees_source,
        output=make_output(
            affine(weights, "output.classes", int8),
            weights["vectors.target" if is_context else "output_vectors"],
            weights["output.bias"],
            stored.lexicon.class_starts,
            int8=int8,
        ),
        tuples=tuples,
        sources=sources,
        targets=targets,
        predicted=predicted.bound,
        sharers=sharers,
        smoothing=preset.smoothing,
        floor=preset.smoothing / seen_items,
        step_estimates=_estimates(stored.estimates["step"]),
    )
    if is_context:
        model.context = _context(weights, design.hidden, design.memory, int8)
        model.role_estimates = _estimates(stored.estimates["role"])
        model.position_estimate = stored.estimates["position"].default
    else:
        model.elman = _elman(weights, design.hidden, int8)
    return model


def _estimates(table: Frequencies) -> session.Estimates:
    rows = make_table(table.keys, np.arange(len(table.keys), dtype=np.int32))
    return session.Estimates(rows=rows, values=table.values.copy(), default=table.default)


def affine(weights: Arrays, name: str, int8: bool = False) -> Matrix:
    return make_matrix(weights[f"{name}.weight"], weights[f"{name}.bias"], int8=int8)


def _input_vectors(weights: Arrays, view: str, hidden: int, absent_rows: int = 0) -> FloatRows:
    if f"vectors.{view}" not in weights:
        return aligned((absent_rows, hidden))
    vectors = aligned_copy(weights[f"vectors.{view}"])
    vectors *= INPUT_SCALE
    return vectors


def _elman(weights: Arrays, hidden: int, int8: bool) -> ElmanNetwork:
    return ElmanNetwork(
        recurrent=affine(weights, "recurrent", int8),
        tuple_vectors=_input_vectors(weights, "tuple", hidden),
        source_vectors=_input_vectors(weights, "source", hidden),
        target_vectors=_input_vectors(weights, "target", hidden),
        current_vectors=_input_vectors(weights, "current", hidden, absent_rows=1),
    )


def _gate_bias(weights: Arrays, lstm: str) -> Floats:
    return np.add(weights[f"{lstm}.bias_ih_l0"], weights[f"{lstm}.bias_hh_l0"])


def bind_reader(weights: Arrays) -> Reader:
    from_word, recurrent = (
        np.vstack([weights[f"{lstm}.weight_{kind}_l0"] for lstm in READER_LSTMS])
        for kind in ("ih", "hh")
    )
    bias = np.hstack([_gate_bias(weights, lstm) for lstm in READER_LSTMS])
    return Reader(from_word=make_matrix(from_word, bias), recurrent=make_matrix(recurrent))


def _context(weights: Arrays, hidden: int, memory: int, int8: bool) -> ContextNetwork:
    """Only what runs for every history is worth narrowing to 8 bits."""
    from_word, from_slot = np.hsplit(weights["history.weight_ih_l0"], 2)
    slot_layers = [
        weights[f"{name}.weight"] for name in ("from_chosen", "from_attended", "key", "role")
    ]
    return ContextNetwork(
        hidden=hidden,
        memory=memory,
        source_vectors=_input_vectors(weights, "source", hidden),
        target_vectors=_input_vectors(weights, "target", hidden),
        end_and_null=aligned_copy(weights["end_and_null"]),
        reader=bind_reader(weights),
        from_slot=make_matrix(
            np.vstack([from_slot, *slot_layers]),
            np.pad(weights["role.bias"], (5 * memory + 2 * hidden, 0)),
        ),
        from_word=make_matrix(from_word),
        recurrent=make_matrix(
            weights["history.weight_hh_l0"], _gate_bias(weights, "history"), int8=int8
        ),
        from_state=make_matrix(
            np.vstack([weights["from_state.weight"], weights["jump.weight"]]),
            np.hstack([weights["from_state.bias"], weights["jump.bias"]]),
            int8=int8,
        ),
    )

"""Lays a stored reordering model out for the kernels, copying it out of the mapped file."""

import numpy as np

from mosesplug.formats.reordering_type import DIRECTIONS
from mosesplug.kernel.keys import make_table
from mosesplug.kernel.layers import make_matrix, padded
from mosesplug.kernel.reordering.network import Network
from mosesplug.kernel.reordering.session import Model
from mosesplug.kernel.struct import aligned_copy
from mosesplug.models.bind import affine, bind_reader
from mosesplug.models.reordering.stored import SIDES, StoredReordering
from mosesplug.models.stored import Arrays


def bind(stored: StoredReordering) -> Model:
    design, frequent, type_ = stored.design, stored.frequent, stored.design.type
    weights = _widened(stored.parameters) if design.is_recursive else stored.parameters
    network = Network(
        is_recursive=design.is_recursive,
        reads_sentence=design.reads_sentence,
        frequent=make_table(frequent.keys, np.arange(len(frequent.keys), dtype=np.int32)),
        frequent_counts=frequent.counts.copy(),
        strength=frequent.strength,
        **{f"{side}_entries": stored.words[side].table for side in SIDES},
        **{f"{side}_vectors": aligned_copy(weights[f"vectors.{side}"]) for side in SIDES},
        **{layer: affine(weights, layer) for layer in ("first", "second", "head")},
    )
    if design.is_recursive:
        network.encoder = affine(weights, "encoder")
        network.decoder = make_matrix(weights["encoder.weight"].T, weights["decoder_bias"])
    if design.reads_sentence:
        network.reader, network.keys = bind_reader(weights), affine(weights, "keys")
    first_columns = [
        type_.width * type_.directions.index(direction) if direction in type_.directions else -1
        for direction in DIRECTIONS
    ]
    return Model(
        network=network,
        is_hierarchical=type_.unit == "hier",
        has_target=type_.has_target,
        width=type_.width,
        feature_count=len(type_.columns),
        columns=np.array(type_.label_columns[:4], np.int32),
        first_columns=np.array(first_columns, np.int32),
    )


def _widened(weights: Arrays) -> Arrays:
    """The autoencoder's weights, with zeros that fill each vector up to whole lanes."""
    size = len(weights["encoder.bias"])

    def pad(array: np.ndarray) -> np.ndarray:
        vectors = array.reshape(*array.shape[:-1], -1, size)
        widths = [(0, 0)] * array.ndim + [(0, padded(size) - size)]
        return np.pad(vectors, widths).reshape(*array.shape[:-1], -1)

    wide = {name: pad(weights[name]) for name in ("first.weight", "encoder.bias", "decoder_bias")}
    wide |= {f"vectors.{side}": pad(np.tanh(weights[f"vectors.{side}"])) for side in SIDES}
    return weights | wide | {"encoder.weight": pad(pad(weights["encoder.weight"]).T).T}

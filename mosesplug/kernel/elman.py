"""The recurrent layer of Wu et al. (2014), for scoring: equations 2 and 3.

A history's one vector is the layer's input before the nonlinearity, so that the target model can
still add the source side of the tuple that it predicts.
"""

import numpy as np

from mosesplug.kernel.jit import inner
from mosesplug.kernel.layers import Matrix, Units, add_scaled, f32, multiply
from mosesplug.kernel.struct import FloatRows, Floats, Struct


class ElmanNetwork(Struct):
    recurrent: Matrix
    tuple_vectors: FloatRows  # these three are empty where the preset does not read them
    source_vectors: FloatRows
    target_vectors: FloatRows
    current_vectors: FloatRows  # one row of zeros where the preset does not see the source


@inner
def advance(network: ElmanNetwork, state: Units, step: np.void, out: Floats) -> None:
    multiply(network.recurrent, 0, state, out)
    if len(network.tuple_vectors):
        add_scaled(out, f32(1), network.tuple_vectors[step["tuple"]])
    if len(network.source_vectors):
        add_scaled(out, f32(1), network.source_vectors[step["source"]])
    if len(network.target_vectors):
        add_scaled(out, f32(1), network.target_vectors[step["target"]])

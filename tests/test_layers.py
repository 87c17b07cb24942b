import os
import subprocess

import llvmlite.binding
import numba
import numpy as np
import pytest
import samples
from conftest import command

from mosesplug.kernel import layers
from mosesplug.kernel.output import make_output, score_class, score_member


def from_python(function):
    return numba.njit(lambda *arguments: function(*arguments))


multiply, set_units = from_python(layers.multiply), from_python(layers.set_units)


def units_of(values):
    units = layers.make_units(len(values))
    set_units(units, values)
    return units


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize(("rows", "columns"), [(5, 16), (48, 96), (200, 480)])
def test_matrix_product(rows, columns, int8):
    random = np.random.default_rng(rows)
    weight = random.normal(size=(rows, columns)).astype(np.float32)
    weight[0] = 0
    bias = random.normal(size=rows).astype(np.float32)
    x = random.uniform(-1, 1, columns).astype(np.float32)
    x[:4], weight[1, :4] = (-1, 1, 1, 1), 9  # the largest sum of two neighbours
    out = np.empty(layers.padded(rows), np.float32)
    multiply(layers.make_matrix(weight, bias, int8=int8), 0, units_of(x), out)
    if int8:
        sizes = np.abs(np.hstack([weight, weight.reshape(rows, -1, 2).sum(axis=2)]))
        step = sizes.max(axis=1, keepdims=True) / np.float32(127) + np.float32(1e-30)
        weight, x = np.rint(weight / step) * step, np.rint(127 * x) / 127
    assert out[:rows] == pytest.approx(weight.astype(np.float64) @ x + bias, abs=1e-4)
    assert (out[rows:] < -1e29).all()


def test_nonlinearities_hold_at_the_extremes():
    x = np.array([-1e30, -200, *np.linspace(-20, 20, 2001), 200, 1e30], np.float32)
    exp, tanh = from_python(layers.exp), from_python(layers.tanh)
    assert [exp(v) for v in x[2:-2]] == pytest.approx(np.exp(x[2:-2]), rel=1e-5)
    values = np.array([tanh(v) for v in x])
    assert values == pytest.approx(np.tanh(x), abs=3e-6)
    assert np.abs(values).max() == 1


@pytest.mark.parametrize("int8", [False, True])
def test_output_layer_sums_to_one(int8):
    class_score, member_score = from_python(score_class), from_python(score_member)
    random, unknown = np.random.default_rng(0), np.float32(np.nan)
    for _ in range(20):
        starts = np.cumsum([0, *random.integers(1, 40, random.integers(1, 20))]).astype(np.int32)
        vectors, bias = (
            random.normal(size=s).astype(np.float32) for s in ((starts[-1], 32), starts[-1])
        )
        classes = layers.make_matrix(vectors[: len(starts) - 1], int8=int8)
        output = make_output(classes, vectors, bias, starts, int8=int8)
        hidden = units_of(random.uniform(-1, 1, 32).astype(np.float32))
        work, total = np.empty((2, output.widest), np.float32), 0
        for entry, class_ in enumerate(output.class_of):
            member, normaliser = member_score(output, entry, hidden, unknown, work)
            assert member_score(output, entry, hidden, np.float32(normaliser), work)[0] == member
            total += np.exp(class_score(output, class_, hidden, unknown, work)[0] + member)
        assert total == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("features", ["", "+avx2"])
def test_every_cpu_gives_the_same_bytes(features, trained, cli, tmp_path):
    """Those runs have bounds checks on, so they show that the kernels stay inside their arrays."""
    if features not in llvmlite.binding.get_host_cpu_features().flatten():
        pytest.skip(f"this CPU lacks {features}")
    sentences = samples.sentences(5, 40)
    source = samples.write_corpus(tmp_path, sentences)[0]
    lines = [samples.nbest_line(i, e, a) for i, (_, e, a) in enumerate(sentences)]
    models = [trained("context"), trained("frnntsm-target.word1")]
    options = ["rescore", "--model", *models, "--source", source, "--nbest"]
    options.append(samples.write_lines(tmp_path / "nbest", lines))
    plain_cpu = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_BOUNDSCHECK": "1"}
    plain_cpu["NUMBA_CPU_FEATURES"] = features
    assert subprocess.check_output(command(*options), env=plain_cpu, text=True) == cli(*options).out

import gzip
import io
import json
import shutil
import struct

import numpy as np
import pytest
import samples
from conftest import ROOT

from mosesplug import Model, MosesplugError, ReorderingModel
from mosesplug.formats.weight_file import VERSION, read_weight_file, write_weight_file

PAIR = ("the cat", "la x", "0-0 1-1")


def test_arrays_come_back_whole_aligned_and_mapped(tmp_path):
    arrays = {
        "transposed": np.arange(6, dtype=np.float32).reshape(2, 3).T,
        "empty": np.zeros(0, np.uint64),
        "bytes": np.arange(3, dtype=np.uint8),
        "empty last": np.zeros(0, np.int32),
    }
    with open(tmp_path / "file", "wb") as stream:
        write_weight_file(stream, {"a": [1]}, arrays)
    file = read_weight_file(tmp_path / "file")
    assert file.settings == {"a": [1]}
    for name, array in arrays.items():
        np.testing.assert_array_equal(file.arrays[name], array, strict=True)
    assert file.arrays["bytes"].ctypes.data % 64 == 0
    assert not file.arrays["bytes"].flags.writeable


def test_any_flipped_byte_or_cut_is_refused(trained, tmp_path):
    data, path = trained().read_bytes(), tmp_path / "model"
    places = [*range(40), *np.random.default_rng(0).integers(len(data), size=40), len(data) - 1]
    for place in places:
        for damaged in (data[:place], data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(MosesplugError, match=r"damaged|not a weight file|newer"):
                Model(path)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("v1.context", [-25.1834, -14.4084, -3.2162, 1]),
        ("v1.frnntsm-target", [-41.2564, 1]),
        ("v2.context", [-18.5512, -7.6986, -3.1949, 1]),
    ],
)
def test_released_files_score_as_they_did(name, expected):
    """Never write these files again. A new format version adds its own."""
    model = Model(ROOT / f"tests/released/{name}.model", "float32")
    scores = model.score(
        "the young nail hears the quiet horse . unheard-of",
        "lo nigo kideo lam gutu tepaa reda . neu",
        "0-0 1-2 2-1 3-6 4-3 5-5 6-4 7-7",
    )
    assert list(scores.values()) == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("v2.edges", [-0.0014, -0.6099, -1.5554, 0, -1.896, -0.3766]),
        ("v2.sentence", [-0.0015, -3.4194, -0.0172, -5.3138]),
        ("v2.kong2017", [-0.0617, -0.35, -2.2429, 0, -0.615, -0.1421]),
    ],
)
def test_released_reordering_files_score_as_they_did(name, expected):
    model = ReorderingModel(ROOT / f"tests/released/{name}.model.xz")
    scores = model.score("the red cat sees a dog", "la x y z uno w", "0=0 2=1 1=2 3-5=3-5")
    assert list(scores.values()) == pytest.approx(expected, abs=0.001)


def test_training_continues_from_format_1(corpus_files, cli, tmp_path):
    options = ["--init", ROOT / "tests/released/v1.context.model", "--epochs", 1, "--threads", 1]
    cli("train", *samples.corpus_options(corpus_files), *options, "--output", tmp_path / "model")
    design = Model(tmp_path / "model").design
    assert design.memory == design.hidden


def test_newer_version(trained, refused, tmp_path):
    data = trained().read_bytes()
    (tmp_path / "model").write_bytes(data[:8] + struct.pack("<I", VERSION + 1) + data[12:])
    assert f"version {VERSION + 1}, newer" in refused("inspect", tmp_path / "model")


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("key.weight", lambda a: a[:-1]),
        ("output.bias", lambda a: a * np.nan),
        ("class_starts", lambda a: a + 1),
        ("class_starts", lambda a: a.astype(np.float32)),
        ("vocabulary.target.rare_entries", lambda a: a + 10**6),
        ("vocabulary.source.keys", lambda a: a[2:]),
    ],
)
def test_a_file_that_lies_is_refused(name, change, trained, tmp_path):
    file, stream = read_weight_file(trained()), io.BytesIO()
    write_weight_file(stream, file.settings, file.arrays | {name: change(file.arrays[name])})
    (tmp_path / "model").write_bytes(stream.getvalue())
    with pytest.raises(MosesplugError, match="damaged"):
        Model(tmp_path / "model")


def test_a_loaded_model_outlives_its_file(trained, tmp_path):
    path = shutil.copy(trained(), tmp_path / "model")
    model = Model(path)
    path.write_bytes(b"")
    assert model.score(*PAIR) == Model(trained()).score(*PAIR)


def test_compressed(trained, tmp_path):
    (tmp_path / "model.gz").write_bytes(gzip.compress(trained().read_bytes()))
    assert Model(tmp_path / "model.gz").score(*PAIR) == Model(trained()).score(*PAIR)


def test_inspect(trained, cli, refused):
    summary = json.loads(cli("inspect", trained("frnntsm.word1"), "--json").out)
    assert (summary["name"], summary["hidden"], summary["sentences"]) == ("FRNNTSMWordI", 32, 400)
    assert "target position role unknown" in cli("inspect", trained()).out
    assert {"cat", "<unk>"} < set(cli("inspect", trained(), "--vocabulary", "source").out.split())
    assert "only these" in refused("inspect", trained(), "--vocabulary", "tuple")

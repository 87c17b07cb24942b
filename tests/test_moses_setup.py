"""`moses install` and `moses configure`, which need no decoder."""

import sys

import pytest
import samples

from mosesplug.formats.ini import Ini
from mosesplug.formats.weights import Weights
from mosesplug.moses.libraries import libraries

SKELETON = {
    "Jamroot": "boost 1 ;\nexternal-lib z ;\n",
    "moses/FF/FeatureFunction.h": "AllOptions::ptr\n",
    "moses/FF/Factory.cpp": '#include "moses/FF/OSM-Feature/x"\n  MOSES_FNAME(OpSequenceModel);\n',
}


def contents(root):
    return {str(p.relative_to(root)): p.read_text() for p in root.rglob("*") if p.is_file()}


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "moses/FF").mkdir(parents=True)
    for name, text in SKELETON.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_install_can_be_repeated_and_undone(tree, cli):
    assert "./bjam" in cli("moses", "install", tree).err
    installed, dates = contents(tree), [p.stat().st_mtime_ns for p in tree.rglob("*")]
    assert installed["moses/FF/Factory.cpp"].count("MOSES_FNAME(MosesPlug);") == 1
    assert "moses/FF/MosesPlugFeature.cpp" in installed
    assert "already" in cli("moses", "install", tree).err
    assert [p.stat().st_mtime_ns for p in tree.rglob("*")] == dates
    cli("moses", "install", tree, "--undo")
    assert contents(tree) == SKELETON


def test_install_refuses_other_trees_and_leaves_them_alone(tree, refused):
    (tree / "moses2").mkdir()
    assert "moses2 is not supported" in refused("moses", "install", tree / "moses2")
    assert "not a Moses source tree" in refused("moses", "install", tree / "moses")
    (tree / "Jamroot").write_text("changed\n")
    assert "modified Moses" in refused("moses", "install", tree)
    assert contents(tree) == SKELETON | {"Jamroot": "changed\n"}


def test_configure_only_adds_lines(system, trained, cli, tmp_path):
    new = tmp_path / "new.ini"
    models = [trained(), trained("rnnlm"), trained()]
    cli("moses", "configure", system, "--model", *models, "--output", new)
    ini, old = Ini.read(new), system.read_text().splitlines()
    assert [line for line in ini.lines if line in old] == old
    assert len(ini.lines) == len(old) + 6
    ours = {f.name: f.arguments for f in ini.features if f.type == "MosesPlug"}
    assert list(ours) == ["Context0", "RNNLM0", "Context1"]
    assert (ours["Context0"]["python"], ours["Context0"]["path"]) == (
        sys.executable,
        str(trained()),
    )
    for name, arguments in ours.items():
        weights = Weights.of(ini).values[name]
        assert len(weights) == int(arguments["num-features"])
        assert weights[0] > 0


def test_configure_again_repoints_the_lines(system, trained, cli, tmp_path):
    first = cli("moses", "configure", system, "--model", trained()).out
    moved = tmp_path / "moved.ini"
    moved.write_text(first.replace(str(libraries().loader), "/old/shim"))
    assert cli("moses", "configure", moved, "--model", trained()).out == first
    assert cli("moses", "configure", moved).out == first


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("[search-algorithm]\n3", "new.ini:2: chart decoding"),
        ("[inputtype]\n2", "new.ini:2: lattices"),
        ("[feature]\nKENLM path=/my files/lm", "new.ini:2: expected key=value"),
    ],
)
def test_configure_refuses(extra, message, system, trained, refused, tmp_path):
    ini = samples.write_lines(tmp_path / "new.ini", [extra, system.read_text()])
    assert message in refused("moses", "configure", ini, "--model", trained())


def test_configure_refuses_old_inis_bad_paths_and_linkless_tables(
    system, corpus, trained, refused, tmp_path
):
    old = samples.write_lines(tmp_path / "old.ini", ["[ttable-file]", "0 0 0 5 table"])
    assert "[feature] section" in refused("moses", "configure", old, "--model", trained())
    (tmp_path / "a model").symlink_to(trained())
    assert "white space" in refused("moses", "configure", system, "--model", tmp_path / "a model")
    linkless = samples.write_moses_system(tmp_path, corpus, with_links=False)
    message = refused("moses", "configure", linkless, "--model", trained())
    assert "phrase-table:1: the phrase table has no word alignments" in message

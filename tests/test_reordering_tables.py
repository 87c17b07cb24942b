import gzip
import itertools
import random
import re
import subprocess

import naive_reordering as naive
import numpy as np
import pytest
import samples
from conftest import MSLR
from drive import features_of, moses_output

from mosesplug import ReorderingModel
from mosesplug.formats import extract as extract_format
from mosesplug.formats.ini import Ini
from mosesplug.formats.weight_file import read_weight_file
from mosesplug.models.opening import read_stored
from mosesplug.moses.decoder import reordering_tables

DIRECTIONS = ("backward", "forward", "bidirectional")
SOURCE = "the old dog sees a red fish and the cat ."


@pytest.fixture
def filtered(cli, extract, monkeypatch):
    monkeypatch.setattr(extract_format, "_CHUNK_BYTES", 9000)  # so that pairs span chunks

    def run(keep, *options, type_=MSLR, path=extract):
        arguments = ["--extract", path, "--type", type_, "--keep", keep, *options]
        return cli("reordering", "filter", *arguments)

    return run


@pytest.fixture
def rules(extract):
    return naive.count_rules(extract.read_text().splitlines(), MSLR)


def rows_of(table):
    parts = (line.rpartition("||| ") for line in table.splitlines())
    return {pair + bars: np.array(values.split(), float) for pair, bars, values in parts}


@pytest.mark.parametrize("orientation", naive.COLUMNS)
def test_whole_tables_of_every_type(orientation, filtered, extract, tmp_path):
    draw, lines = random.Random(1), []
    for line in extract.read_text().splitlines()[:1500]:
        slots = (" ".join(draw.choices(naive.COLUMNS["mslr"], k=2)) for _ in range(3))
        weight = draw.choice(["", " ||| 0.3", " ||| 2e-2", " ||| 0"])
        lines.append(f"{line.rpartition('|||')[0]}||| {' | '.join(slots)}{weight}")
    path = samples.write_lines(tmp_path / "extract", lines)
    for unit, direction in zip(("wbe", "phrase", "hier"), DIRECTIONS, strict=True):
        for type_ in (f"{unit}-{orientation}-{direction}-{c}" for c in ("fe", "f")):
            expected = naive.table(naive.count_rules(lines, type_), type_, 0.25)
            assert filtered(1, "--smoothing", 0.25, type_=type_, path=path).out == expected


@pytest.mark.parametrize("orientation", naive.COLUMNS)
def test_whole_tables_equal_the_scorers(orientation, moses, shared, filtered, extract, tmp_path):
    inputs = [extract]
    if orientation in ("msd", "monotonicity"):  # all that its labels allow
        inputs.append(shared / "outside/weighted.extract.o")
    for path, direction in itertools.product(inputs, DIRECTIONS):
        type_, ordered = f"wbe-{orientation}-{direction}-fe", tmp_path / "sorted"
        ordered.write_bytes(b"".join(sorted(path.read_bytes().splitlines(keepends=True))))
        arguments = [ordered, "0.5", tmp_path / "t.", "--model", f"wbe {orientation} {type_}"]
        subprocess.run([moses.with_name("lexical-reordering-score"), *arguments], check=True)
        theirs = gzip.decompress((tmp_path / f"t.{type_}.gz").read_bytes())
        assert filtered(1, type_=type_, path=path).out == theirs.decode()


def test_the_forms_that_moses_writes_and_users_save(filtered, tmp_path):
    row = "a b ||| c ||| 0.6 0.2 0.2 0.2 0.6 0.2\n"
    for unit, text in [
        ("wbe", "a b ||| c ||| mono swap\n"),
        ("phrase", "a b ||| c |||  | mono swap | \n"),
        ("phrase", "\ufeff a  b\t||| c ||| | mono swap |\r\n\r\n"),
        ("hier", "a b ||| c |||  |  | mono swap ||| 1.0"),
        ("hier", "a b ||| c |||  | mono other | mono swap\n"),
    ]:
        (path := tmp_path / "extract.gz").write_bytes(gzip.compress(text.encode()))
        assert filtered(1, type_=f"{unit}-msd-bidirectional-fe-allff", path=path).out == row


def test_equation_9(filtered, orderer, rules):
    model = ReorderingModel(orderer("kong2017"))
    reference = naive.Reference(read_stored(read_weight_file(model.path)))

    def rank(rule):
        joint = reference.joint(*(side.split() for side in rule[0].split("|||")[:2]))
        likelihood = joint[4 * rule[1] + rule[2]]
        return joint.max() - likelihood, -likelihood, -rules[rule]

    wanted, admitted, pairs = round(0.6 * len({pair for pair, _, _ in rules})), {}, set()
    for rule in sorted(rules, key=rank):
        pairs.add(rule[0])
        if len(pairs) > wanted:
            break
        admitted[rule] = rules[rule]
    expected = naive.table(admitted, MSLR).splitlines()
    ours = filtered(0.6, "--model", model.path).out.splitlines()
    assert len(ours) == wanted
    assert len(set(ours) - set(expected)) <= 4  # pairs of unknown words tie
    assert set(ours) - set(naive.table(rules, MSLR).splitlines())  # some rows lost a rule


@pytest.mark.parametrize("by", ["count", "random", "loss", "loss with a model"])
def test_methods_that_keep_whole_rows(by, filtered, orderer, rules):
    options = ["--by", by.split()[0], *(["--model", orderer()] if "model" in by else [])]
    whole, run = naive.table(rules, MSLR), filtered(0.1, *options)
    kept = rows_of(run.out)
    assert len(kept) == round(0.1 * whole.count("\n"))
    assert run.out.splitlines() == [
        line for line in whole.splitlines() if line in run.out.splitlines()
    ]
    assert f"{len(whole):,} bytes of text; after: {len(kept)} rows, {len(run.out):,}" in run.err
    assert filtered(0.1, *options, "--threads", 1).out == run.out

    counts = {True: [], False: []}
    for pair in rows_of(whole):
        counts[pair in kept].append(sum(rules[pair, a, b] for a in range(4) for b in range(4)))
    if by == "random":
        assert filtered(0.1, *options, "--seed", 2).out != run.out
    else:
        assert np.mean(counts[True]) > 3 * np.mean(counts[False])
    assert (min(counts[True]) >= max(counts[False])) == (by == "count")


def test_default_scores_stand_for_the_dropped_rows(filtered, tmp_path):
    lines = 9 * ["a ||| A ||| mono mono"] + ["b ||| B ||| swap other", "c ||| C ||| swap other"]
    path = samples.write_lines(tmp_path / "extract", lines)
    run = filtered(0.34, "--by", "count", type_="msd-bidirectional-fe", path=path)
    assert list(rows_of(run.out)) == ["a ||| A ||| "]
    assert "default-scores=0.2,0.6,0.2,0.2,0.2,0.6\n" in run.err


def test_predicted_table(cli, orderer, system):
    pairs = system.with_name("phrase-table")
    rows = rows_of(cli("reordering", "table", "--model", orderer(), "--phrase-table", pairs).out)
    expected = [line.split(" ||| ")[:2] for line in pairs.read_text().splitlines()]
    assert list(rows) == [f"{f} ||| {e} ||| " for f, e in expected]
    model = ReorderingModel(orderer())
    for pair, row in zip(expected, rows.values(), strict=True):
        assert row == pytest.approx(list(model.probabilities(*pair).values()), rel=0.006)


def test_new_ini(filtered, system, tmp_path):
    run = filtered(0.5, "--ini", system, "--output", tmp_path / "table.gz")
    first = tmp_path / "table.gz.ini"
    (line,) = reordering_tables(Ini.read(first))
    assert f"default-scores={line.arguments['default-scores']}\n" in run.err
    assert line.arguments["path"] == str(tmp_path / "table.gz")
    assert set(system.read_text().splitlines()) < set(first.read_text().splitlines())

    first.write_text(first.read_text().replace("0.1 0.1\n", "0.1 0.7\n"))
    outputs = ["--ini", first, "--output", tmp_path / "next", "--new-ini", tmp_path / "new.ini"]
    filtered(0.2, *outputs)
    assert "0.1 0.7\n" in (tmp_path / "new.ini").read_text()  # tuned weights stay with their type
    filtered(0.2, *outputs, type_="msd-backward-f")
    text = (tmp_path / "new.ini").read_text()
    assert re.findall("LexicalReordering0=.*", text) == ["LexicalReordering0= 0.1 0.1 0.1"]


@pytest.mark.parametrize("type_", [MSLR, "wbe-msd-bidirectional-f", "hier-leftright-forward-f"])
def test_moses_uses_the_table_and_its_defaults(type_, moses, filtered, system, tmp_path):
    def values(keep):
        """With the default scores and without."""
        filtered(keep, "--ini", system, "--output", tmp_path / "table.gz", type_=type_)
        ini, bare = tmp_path / "table.gz.ini", tmp_path / "bare.ini"
        bare.write_text(re.sub(r"default-scores=\S+", "", ini.read_text()))
        lists = (
            moses_output(moses, path, [SOURCE], "-n-best-list", "-", 1) for path in (ini, bare)
        )
        return [sum(features_of(line)["LexicalReordering0"]) for line in lists]

    whole, tiny = values(1), values(1e-9)
    assert whole[0] == whole[1] < 0  # every row is found
    assert tiny[0] < tiny[1] - 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a ||| b |||  | mono sawp | ", "unknown label in '| mono sawp |'"),
        ("a ||| b |||  | mono other | ", "too coarse for mslr"),
        ("a ||| b ||| mono swap", "no phrase orientations, only wbe"),
        ("a ||| b |||  | mono | ", "a backward and a forward"),
        ("a ||| b |||  | mono swap |  ||| heavy", "in the weight"),
        ("a ||| b |||  | mono swap |  ||| -1", "in the weight"),
        ("a ||| b |||  | mono swap |  ||| nan", "in the weight"),
        ("a ||| b |||  | mono swap |  ||| 1 2", "one weight"),
        ("a ||| b |||  | mono swap |  ||| ", "one weight"),
        ("a ||| b", "expected 'source"),
        (" ||| b |||  | mono swap | ", "expected 'source"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_written(
    line, message, refused, extract, system, tmp_path
):
    good = extract.read_text().splitlines()
    path = samples.write_lines(tmp_path / "extract", [*good, "", line, *good])
    options = ["--extract", path, "--type", MSLR, "--output", tmp_path / "table"]
    error = refused("reordering", "filter", *options, "--keep", 0.5, "--ini", system)
    assert f"extract:{len(good) + 2}: " in error
    assert message in error
    assert refused("reordering", "train", *options) == error
    assert list(tmp_path.iterdir()) == [path]


def test_other_refusals(refused, extract, orderer, system, tmp_path):
    def error(*options):
        usual = ["--extract", extract, "--type", MSLR, "--keep", 0.5, "--output", tmp_path / "t"]
        return refused("reordering", "filter", *usual, *options)

    (tmp_path / "cut.gz").write_bytes(gzip.compress(extract.read_bytes())[:-99])
    assert re.search(r"cut.gz:\d+: cut off", error("--extract", tmp_path / "cut.gz"))
    assert "empty" in error("--extract", samples.write_lines(tmp_path / "blank", [""]))
    for keep in (0, 60, "nan"):
        assert "--keep is a share" in error("--keep", keep)
    assert "is not a type" in error("--type", "phrase-mslr-sideways-fe")
    assert "needs a --model" in error("--by", "margin")
    assert "this model is for" in error("--model", orderer(), "--type", "msd-bidirectional-fe")
    assert "whole sentences" in error("--model", orderer("sentence"))
    assert "plain or a .gz" in error("--ini", system, "--output", tmp_path / "t.xz")
    assert "also an input" in error("--ini", system, "--new-ini", system)
    (tmp_path / "t.minlexr").touch()
    assert "in place of the new table" in error("--ini", system)
    assert not (tmp_path / "t").exists()

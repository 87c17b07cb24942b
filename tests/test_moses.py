"""Against a real Moses. These skip unless MOSES_ROOT or PATH has one."""

import re
import signal
import subprocess

import pytest
import samples
from conftest import ROOT
from drive import features_of, moses_output, run_moses

from mosesplug.formats.weights import Weights

DEV = samples.sentences(15, 30)
SOURCES = [" ".join(f) for f, _, _ in DEV]
# Moses breaks ties by memory address. The last switch stops that for the best translation.
SEARCH = ["-search-algorithm", 1, "-cube-pruning-deterministic-search"]
LISTING = [*SEARCH, "-n-best-list", "-", 1]


@pytest.fixture
def plugged(system, trained, cli, tmp_path):
    ini = tmp_path / "plugged.ini"
    models = [trained(), trained("frnntsm.word1")]
    cli("moses", "configure", system, "--model", *models, "--output", ini)
    return ini


def edited(ini, old, new):
    copy = ini.with_name("edited.ini")
    copy.write_text(re.sub(old, new, ini.read_text()))
    return copy


def binarised(moses, ini):
    table = re.search(r"path=(\S+phrase-table)", ini.read_text())[1]
    output = ini.with_name("probing")
    options = ["--input-pt", table, "--output-dir", output, "--num-scores", "1"]
    subprocess.run([moses.with_name("CreateProbingPT"), *options], check=True, capture_output=True)
    return edited(ini, r"PhraseDictionaryMemory (.*)path=\S+", rf"ProbingPT \1path={output}")


def test_threads_tables_and_cache_size_change_nothing(plugged_moses, plugged):
    def best(ini, *switches):
        lines = moses_output(plugged_moses, ini, SOURCES, *LISTING, *switches).splitlines()
        rows = [line.split("|||") for line in lines]
        return [row[1] for row in rows], [float(row[3]) for row in rows]

    texts, totals = best(plugged)
    expected = (texts, pytest.approx(totals, rel=2e-5))
    assert best(plugged, "-threads", 8) == expected
    assert best(edited(plugged, "MosesPlug ", "MosesPlug cache=0 ")) == expected
    inis = (plugged, binarised(plugged_moses, plugged))
    from_text, from_binary = (
        moses_output(plugged_moses, ini, SOURCES, *SEARCH, "-threads", 8) for ini in inis
    )
    assert from_text == from_binary


def test_ctrl_c_stops_moses(plugged_moses, plugged):
    with subprocess.Popen(
        [plugged_moses, "-f", plugged, "-v", "0"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"the cat\n")
        process.stdin.flush()
        assert process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT


def test_check(plugged_moses, plugged, system, cli, refused, tmp_path):
    assert "Context0: Moses agrees on 10 sentences" in cli("moses", "check", plugged).out
    plugged.write_text("\ufeff" + plugged.read_text())
    long_one = samples.write_lines(tmp_path / "source", [" ".join(SOURCES[:15])])
    assert "agrees on 1 sentences" in cli("moses", "check", plugged, "--source", long_one).out
    assert "no MosesPlug feature" in refused("moses", "check", system)
    assert "has 4 features" in refused(
        "moses",
        "check",
        edited(edited(plugged, "num-features=4", "num-features=1"), r"Context0= .*", "Context0= 1"),
    )


def test_check_notices_other_values(plugged_moses, plugged, refused, tmp_path):
    other = edited(plugged, "MosesPlug ", "MosesPlug precision=float32 ")
    decoder = samples.write_lines(
        tmp_path / "decoder", ["#!/bin/sh", f'shift 2; exec {plugged_moses} -f {other} "$@"']
    )
    decoder.chmod(0o755)
    assert "but mosesplug gives" in refused("moses", "check", plugged, "--moses", decoder)


@pytest.mark.parametrize(
    ("switches", "change", "message"),
    [
        (["-inputtype", 2], None, "lattices"),
        (["-search-algorithm", 3], None, "chart decoding"),
        (["-early-discarding-threshold", 0.1], None, "scores no stateful feature"),
        ([], (r"shim=\S+", "shim=/no/such"), "cannot open the shim"),
        ([], (r"(Context0 .*)path=\S+", rf"\1path={__file__}"), "not a weight file"),
        ([], ("MosesPlug ", "MosesPlug precision=int4 "), "int8 or float32"),
    ],
)
def test_the_adapter_refuses(switches, change, message, plugged_moses, plugged):
    done = run_moses(
        plugged_moses, edited(plugged, *change) if change else plugged, SOURCES, *switches
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr.splitlines()[-1]


def test_a_table_without_links_stops_moses(plugged_moses, plugged, corpus, tmp_path):
    table = samples.write_phrase_table(tmp_path / "phrase-table", corpus, with_links=False)
    plugged.write_text(re.sub(r"path=\S+phrase-table", f"path={table}", plugged.read_text()))
    for ini in (plugged, binarised(plugged_moses, plugged)):
        done = run_moses(plugged_moses, ini, ["unheard-of the cat"])
        assert (done.returncode, done.stdout) == (1, "")
        assert "has no word alignments" in done.stderr


@pytest.mark.parametrize(
    "template", sorted((ROOT / "moses_ini").glob("*.ini")), ids=lambda p: p.name
)
def test_the_commented_configurations_work(template, plugged_moses, system, trained, cli, tmp_path):
    names = {
        "context": "context",
        "source": "frnntsm-source.word2",
        "target": "frnntsm-target.word2",
    }
    for stem, name in names.items():
        (tmp_path / f"{stem}.model").symlink_to(trained(name))
    (tmp_path / "lm.arpa.gz").symlink_to(system.with_name("lm.arpa"))
    rows = system.with_name("phrase-table").read_text().splitlines()
    samples.write_lines(
        tmp_path / "phrase-table", [re.sub(r"( 0\.\d+| 1\.0+) ", r"\1\1\1\1 ", r) for r in rows]
    )
    (tmp_path / "template.ini").write_text(template.read_text().replace("/path/to", str(tmp_path)))
    cli("moses", "configure", tmp_path / "template.ini", "--output", tmp_path / "moses.ini")
    assert "agrees" in cli("moses", "check", tmp_path / "moses.ini").out


def mert_moses(moses, decoder, ini, directory, *options):
    source, reference, _ = samples.write_corpus(directory, DEV, "dev")
    script = moses.resolve().parent.parent / "scripts/training/mert-moses.pl"
    arguments = [script, source, reference, decoder, ini, "--mertdir", moses.parent, *options]
    arguments += ["--working-dir", directory / "work", "--maximum-iterations", "2"]
    arguments += ["--decoder-flags", "-search-algorithm 1"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-2000:]
    tuned = directory / "work/moses.ini"
    assert Weights.read(tuned).values["Context0"] != Weights.read(ini).values["Context0"]
    return tuned


@pytest.mark.parametrize("options", [[], ["--batch-mira"]], ids=str)
def test_mert_moses_tunes_the_feature(options, plugged_moses, plugged, cli, tmp_path):
    tuned = mert_moses(plugged_moses, plugged_moses, plugged, tmp_path, *options)
    assert "agrees" in cli("moses", "check", tuned).out


@pytest.fixture
def wrapped(moses, system, trained, cli, tmp_path):
    models = [trained(), trained("rnntsm.phrasal")]
    cli(
        "moses",
        "wrap",
        system,
        "--model",
        *models,
        "--hypotheses",
        20,
        "--output",
        tmp_path / "wrapped",
    )
    return tmp_path / "wrapped/decoder", tmp_path / "wrapped/moses.ini"


def test_wrapper_adds_its_scores_and_sorts(moses, system, wrapped, tmp_path):
    overwrite = ["-weight-overwrite", "LM0= 0.1 Context0= 1 0.5 0 -1 RNNTSMPhrasal0= 0 0"]
    sources, path = [*SOURCES[:5], "", "unheard-of"], tmp_path / "nbest"
    best = moses_output(*wrapped, sources, *overwrite, "-n-best-list", path, 7, "distinct")
    plain = moses_output(
        moses, system, sources, overwrite[0], "LM0= 0.1", "-n-best-list", "-", 20, "distinct"
    )
    old_totals = {
        tuple(f[:2]): float(f[3]) for f in (line.split("|||") for line in plain.splitlines())
    }
    ranked = [[] for _ in sources]
    for line in path.read_text().splitlines():
        fields, ours = line.split("|||"), features_of(line)["Context0"]
        expected = old_totals[tuple(fields[:2])] + ours[0] + 0.5 * ours[1] - ours[3]
        assert float(fields[3]) == pytest.approx(expected, abs=0.001)
        ranked[int(fields[0])].append((float(fields[3]), fields[1].strip()))
    assert [len(entries) for entries in ranked] == [7, 7, 7, 7, 7, 1, 1]
    assert best.splitlines() == [max(entries)[1] for entries in ranked]


def test_mert_moses_tunes_through_the_wrapper(moses, wrapped, tmp_path):
    tuned = mert_moses(moses, *wrapped, tmp_path)
    assert len(moses_output(wrapped[0], tuned, SOURCES).splitlines()) == len(SOURCES)


def test_wrapper_can_search_with_other_weights(moses, system, trained, cli, tmp_path):
    options = ["--model", trained(), "--hypotheses", 20, "--search-weights", system]
    cli("moses", "wrap", system, *options, "--output", tmp_path)
    listing, sources = ["-n-best-list", "-", 20, "distinct"], [*SOURCES[:3], "unheard-of"]
    overwrite = ["-weight-overwrite", "LM0= 0 Context0= 1 0 0 0"]
    wrapped = moses_output(
        tmp_path / "decoder", tmp_path / "moses.ini", sources, *listing, *overwrite
    )
    plain = moses_output(moses, system, sources, *listing).splitlines()
    old_totals = {tuple(f[:2]): float(f[3]) for f in (line.split("|||") for line in plain)}
    assert len(wrapped.splitlines()) == len(old_totals)
    for line in wrapped.splitlines():
        fields, values = line.split("|||"), features_of(line)
        expected = old_totals[tuple(fields[:2])] - 0.2 * values["LM0"][0] + values["Context0"][0]
        assert float(fields[3]) == pytest.approx(expected, abs=0.002)


def test_one_very_long_sentence_stops_neither_route(plugged_moses, plugged, wrapped):
    sources = [SOURCES[0], "the " * 1001, SOURCES[1]]
    narrow = [*SEARCH, "-cube-pruning-pop-limit", 2, "-distortion-limit", 0]
    for decoder, ini in ((plugged_moses, plugged), wrapped):
        done = run_moses(decoder, ini, sources, *narrow)
        first, long_one, last = done.stdout.splitlines()
        assert [first, last] == moses_output(decoder, ini, SOURCES[:2], *narrow).splitlines()
        assert len(long_one.split()) >= 1001
        assert "(1 so far)" in done.stderr

import gzip
import lzma
import subprocess
import sys

import pytest
import samples
from conftest import command
from drive import features_of

from mosesplug import Model

SOURCE = "the cat\n\na dog\nthe fox\nleft over\n"
LIST = """\
0 ||| la x  ||| LM0= -2 TM0= -1 -1 ||| -104 ||| 0=0 1=1 ||| 0-0 1-1 \n\
0 ||| lo y  ||| LM0= -3 TM0= 0 -2.5 ||| -105.5 ||| 0=0 1=1 ||| 0-0 1-1 \n\
0 |||  ||| LM0= -1e+01 TM0= 0 0 ||| -210 ||| 0-1=0 ||| \n\
1 |||  ||| LM0= 0 TM0= 0 0 ||| 0 |||  ||| \n\
3 ||| la z  ||| LM0= -1 TM0= -1 -1 ||| -3 ||| 0-1=0-1 ||| 0-0 \n\
"""


@pytest.fixture
def rescore(cli, refused, trained, tmp_path):
    def run(*options, nbest=LIST, source=SOURCE, model=True, fails=False):
        for name, text in (("source", source), ("nbest", nbest)):
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        files = ["--source", tmp_path / "source", "--nbest", tmp_path / "nbest"]
        models = ["--model", trained()] if model else []
        return (refused if fails else cli)("rescore", *models, *files, *options)

    return run


@pytest.fixture
def weights(tmp_path):
    return lambda text, name="weights": samples.write_lines(tmp_path / name, [text])


def totals(text):
    return [float(line.split("|||")[3]) for line in text.splitlines()]


def test_features_are_appended_and_the_rest_is_untouched(rescore, trained):
    lines = rescore().out.splitlines()
    expected = Model(trained()).score("the cat", "la x", "0-0 1-1")
    assert features_of(lines[0])["Context0"] == pytest.approx(list(expected.values()), abs=1e-4)
    assert features_of(lines[3])["Context0"] == [0, 0, 0, 0]
    for line, old in zip(lines, LIST.splitlines(), strict=True):
        start, rest = line.split("Context0=")
        assert start + rest[rest.index("|||") :] == old
    assert rescore(model=False).out == LIST


def test_a_label_that_is_there_is_replaced_and_twins_get_their_own(rescore, trained):
    stale = LIST.replace(" TM0=", " Context0= 9 9 9 9 TM0=")
    line = rescore("--model", trained(), nbest=stale).out.splitlines()[0]
    features = features_of(line)
    assert list(features) == ["LM0", "Context0", "TM0", "Context1"]
    assert features["Context0"] == features["Context1"] != [9, 9, 9, 9]


def test_weights_recompute_and_sort(rescore, weights):
    new = weights("[weight]\nUnknownWordPenalty0= 1\nLM0= 0.1 # comment\nTM0= 2 0")
    out = rescore("--weights", new, model=False).out
    assert totals(out) == pytest.approx([-0.3, -1, -2.2, 0, -2.1])
    base = weights("LM0= 1\nTM0= 1 1", "base")
    out = rescore("--weights", new, "--base-weights", base, model=False).out
    assert totals(out) == pytest.approx([-100.3, -102.2, -201, 0, -2.1])


def test_one_pass_equals_two(rescore, weights):
    options = ["--weights", weights("LM0= 1\nTM0= 1 1\nContext0= 1 2 3 4")]
    options += ["--base-weights", weights("LM0= 1\nTM0= 1 1", "base")]
    assert rescore(*options).out == rescore(*options, nbest=rescore().out, model=False).out


def test_sparse_features_and_markers(rescore, weights):
    nbest = "0 ||| la |0-0| x |1-1|  ||| A0= 1 S0_a~b= 2 B0= 1 ||| 0 ||| 0-0 1-1\n"
    nbest += "0 ||| lo |0-1|  ||| A0= 1 B0= 1 S0_c= 5 ||| 1 ||| 0-0\n"
    assert (
        features_of(rescore(nbest=nbest).out)["Context0"] == features_of(rescore().out)["Context0"]
    )
    out = rescore("--weights", weights("A0= 1\nB0= 1\nS0_a~b= 3"), nbest=nbest, model=False).out
    assert totals(out) == [8, 2]
    assert rescore("--best", nbest=nbest, model=False).out.startswith("lo\n")


def test_best_has_a_line_for_each_source_line(rescore):
    assert rescore("--best", model=False).out == "la x\n\n\nla z\n\n"


@pytest.mark.parametrize("space", ["\xa0", "\u2028", "\r", "\x0c"])
def test_only_space_and_tab_divide_words(space, trained):
    assert Model(trained()).score("the cat", f"la{space}la", "0-0")["unknown"] == 1


@pytest.mark.parametrize(
    ("nbest", "message"),
    [
        (LIST.replace("\n3 ", "\n5 "), "nbest:5: id 5 is past the end"),
        (LIST.replace("\n3 ", "\n0 "), "nbest:5: id 0 follows id 1"),
        (LIST.replace("0-0 \n", "2-0 \n"), "nbest:5: link 2-0 is outside"),
        (LIST.replace("0-0 \n", "0-0 1-\n"), "nbest:5: expected links"),
        (LIST.replace("LM0= -1 ", "LM0= nan "), "nbest:5: in the features, expected a finite"),
        (LIST.replace("-105.5", "inf"), "nbest:2: in the total, expected a finite"),
        (LIST.replace("LM0= -1 ", "LM1= -1 "), "nbest:5: the features change"),
        (LIST[:-20], "nbest:5: 4 fields, where earlier lines have 6"),
        (
            LIST.replace("0-0", "").replace("1-1", ""),
            "no word alignments; decode with -print-alignment",
        ),
        ("0 ||| la x cat ||| LM0= 1 ||| 1 ||| 1-2\n", "no word alignments"),
        ("0 ||| la ||| Context0= 1 ||| 1 ||| 0-0\n", "nbest:1: Context0 is another feature"),
        ("0 ||| la ||| LM0= 1 ||| 1\n", "nbest:1: the list has no word alignments"),
        ("0 ||| la ||| LM0= 1 ||| 1 ||| 0-1=0\n", "nbest:1: the list has no word alignments"),
        (LIST.replace("lo y", "lo " * 1001), "nbest:2: the source or its translation has 1,0"),
        (SOURCE, "nbest:1: expected an n-best line"),
        ("", "the n-best list is empty"),
        (LIST.replace("lo y", "lö").encode("latin-1"), "nbest:2: not UTF-8"),
        (LIST.encode("utf-16-le"), "nbest:1: not UTF-8"),
        (gzip.compress(LIST.encode())[:-9], "cut off or damaged"),
        (b"x" * (1 << 21), "nbest:1: the line is past the limit"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "bytes",
)
def test_bad_list_keeps_the_older_output(nbest, message, rescore, tmp_path):
    output = samples.write_lines(tmp_path / "output", ["older"])
    assert message in rescore("--output", output, nbest=nbest, fails=True)
    assert output.read_text() == "older\n"
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("LM0= 1\nTM0= 1 1", "no weight for the list's feature Context0"),
        ("LM0= 1\nTM0= 1\nContext0= 1 1 1 1", "weights:2: TM0 has 1 weights, but 2 values"),
        ("LM0= 1\nTM0= 1 1\nContext0= 1 1 1 1\nRNNLM0= 1 1", "weights:4: a weight for RNNLM0"),
        ("LM0= 0,5", "weights:1: in the weights, expected a finite number"),
        ("LM0=1", "weights:1: in the weights, expected a label such as"),
        ("TM_main= 1 1", "underscore"),
        ("", "no weights"),
    ],
)
def test_weights_that_do_not_fit(text, message, rescore, weights):
    assert message in rescore("--weights", weights(text), fails=True)


def test_a_later_weight_wins(rescore, weights):
    lines = rescore("--weights", weights("LM0= 9\nTM0= 0 0\nLM0= 1"), model=False).out
    assert totals(lines) == [-2, -3, -10, 0, -1]


def test_outputs(rescore, tmp_path):
    for name, unpack in (("out.gz", gzip.decompress), ("out.xz", lzma.decompress)):
        rescore("--output", tmp_path / name, model=False)
        assert unpack((tmp_path / name).read_bytes()).decode() == LIST
    assert "also an input" in rescore("--output", tmp_path / "nbest", fails=True)
    assert "does not exist" in rescore("--output", tmp_path / "no/such", fails=True)
    assert "No space left" in rescore("--output", "/dev/full", fails=True)


def test_dev_stdout_keeps_the_file_behind_it(tmp_path):
    log = samples.write_lines(tmp_path / "log", ["earlier"])
    with log.open("a") as stream:
        arguments = command("rescore", "--nbest", "-", "--output", "/dev/stdout")
        subprocess.run(arguments, input=LIST, text=True, stdout=stream, check=True)
    assert log.read_text() == "earlier\n" + LIST


def many(change=str):
    sentences = samples.sentences(13, 80)
    lines = [
        samples.nbest_line(i, e, a) for i, (_, e, a) in enumerate(sentences) for _ in range(20)
    ]
    return {
        "nbest": "\n".join(lines),
        "source": "\n".join(change(" ".join(f)) for f, _, _ in sentences),
    }


def test_any_thread_count_gives_the_same_bytes(rescore):
    assert rescore("--threads", 1, **many()).out == rescore("--threads", 5, **many()).out


@pytest.mark.parametrize("count", [1, 2, 7])
@pytest.mark.parametrize("options", [[], ["--best"]])
def test_shards_concatenate(count, options, rescore):
    for files in ({}, many()):
        parts = [
            rescore("--shard", f"{k + 1}/{count}", *options, **files).out for k in range(count)
        ]
        assert "".join(parts) == rescore(*options, **files).out


def test_the_last_shard_meets_a_line_out_of_place(rescore):
    for id_, message in ((0, "follows id 1"), (9, "past the end of")):
        nbest = LIST.replace("\n3 ", f"\n{id_} ")
        assert message in rescore("--shard", "2/2", nbest=nbest, fails=True)


def test_unknown_words_draw_a_warning(rescore):
    assert "warning" not in rescore(**many()).err
    assert "tokenisation and case" in rescore(**many(str.capitalize)).err


def test_pipes(tmp_path):
    with subprocess.Popen(
        command("rescore", "--nbest", "-"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        process.stdout.close()
        process.stdin.write(gzip.compress(many()["nbest"].encode()))
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_missing_kenlm_names_the_cure(rescore, weights, monkeypatch):
    monkeypatch.setitem(sys.modules, "kenlm", None)
    assert "pip install kenlm" in rescore("--lm", weights(""), fails=True)

"""Each parser and writer of ours, on generated input. test_nbest.py has those of lists."""

import io

import numpy as np
import pytest
from fuzz import fuzz
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from mosesplug.formats import files
from mosesplug.formats.extract import open_extract
from mosesplug.formats.ini import Ini
from mosesplug.formats.reordering_type import ReorderingType
from mosesplug.formats.sentences import Sentences, parse_segments, parse_words
from mosesplug.formats.tuple_text import escaped_words
from mosesplug.formats.weight_file import read_weight_file, write_weight_file
from mosesplug.formats.weights import Weights

awkward = st.sampled_from(["NULL", "<unk>", "</s>", "a:b", "a_b", "\\"])
words = awkward | st.text("aé\xa0\u2028\r\\:_", min_size=1, max_size=3).map("{}.".format)
gaps = st.sampled_from([" ", "  ", "\t", " \t"])
numbers = st.floats(-1e3, 1e3)
names = st.from_regex(r"[A-Z][a-z]{0,3}[0-9]", fullmatch=True)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "file"


@given(
    st.lists(st.lists(words).map(" ".join)),
    st.sampled_from(["", ".gz", ".xz"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_lines_come_back(path, lines, suffix, end):
    with files.open_output(path.with_suffix(suffix)) as out:
        out.write("".join(line + end for line in lines).encode())
    assert [line.decode() for line in files.read_lines(path.with_suffix(suffix))] == lines


@given(st.lists(words), gaps)
def test_words_are_equal_only_if_their_text_is(sentence, gap):
    line = (gap + gap.join(sentence)).encode()
    for found in (parse_words([line]).keys.tolist(), escaped_words(line)):
        assert [found.index(key) for key in found] == [sentence.index(word) for word in sentence]


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11))), gaps)
def test_links_come_back(links, gap):
    line, text = b"a " * 12, gap.join(f"{s}-{t}" for s, t in links).encode()
    pairs = Sentences.parse([line], [line], [text], "links", [1]).links.pairs
    assert list(map(tuple, pairs.tolist())) == links


@given(
    st.lists(st.tuples(st.integers(1, 3), st.integers(1, 3)), min_size=1, max_size=9), st.randoms()
)
def test_segments_come_back(sizes, draw):
    starts = np.cumsum([0] + [size for size, _ in sizes]).tolist()
    fields, spans, done = [], [], 0
    for k in draw.sample(range(len(sizes)), len(sizes)):
        ranges = ((starts[k], starts[k + 1] - 1), (done, done + sizes[k][1] - 1))
        fields.append("=".join(f"{a}-{b}" if a < b else str(a) for a, b in ranges))
        spans.append(starts[k])
        done += sizes[k][1]
    pair = Sentences.parse([b"a " * starts[-1]], [b"b " * done], [b""], "list", [1])
    assert (
        parse_segments([" ".join(fields).encode()], pair, "list", [1]).phrases[:, 0].tolist()
        == spans
    )


@given(st.dictionaries(names, st.lists(numbers, min_size=1, max_size=4), min_size=1))
def test_weights_come_back_from_an_ini_whose_other_lines_stay(values):
    kept = ("# [weight]", "[feature]", "Distortion # a=b", "[weight]", "Other= 1", "[stack]", "9")
    ini = Weights(values).put_in(Ini("ini", kept))
    assert [line for line in ini.lines if line in kept] == list(kept)
    expected = {name: pytest.approx(ws, rel=1e-6) for name, ws in (values | {"Other": [1]}).items()}
    assert Weights.of(ini).values == expected


@given(st.dictionaries(names, st.text("a=/é.", max_size=5)), gaps)
def test_feature_arguments_come_back(arguments, gap):
    ini = Ini("ini", ("[feature]", f"KENLM{gap}order=3{gap}# x=y"))
    ini = ini.with_arguments(ini.features[0], arguments)
    assert ini.features[0].arguments == {"order": "3"} | arguments
    assert ini.lines[1].endswith("# x=y")


phrases = st.lists(words, min_size=1, max_size=2).map(" ".join)
labels = st.sampled_from(["mono", "swap", "other"])


@given(st.lists(st.tuples(phrases, phrases, labels, labels, st.integers(1, 3)), min_size=1))
def test_an_extract_file_keeps_each_pairs_weight(path, rules):
    path.write_text("".join("{} ||| {} ||| {} {} ||| {}\n".format(*rule) for rule in rules))
    expected = {}
    for source, target, _, _, weight in rules:
        expected[source, target] = expected.get((source, target), 0) + weight
    with open_extract(path, ReorderingType.parse("wbe-msd-bidirectional-fe"), 1) as extract:
        found = {
            tuple(
                part.text[slice(*part.spans(side)[row])].tobytes().decode() for side in (0, 1)
            ): total
            for part in extract
            for row, total in enumerate(part.counts.sum(axis=1))
        }
    assert found == expected


any_array = st.builds(
    np.ndarray.astype,
    arrays.arrays(np.uint8, arrays.array_shapes(min_side=0)),
    st.sampled_from([np.float32, np.int32, np.uint64, np.uint8]),
)


@given(st.dictionaries(st.text(), any_array), st.text())
def test_a_weight_file_comes_back(path, contents, note):
    write_weight_file(stream := io.BytesIO(), {"note": note}, contents)
    path.unlink(missing_ok=True)  # the last one may still be mapped
    path.write_bytes(stream.getvalue())
    file = read_weight_file(path)
    assert file.settings == {"note": note}
    for name, array in contents.items():
        np.testing.assert_array_equal(file.arrays[name], array, strict=True)


def test_a_little_fuzzing(tmp_path):
    assert 100 < fuzz(tmp_path, 400, 1) < 400

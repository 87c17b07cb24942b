"""The kernels that read lists, against Python's own `split` and `float`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mosesplug import MosesplugError
from mosesplug.formats import files
from mosesplug.formats.column import Column, joined
from mosesplug.formats.features import parse_features, parse_labelled
from mosesplug.formats.nbest import read_nbest
from mosesplug.kernel.fields import NUMBER
from mosesplug.rescore.rescore import list_text

ONE_NUMBER = np.array([NUMBER], np.uint64)
finite = st.floats(allow_nan=False, allow_infinity=False)


@given(st.text("0123456789.-+e", min_size=1, max_size=20) | finite.map("{:g}".format))
def test_a_number_is_read_exactly_or_left_to_python(token):
    values = Column.of([token.encode()]).values(ONE_NUMBER)
    assert values is None or values[0, 0].hex() == float(token).hex()


@given(st.floats(1e-12, 1e12), st.sampled_from(["{:g}", " -{:.7g}\t", "{:.2f}"]))
def test_what_moses_prints_is_never_left_to_python(value, form):
    text = form.format(value)
    assert Column.of([text.encode()]).values(ONE_NUMBER)[0, 0] == float(text)


@given(st.lists(st.sampled_from(["A=", "A:", "B=", "S_x=", "1", "-2.5", "1e99", "x", "="])))
def test_features_are_read_as_the_plain_parser_reads_them(tokens):
    field, layout = " ".join(tokens).encode(), {"A": 1}
    try:
        expected = {k: v for k, v in parse_labelled(field).items() if "_" not in k}
    except ValueError:
        expected = {}
    if {label: len(values) for label, values in expected.items()} == layout:
        assert parse_features(Column.of([field]), layout, "list", [1]).row(0) == expected
    else:
        with pytest.raises(MosesplugError, match="list:1: "):
            parse_features(Column.of([field]), layout, "list", [1])


@given(st.lists(st.tuples(*[st.text("ab é").map(str.encode)] * 2)))
def test_columns_join_row_by_row(rows):
    first, second = (Column.of([row[k] for row in rows]) for k in (0, 1))
    assert list(first) == [a for a, _ in rows]
    assert joined([first.rstripped(), second], b"::", b"!").text == b"".join(
        b"%b::%b!" % (a.rstrip(), b) for a, b in rows
    )


texts = st.text("a é|", max_size=9).filter(lambda text: "|||" not in text)


@given(
    st.lists(st.tuples(st.integers(0, 2), texts, texts, st.booleans()), min_size=1),
    st.integers(1, 200),
)
def test_any_cut_into_blocks_gives_the_lines_back(tmp_path_factory, rows, block_bytes):
    ids = np.cumsum([row[0] for row in rows])
    lines = [
        f"{i} ||| {a} ||| F= 1 ||| {i} ||| {b}\n" for i, (_, a, b, _) in zip(ids, rows, strict=True)
    ]
    path = tmp_path_factory.getbasetemp() / "blocks.nbest"
    path.write_text("".join(" \n" * row[3] + line for row, line in zip(rows, lines, strict=True)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "_BLOCK_BYTES", block_bytes)
        lists = list(read_nbest(path))
    assert [hypotheses.sentence for hypotheses in lists] == sorted(set(ids))
    assert b"".join(map(list_text, lists)).decode() == "".join(lines)
    as_saved = path.read_text().splitlines(keepends=True)
    assert [as_saved[n - 1] for hypotheses in lists for n in hypotheses.numbers] == lines

import re

import pytest
import samples

from mosesplug import Model

SOURCE = "the red cat does"
TRANSLATIONS = [("la x y", "0-0 1-2 2-1"), ("la y", "0-0 2-1"), ("x", "2-0")]


@pytest.fixture
def explain(trained, cli, tmp_path):
    """The list's totals are 0.5 A + 2 B1, and one line has a penalty that it does not show."""
    rows = [(1, 0, 5, 0), (4, -1, 3, 0), (0, -1, 1, -100)]
    lines = [
        f"0 ||| la ||| A= {k} B= {k * k} {k**3} ||| {k / 2 + 2 * k * k} ||| 0-0" for k in range(9)
    ]
    lines += [
        f"2 ||| {text} ||| A= {a} B= {b} {c} S_{a}= 1 ||| {a / 2 + 2 * b + hidden} ||| {links}"
        for (text, links), (a, b, c, hidden) in zip(TRANSLATIONS, rows, strict=True)
    ]
    inputs = ["--nbest", samples.write_lines(tmp_path / "nbest", lines)]
    inputs += ["--source", samples.write_lines(tmp_path / "source", ["the", "a", SOURCE])]

    def run(*options, model="context", sentence=2, fails=False):
        options = ["--model", trained(model), *inputs, "--sentence", sentence, *options]
        return cli("explain", *options, fails=fails)

    return run


def table_after(heading, text):
    lines = re.search(rf"{heading}.*\n.*\n((?:.+\n)+)", text)[1].splitlines()
    return [re.split(r"\s\s+", line.strip()) for line in lines]


@pytest.mark.parametrize(
    ("name", "tuples"),
    [
        ("context", "the:la cat:x red:y </s>"),
        ("frnntsm.word2", "the:la cat:x red:y does:NULL </s>"),
    ],
)
def test_the_tuples_add_up_to_the_models_value(name, tuples, explain, trained):
    model = Model(trained(name))
    *steps, whole = table_after(model.name + "0", explain(model=name).out)
    expected = list(model.score(SOURCE, *TRANSLATIONS[0]).values())
    assert [row[0] for row in steps] == tuples.split()
    assert list(map(float, whole[1:])) == pytest.approx(expected, abs=0.001)
    for column in range(1, len(steps[0])):
        assert sum(float(row[column]) for row in steps) == pytest.approx(
            expected[column - 1], abs=0.01
        )


def test_weights_are_recovered_from_the_list(explain):
    text = explain().out
    assert [(row[0], row[-1]) for row in table_after("Why 1 leads 2 by 0.500", text)[:2]] == [
        ("B 1", "2.000"),
        ("A", "-1.500"),
    ]
    assert table_after("Why 1 leads 3", text)[0] == ["other features", "100.000"]


def test_given_weights_decide_the_order(explain, tmp_path):
    weights = samples.write_lines(
        tmp_path / "w", ["A= 1", "B= 0 0", "S_1= -2", "Context0= 0.01 0 0 0"]
    )
    text = explain("--weights", weights, "--top", 3).out
    assert re.findall(r"^\d\. (.*)  \(", text, re.MULTILINE) == ["la y", "x", "la x y"]
    assert [row[0] for row in table_after("Why 1 leads 3", text)[:2]] == ["A", "S_1"]


@pytest.mark.parametrize("sentence", [1, 3])
def test_a_sentence_that_is_not_listed(sentence, explain):
    assert f"no line has the id {sentence}" in explain(sentence=sentence, fails=True).err

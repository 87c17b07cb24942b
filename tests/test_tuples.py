import naive
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st

from mosesplug.formats.sentences import Sentences
from mosesplug.formats.tuple_text import spell_sides
from mosesplug.kernel.tuples import KINDS


@st.composite
def aligned_pairs(draw):
    source = [f"f{i}" for i in range(draw(st.integers(1, 9)))]
    target = [f"e{i}" for i in range(draw(st.integers(0, 9)))]
    link = st.tuples(st.integers(0, len(source) - 1), st.integers(0, max(len(target) - 1, 0)))
    return source, target, draw(st.lists(link, max_size=12)) if target else []


@st.composite
def derivations(draw):
    """Phrase pairs in target order, and the sentence that they make: any consistent cut at all."""
    pieces = draw(st.lists(aligned_pairs(), min_size=1, max_size=4))
    source_order = draw(st.permutations(range(len(pieces))))
    phrases, target, links = [], [], []
    for k, (f, e, inside) in enumerate(pieces):
        start = sum(len(pieces[j][0]) for j in source_order[: source_order.index(k)])
        words = [f"e{len(target) + t}" for t in range(len(e))]
        phrases.append(([f"f{start + s}" for s in range(len(f))], words, inside))
        links += [(start + s, len(target) + t) for s, t in inside]
        target += words
    return phrases, ([f"f{s}" for s in range(sum(len(p[0]) for p in pieces))], target, links)


def parsed(source, target, links):
    row = (" ".join(source), " ".join(target), samples.link_text(links))
    return Sentences.from_rows([tuple(text.encode() for text in row)], "links", [1])


def spelled(kind, *sentence):
    sentences = parsed(*sentence)
    (sides,) = spell_sides(sentences, sentences.tuples(kind))
    return [(f.decode(), e.decode()) for f, e in sides]


def keys(kind, *sentence):
    batch = parsed(*sentence).tuples(kind)
    return list(zip(batch.source_keys.tolist(), batch.target_keys.tolist(), strict=True))


@pytest.mark.parametrize("kind", ["phrasal", "word1", "word2"])
@given(aligned_pairs())
def test_tuples_equal_the_naive_ones(kind, sentence):
    assert spelled(kind, *sentence) == naive.tuples(kind, *sentence)


@pytest.mark.parametrize("kind", KINDS)
@given(derivations())
def test_phrase_by_phrase_equals_the_whole_sentence(kind, derivation):
    phrases, sentence = derivation
    in_place, unaligned = [], {}
    for source, target, links in phrases:
        found = keys(kind, source, target, links)
        dropped = [int(f[1:]) for s, f in enumerate(source) if all(s != i for i, _ in links)]
        if kind in ("positional", "target"):
            dropped = []
        in_place += found[: len(found) - len(dropped)]
        unaligned |= zip(dropped, found[len(found) - len(dropped) :], strict=True)
    assert in_place + [unaligned[s] for s in sorted(unaligned)] == keys(kind, *sentence)


EXAMPLE = (
    ["musicians", "really", "do", "not", "play"],
    ["les", "musiciens", "eux", "ne", "jouent", "pas"],
    [(0, 0), (0, 1), (3, 3), (3, 5), (2, 4), (4, 4)],
)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("phrasal", "musicians:les_musiciens NULL:eux do_not_play:ne_jouent_pas really:NULL"),
        (
            "word1",
            "musicians:les musicians:musiciens NULL:eux do_not_play:ne_jouent_pas really:NULL",
        ),
        ("word2", "musicians:les NULL:musiciens NULL:eux do:ne not:jouent play:pas really:NULL"),
    ],
)
def test_command(kind, expected, cli, tmp_path):
    files = samples.write_corpus(tmp_path, [EXAMPLE, ([], [], []), EXAMPLE])
    out = cli("tuples", *samples.corpus_options(files), "--kind", kind).out
    assert out == f"{expected}\n\n{expected}\n"


@pytest.mark.parametrize(("words", "side"), [(5, "a_a_a_a_a"), (6, "<long>")])
def test_word1_limit(words, side):
    links = [(s, t) for s in range(words) for t in range(2)]
    assert spelled("word1", ["a"] * words, ["x", "y"], links) == [(side, "x_y")]


def test_words_that_look_like_the_notation_stay_distinct():
    words = ["NULL", "<unk>", "</s>", "a:b", "a_b", "\\NULL", "a\rb"]
    sentence = (words, words, [(i, i) for i in range(len(words))])
    expected = ["\\NULL", "\\<unk>", "\\</s>", "a\\:b", "a\\_b", "\\\\NULL", "a\\rb"]
    assert [f for f, _ in spelled("word2", *sentence)] == expected
    assert keys("word2", ["NULL"], ["x"], [(0, 0)]) != keys("word2", [], ["x"], [])


def test_report_gives_the_figures_of_table_2(cli, tmp_path):
    one_to_one = [(0, 0), (1, 1)]
    train = [(["a", "b"], ["x", "y"], one_to_one), (["a", "a"], ["x", "z"], one_to_one)]
    dev = samples.write_corpus(tmp_path, [(["a", "b"], ["x", "z"], one_to_one)], "dev")
    options = samples.corpus_options(samples.write_corpus(tmp_path, train))
    report = cli("tuples", *options, "--dev", *dev).err
    assert "3 distinct tuples, 2 source sides, 3 target sides" in report
    assert "50.0% on the dev set" in report

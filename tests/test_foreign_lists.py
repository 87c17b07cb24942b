"""Lists from older Moses releases and other decoders: read rightly, or refused with the cure."""

import re

import pytest
import samples
from drive import features_of

from mosesplug import Model

SOURCE, TARGET, LINKS = "the red cat", "la x y", "0-0 1-2 2-1"
READ = {
    "colon labels": "0||| la x y  ||| d: 0 -1 lm: -4 -5 ||| -1 ||| 0-0 1-2 2-1",
    "sparse": "0 ||| la x y ||| A0= 1 W_the~la= 2 B0= 3 ||| -1 ||| 0-0 1-2 2-1",
    "markers": "0 ||| la |0-0| x y |1-2|  ||| A0= 1 ||| -1 ||| 0-0 1-2 2-1 ",
    "segments first": "0 ||| la x y ||| A0= 1 ||| -1 ||| 0=0 1-2=1-2 ||| 0-0 1-2 2-1",
    "segments last": "0 ||| la x y ||| A0= 1 ||| -1 ||| 0-0 1-2 2-1 ||| 0=0 1-2=1-2",
    "recovered input": "0 ||| la x y ||| A0= 1 ||| -1 ||| 0-0 1-2 2-1 ||| the red cat",
    "old links": "0 ||| la x y ||| d: 1 ||| -1 ||| 0-2=0-2 ||| 0=0 1=2 2=1 ||| 0=0 1=2 2=1",
    "factors": "0 ||| la|D x|N y|A ||| A0= 1 ||| -1 ||| 0-0 1-2 2-1",
}
REFUSED = {
    "0 ||| la x y ||| lm_0=-2.5 WordPenalty=-3 ||| -1": "put a space after each '='",
    "0 ||| la x y ||| 0-0 1-2 2-1 3-3 ||| F0= -1 ||| -1": "decode without --alignment",
    "0 ||| la x y ||| 0.9,0.1 0.2,0.8 ||| F0= -1 ||| -1": "decode without --alignment",
    "0 ||| la x y ||| -2 0.5 ||| -1": "without -labeled-n-best-list false",
    "TRANSLATION_0_NBEST_1=la x y ||| A0= 1 ||| -1": "expected an n-best line",
}
OUTSIDE_REFUSED = ("joshua", "marian-align", "marian-soft", "marian-word")


@pytest.fixture
def options(trained, tmp_path):
    def write(line):
        files = ["--source", samples.write_lines(tmp_path / "source", [SOURCE])]
        return [
            *files,
            "--nbest",
            samples.write_lines(tmp_path / "nbest", [line]),
            "--model",
            trained(),
        ]

    return write


def without_ours(text):
    return re.sub(r"(?:Context0=(?: \S+){4}|RNNLM0=(?: \S+){2}) ", "", text)


@pytest.mark.parametrize("form", READ)
def test_every_form_gives_the_same_values_and_keeps_its_bytes(form, options, cli, trained):
    rescored = cli("rescore", *options(READ[form])).out
    expected = list(Model(trained()).score(SOURCE, TARGET, LINKS).values())
    assert features_of(rescored.replace(":", "="))["Context0"] == pytest.approx(expected)
    assert without_ours(rescored) == READ[form] + "\n"


def test_old_links_may_be_several_or_none(options, cli, trained):
    line = "0 ||| la x y ||| d= 1 ||| -1 ||| 0-2=0-2 ||| 0=0,2 1=-1 2=1 ||| 0=0 1=2 2=0"
    expected = list(Model(trained()).score(SOURCE, TARGET, "0-0 0-2 2-1").values())
    assert features_of(cli("rescore", *options(line)).out)["Context0"] == pytest.approx(expected)


@pytest.mark.parametrize("line", REFUSED)
def test_refusals_name_the_cure(line, options, refused):
    assert re.search(f"nbest:1: .*{REFUSED[line]}", refused("rescore", *options(line)))


def test_outside_lists(shared, trained, cli, refused, tmp_path):
    paths = sorted(shared.glob("outside/*.nbest"))
    assert len(paths) == 12
    for path in paths:
        arguments = ["rescore", "--model", trained("rnnlm"), "--nbest", path]
        if path.name.startswith(OUTSIDE_REFUSED):
            assert re.search(r":1: .*(put a space|decode without)", refused(*arguments))
        else:
            assert without_ours(cli(*arguments).out) == path.read_text()
        if path.name.startswith("joshua"):  # the cure works
            (tmp_path / "cured").write_text(path.read_text().replace("=", "= "))
            assert cli(*arguments[:-1], tmp_path / "cured", "--best").out.strip()


def test_outside_inis(shared, trained, cli, refused):
    for name in ("comments", "factored"):
        path = shared / f"outside/{name}.moses.ini"
        lines = cli("moses", "configure", path, "--model", trained()).out.splitlines()
        assert [line for line in lines if "Context0" not in line] == path.read_text().splitlines()
    old = shared / "outside/old-format.moses.ini"
    assert "convert-moses-ini-to-v2.perl" in refused(
        "moses", "configure", old, "--model", trained()
    )

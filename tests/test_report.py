import html
import re
import shutil
import subprocess

import pytest
import sacrebleu
import samples

MARKUP = "<script>document.title='run'</script> &amp; </dd><img src=x> {{7*7}}"
REFERENCES = ["a b c d e", "a b c d e f g h", f"one two three four {MARKUP}"]
BEFORE = ["a b c d e", "a b c d x y g h", f"one two three four {MARKUP}"]
AFTER = ["a b c d e", "a b c d e f g h", f"one two three <b> {MARKUP}"]


@pytest.fixture
def page(cli, tmp_path):
    names = {"reference": REFERENCES, "before": BEFORE, "<i>after": AFTER, "w": ["<u>0= 0.25"]}
    reference, before, after, weights = (
        samples.write_lines(tmp_path / name, lines) for name, lines in names.items()
    )
    options = ["--report", tmp_path / "page.html", "--source", reference, "--weights", weights]
    assert "BLEU" in cli("evaluate", *options, "--reference", reference, before, after).out
    return tmp_path / "page.html"


def test_the_page_has_the_figures_and_marks_the_changes(page):
    text = page.read_text()
    assert f"<b>{sacrebleu.corpus_bleu(AFTER, [REFERENCES], tokenize='none').score:.2f}</b>" in text
    band = sacrebleu.corpus_bleu(BEFORE[1:2], [REFERENCES[1:2]], tokenize="none").score
    assert re.search(rf"<td>8</td>\s*<td>1</td>\s*<td>{band:.1f}</td>\s*<td>100.0</td>", text)
    assert re.findall("<del>(.*?)</del>", text) == ["x y", "four"]
    assert re.findall("<ins>(.*?)</ins>", text) == ["e f", "&lt;b&gt;"]
    assert "2 sentences changed; by chrF, 1 for the better and 1 for the worse" in text
    assert "&lt;u&gt;0</td><td>0.25" in text
    assert not re.search("<(script|img|link|u>|i>after)|https?:", text)


def test_a_browser_shows_users_text_as_text(page, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no chromium on PATH")
    options = ["--headless", "--no-sandbox", f"--user-data-dir={tmp_path}/profile", "--dump-dom"]
    dom = subprocess.run(
        [browser, *options, page], capture_output=True, text=True, check=True
    ).stdout
    assert "<title>Translation report</title>" in dom
    assert dom.count(html.escape(MARKUP, quote=False)) == 4


def test_refusals(page, refused, tmp_path):
    files = ["--reference", tmp_path / "reference", tmp_path / "before"]
    assert "could be a reference or a system" in refused("evaluate", *files, "--seed", 1, page)
    assert "also an input" in refused("evaluate", "--report", tmp_path / "before", *files)
    assert "has 1 lines" in refused(
        "evaluate", "--report", page, "--source", tmp_path / "w", *files
    )

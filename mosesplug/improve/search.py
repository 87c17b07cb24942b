"""Choosing between the user's search and normal search, by which makes fewer search errors."""

import logging
import tempfile
from itertools import islice
from pathlib import Path

from mosesplug.formats.files import read_lines
from mosesplug.formats.ini import Ini
from mosesplug.formats.nbest import read_nbest
from mosesplug.improve.decoding import decode
from mosesplug.improve.inputs import Part

log = logging.getLogger(__name__)

_SENTENCES = 200  # totals need far fewer than BLEU would to tell two searches apart


def better_search(moses: Path, ini: Ini, stack: int, dev: Part, threads: int) -> Ini:
    """Cube pruning tries phrases in a context-free order, and can miss what context favours."""
    normal = ini.without(entry.number for entry in ini.section("early-discarding-threshold"))
    normal = normal.with_value("search-algorithm", 0).with_value("stack", stack)
    theirs, ours = (_mean_total(moses, each, dev, threads) for each in (ini, normal))
    winner = f"normal search with a stack of {stack}" if ours > theirs else "the ini's own search"
    log.info("%s finds better totals, by %.4f a sentence", winner, abs(ours - theirs))
    return normal if ours > theirs else ini


def _mean_total(moses: Path, ini: Ini, dev: Part, threads: int) -> float:
    lines = [line + b"\n" for line in islice(read_lines(dev.source), _SENTENCES)]
    with tempfile.TemporaryDirectory(dir=dev.source.parent) as directory:
        path, source, out, nbest = (Path(directory, n) for n in ("ini", "source", "out", "nbest"))
        path.write_bytes(ini.text())
        source.write_bytes(b"".join(lines))
        decode(moses, path, Part(source, [], len(lines)), threads, out, nbest, hypotheses=1)
        return sum(float(each.totals[0]) for each in read_nbest(nbest)) / len(lines)

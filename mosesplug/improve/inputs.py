"""Checking the user's files, and making the plain copies that Moses and every step can read."""

import contextlib
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.corpus import Corpus
from mosesplug.formats.files import open_output, read_lines, read_parallel, split_words
from mosesplug.formats.ini import Ini, ini_path
from mosesplug.formats.switches import SEARCH_OUTPUTS, Switches
from mosesplug.formats.weights import Weights
from mosesplug.moses.decoder import check_setup, check_table_links

log = logging.getLogger(__name__)

Rows = list[tuple[bytes, ...]]

# These would make Moses read or write a file of the user's, or print more than translations.
_DROPPED_SECTIONS = (
    *SEARCH_OUTPUTS,
    *("input-file", "n-best-list", "output-word-graph", "output-unknowns", "output-hypo-score"),
    *("report-segmentation", "report-segmentation-enriched", "print-id", "print-passthrough"),
)
_SAMPLE_LINES = 20_000


@dataclass(frozen=True)
class Part:
    """A dev or test set."""

    source: Path
    references: list[Path]
    size: int


def portable_ini(ini: Ini) -> Ini:
    """The user's system, made to run from any directory."""
    check_setup(ini)
    check_table_links(ini)
    Weights.of(ini)
    for feature in ini.features:
        if "tuneable-components" in feature.arguments:
            message = "only mert-moses.pl can tune with tuneable-components"
            raise MosesplugError(message, ini.path, feature.number)
        if path := feature.arguments.get("path"):
            absolute = Path(path).absolute()
            if not _files_of(absolute):
                raise MosesplugError(f"there is no file {absolute}", ini.path, feature.number)
            ini = ini.with_arguments(feature, {"path": ini_path(str(absolute))})
    switches = Switches([], ini)
    for section in _DROPPED_SECTIONS:
        switches.take(section)
    # Tuning replaces these sparse weights, so they must stand where the others do.
    rows = (split_words(line) for path in switches.take("weight-file") for line in read_lines(path))
    sparse = [b"= ".join(row).decode() for row in rows if row and not row[0].startswith(b"#")]
    return switches.ini.adding("weight", sparse)


def versions(ini: Ini, moses: Path) -> list[tuple[str, int, int]]:
    """Sizes and dates stand in for the contents of tables, which may be huge."""
    named = [line.arguments["path"] for line in ini.features if "path" in line.arguments]
    files = [moses, *(file for path in named for file in _files_of(Path(path)))]
    return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def _files_of(path: Path) -> list[Path]:
    """Moses adds a suffix such as .gz or .minphr, and some tables are directories."""
    if not path.parent.is_dir():
        return []
    found = (p for p in path.parent.iterdir() if f"{p.name}.".startswith(f"{path.name}."))
    return sorted(file for p in found for file in (p.iterdir() if p.is_dir() else [p]))


def copy_corpus(corpus: Corpus, copies: Sequence[Path]) -> Rows:
    """Returns the first pairs."""
    sample: Rows = []

    def rows() -> Iterable[tuple[bytes, ...]]:
        for chunk in corpus.chunks():
            found = list(zip(chunk.source_lines, chunk.target_lines, chunk.link_lines, strict=True))
            sample.extend(row[:2] for row in found[: _SAMPLE_LINES - len(sample)])
            yield from found

    _write_columns(rows(), copies)
    return sample


def copy_part(paths: Sequence[StrPath], stem: Path, training: Rows) -> Part:
    if not (rows := list(read_parallel(list(paths)))):
        raise MosesplugError("the file is empty", paths[0])
    sources, targets = (_words(training, side) for side in (0, 1))
    ours = _words(rows, 0)
    if len(ours & targets) > len(ours & sources):
        raise MosesplugError(
            "these words are like the corpus's target; give the source first, and check that "
            "--source and --target are not swapped",
            paths[0],
        )
    if (seen := len({row[:2] for row in rows} & set(training))) > len(rows) / 5:
        log.warning("%s: %d sentences are in the corpus, which flatters the model", paths[0], seen)
    copies = [stem.with_suffix(".source")]
    copies += [stem.with_suffix(f".reference{k}") for k in range(1, len(paths))]
    _write_columns(rows, copies)
    return Part(copies[0], copies[1:], len(rows))


def _words(rows: Rows, side: int) -> set[bytes]:
    return {word for row in rows for word in split_words(row[side])}


def _write_columns(rows: Iterable[tuple[bytes, ...]], paths: Sequence[Path]) -> None:
    with contextlib.ExitStack() as stack:
        streams = [stack.enter_context(open_output(path)) for path in paths]
        for row in rows:
            for stream, line in zip(streams, row, strict=True):
                stream.write(line + b"\n")

"""Finding the Moses executable, and the set-ups that we cannot score."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.files import read_lines
from mosesplug.formats.ini import FeatureLine, Ini
from mosesplug.formats.nbest import SEPARATOR
from mosesplug.formats.reading import Reading
from mosesplug.formats.switches import Switches
from mosesplug.models import opening
from mosesplug.rescore.checks import TABLE_LINKS_CURE

FEATURE_TYPE = "MosesPlug"
FACTOR_KEYS = ("input-factor", "output-factor")
REORDERING_TABLE = "LexicalReordering"
LIST_FIELDS = ("-print-alignment-info-in-n-best", "-include-segmentation-in-n-best")
NO_ADAPTER = (
    "this decoder has no adapter; run `mosesplug moses install` and rebuild bin/moses "
    "(moses2 is not supported), or use `mosesplug moses wrap`"
)

_TEXT_TABLE = "PhraseDictionaryMemory"
_TABLE_LINES = 1000  # that must all lack links before a table is refused


def find_moses(given: StrPath | None = None) -> Path:
    root = os.environ.get("MOSES_ROOT")
    wanted = given or (Path(root, "bin", "moses") if root else "moses")
    if (found := shutil.which(wanted)) is None:
        raise MosesplugError(f"cannot run {wanted}; name Moses with --moses, MOSES_ROOT or PATH")
    if Path(found).resolve().name.startswith("moses2"):
        raise MosesplugError("moses2 is not supported; use bin/moses from the same build", found)
    return Path(found).absolute()


def decoder_failure(decoder: Path, status: int, messages: bytes) -> MosesplugError:
    text = messages.decode(errors="replace")
    if ours := re.search(r"^mosesplug: error: (?!.*failed with status)(.*)", text, re.MULTILINE):
        return MosesplugError(ours[1], decoder)
    if f"{FEATURE_TYPE} is not registered" in text:
        return MosesplugError(NO_ADAPTER, decoder)
    last_words = " | ".join(text.strip().splitlines()[-3:])
    return MosesplugError(f"failed with status {status}: {last_words}", decoder)


def our_features(ini: Ini) -> list[FeatureLine]:
    return [feature for feature in ini.features if feature.type == FEATURE_TYPE]


def reordering_tables(ini: Ini) -> list[FeatureLine]:
    return [feature for feature in ini.features if feature.type == REORDERING_TABLE]


def check_setup(ini: Ini, option: Callable[[str], str] | None = None) -> None:
    """`option` gives a setting's value where switches may override the ini."""
    option = option or ini.value

    def refuse(section: str, message: str) -> MosesplugError:
        return MosesplugError(
            message, ini.path, next((e.number for e in ini.section(section)), None)
        )

    if not ini.features:
        cure = "scripts/training/convert-moses-ini-to-v2.perl converts an old one"
        raise refuse("feature", f"not a moses.ini with a [feature] section; {cure}")
    if option("search-algorithm") not in ("", "0", "1"):
        raise refuse("search-algorithm", "chart decoding is not supported; use algorithm 0 or 1")
    if option("inputtype") not in ("", "0"):
        raise refuse("inputtype", "lattices and confusion networks are not supported; use type 0")


def open_for_lists(switches: Switches, feature: FeatureLine) -> opening.AnyModel:
    """A model that finds, in Moses' input and in its lists, the factors that its line names."""
    arguments = feature.arguments
    if "path" not in arguments:
        raise MosesplugError("the feature line has no path=", switches.ini.path, feature.number)
    places = factor_places(switches, arguments, feature.number)
    model = opening.open_model(arguments["path"], arguments.get("precision", "int8"))
    model.reading = Reading(places, switches.value("factor-delimiter") or "|", model.reading.turn)
    return model


def factor_places(switches: Switches, arguments: dict[str, str], line: int | None) -> list[int]:
    places = []
    for key in FACTOR_KEYS:
        factor, present = arguments.get(key, "0"), factors_in(switches, key)
        if factor not in present:
            message = f"{key}={factor} is not among the [{key}s]; add it there"
            raise MosesplugError(message, switches.ini.path, line)
        places.append(present.index(factor))
    return places


def factors_in(switches: Switches, key: str) -> list[str]:
    if key == "output-factor" and switches.is_on("report-all-factors"):
        return list("0123")
    return switches.values(key + "s") or ["0"]


def has_adapter(moses: Path) -> bool:
    usage = subprocess.run([moses], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return FEATURE_TYPE.encode() in usage.stdout + usage.stderr


def check_table_links(ini: Ini) -> None:
    """Looks at the text tables that are there. The adapter catches the others as it decodes."""
    for feature in ini.features:
        path = feature.arguments.get("path", "")
        found = next((p for p in (path, path + ".gz") if Path(p).is_file()), None)
        if feature.type == _TEXT_TABLE and found:
            rows = [line.split(SEPARATOR) for line in islice(read_lines(found), _TABLE_LINES)]
            if not any(len(row) > 3 and b"-" in row[3] for row in rows):
                message = f"the phrase table has no word alignments; {TABLE_LINKS_CURE}"
                raise MosesplugError(message, found, 1)

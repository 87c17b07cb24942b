"""Finding the Moses executable, and the set-ups that we cannot score."""

import os
import shutil
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.files import read_lines
from mosesplug.formats.ini import FeatureLine, Ini
from mosesplug.formats.nbest import SEPARATOR
from mosesplug.formats.switches import Switches
from mosesplug.models import opening
from mosesplug.rescore.checks import TABLE_LINKS_CURE

FEATURE_TYPE = "MosesPlug"
REORDERING_TABLE = "LexicalReordering"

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


def our_features(ini: Ini) -> list[FeatureLine]:
    return [feature for feature in ini.features if feature.type == FEATURE_TYPE]


def reordering_tables(ini: Ini) -> list[FeatureLine]:
    return [feature for feature in ini.features if feature.type == REORDERING_TABLE]


def open_model(ini: Ini, feature: FeatureLine) -> opening.AnyModel:
    if "path" not in feature.arguments:
        raise MosesplugError("the feature line has no path=", ini.path, feature.number)
    return opening.open_model(feature.arguments["path"], feature.arguments.get("precision", "int8"))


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


def check_unfactored(switches: Switches, command: str) -> None:
    """The adapter picks one factor of each word. The rescorer reads words as they stand."""
    if switches.is_on("report-all-factors") or any(
        [feature.arguments.get(key, "0")] != (switches.values(key + "s") or ["0"])
        for feature in our_features(switches.ini)
        for key in ("input-factor", "output-factor")
    ):
        raise MosesplugError(
            f"{command} needs input and output that hold only the factor that the model reads; "
            "decoding with the adapter has no such limit",
            switches.ini.path,
        )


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

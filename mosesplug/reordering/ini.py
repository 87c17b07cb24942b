"""Pointing a moses.ini at a new reordering table."""

import logging
from pathlib import Path

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.files import compression_of
from mosesplug.formats.ini import FeatureLine, Ini, ini_path
from mosesplug.formats.reordering_type import ReorderingType
from mosesplug.formats.weights import Weights
from mosesplug.models.design import distinct_labels
from mosesplug.models.reordering.design import STARTING_WEIGHT
from mosesplug.moses.configure import language_model_weight
from mosesplug.moses.decoder import REORDERING_TABLE, check_setup, reordering_tables

log = logging.getLogger(__name__)


def with_table(ini: Ini, type_: ReorderingType, table: StrPath) -> tuple[Ini, FeatureLine]:
    """The ini with the table in place of its own, and that table's line."""
    check_setup(ini)
    if table == "-" or compression_of(table) not in (None, "gz"):
        raise MosesplugError("Moses reads a table only from a plain or a .gz file", table)
    for suffix in (".minlexr", ".binlexr.idx"):
        if (binary := Path(f"{table}{suffix}")).exists():
            raise MosesplugError("Moses would load this in place of the new table; move it", binary)
    if not reordering_tables(ini):
        (name,) = distinct_labels([REORDERING_TABLE], (line.name for line in ini.features))
        ini = ini.adding("feature", [f"{REORDERING_TABLE} name={name} input-factor=0"])
    line = _line_to_replace(ini, type_)
    if _type_of(line) != type_:
        weights = [round(STARTING_WEIGHT * language_model_weight(ini), 6)] * len(type_.columns)
        ini = ini.without_weights([line.name]).adding(
            "weight", Weights({line.name: weights}).lines()
        )
        line = next(feature for feature in ini.features if feature.name == line.name)
        ini = ini.with_arguments(
            line, {"num-features": str(len(weights)), "type": f"{type_}-allff"}
        )
        line = next(feature for feature in ini.features if feature.name == line.name)
        log.info("%s has a new type and starting weights, so tune again", line.name)
    # With an output factor Moses expects a target on every row, whatever the type.
    factor = line.arguments.get("output-factor", "0") if type_.has_target else None
    path = ini_path(str(Path(table).absolute()))
    ini = ini.with_arguments(line, {"output-factor": factor, "path": path})
    return ini, next(feature for feature in ini.features if feature.name == line.name)


def _type_of(line: FeatureLine) -> ReorderingType | None:
    try:
        return ReorderingType.parse(line.arguments.get("type", ""))
    except MosesplugError:
        return None


def _line_to_replace(ini: Ini, type_: ReorderingType) -> FeatureLine:
    lines = reordering_tables(ini)
    fitting = lines if len(lines) == 1 else [line for line in lines if _type_of(line) == type_]
    if len(fitting) != 1:
        message = f"of {len(lines)} reordering tables, exactly one must have the type {type_}"
        raise MosesplugError(message, ini.path, lines[0].number)
    return fitting[0]

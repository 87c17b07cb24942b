"""Adding models to a moses.ini."""

import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.ini import Ini, ini_path
from mosesplug.formats.weight_file import read_weight_file
from mosesplug.formats.weights import Weights
from mosesplug.models.design import Design, distinct_labels
from mosesplug.models.opening import check_searches, read_stored
from mosesplug.models.reordering.design import ReorderingDesign
from mosesplug.moses.decoder import (
    FACTOR_KEYS,
    FEATURE_TYPE,
    check_setup,
    check_table_links,
    our_features,
    reordering_tables,
)
from mosesplug.moses.libraries import libraries

log = logging.getLogger(__name__)

_LANGUAGE_MODELS = ("KENLM", "SRILM", "IRSTLM", "RANDLM", "DALM", "NeuralLM")


def configure(ini: Ini, models: Sequence[StrPath], keep_table: bool = False) -> Ini:
    """For the adapter. Every line of ours, old ones too, is pointed at this installation."""
    installation = {"shim": str(libraries().loader), "python": sys.executable}
    for path in models:
        check_searches(model_design(path), path)
    ini = with_models(ini, models, keep_table)
    for feature in our_features(ini):
        ini = ini.with_arguments(feature, {k: ini_path(v) for k, v in installation.items()})
    return ini


def with_models(ini: Ini, models: Sequence[StrPath], keep_table: bool = True) -> Ini:
    """A feature line and starting weights for each model that the ini does not have yet."""
    check_setup(ini)
    present = {os.path.realpath(line.arguments.get("path", "")) for line in our_features(ini)}
    paths = [
        ini_path(str(Path(p).absolute())) for p in models if os.path.realpath(p) not in present
    ]
    if not paths and not present:
        raise MosesplugError("name a weight file with --model")
    designs = [model_design(path) for path in paths]
    if any(design.needs_links for design in designs):
        check_table_links(ini)

    labels = distinct_labels((d.name for d in designs), (line.name for line in ini.features))
    scale = language_model_weight(ini) / (len(our_features(ini)) + len(paths)) ** 0.5
    features, weights = [], {}
    for label, path, design in zip(labels, paths, designs, strict=True):
        starts = design.features.values()
        factors = design.factors if isinstance(design, Design) and any(design.factors) else ()
        features.append(
            f"{FEATURE_TYPE} name={label} num-features={len(starts)} path={path}"
            + "".join(f" {key}={factor}" for key, factor in zip(FACTOR_KEYS, factors, strict=False))
        )
        weights[label] = [round(scale * start, 6) for start in starts]
    ini = ini.adding("feature", features).adding("weight", Weights(weights).lines())
    if not keep_table and any(isinstance(design, ReorderingDesign) for design in designs):
        for table in reordering_tables(ini):
            ini = ini.without([table.number]).without_weights([table.name])
            log.info("the reordering model replaces %s; --keep-table keeps both", table.name)
    return ini


def model_design(path: StrPath) -> Design | ReorderingDesign:
    """Of a weight file that an ini can name."""
    ini_path(str(Path(path).absolute()))
    if Path(path).is_fifo():
        raise MosesplugError("an ini cannot name a pipe; give the weight file itself", path)
    return read_stored(read_weight_file(path)).design


def language_model_weight(ini: Ini) -> float:
    """The unit for starting weights: Moses' weights have no fixed scale."""
    weights = Weights.of(ini)
    names = [line.name for line in ini.features if line.type in _LANGUAGE_MODELS]
    total = sum(max(weights.values.get(name, [0])[0], 0) for name in names)
    tuned = [w for name, ws in weights.values.items() if name not in weights.hidden for w in ws]
    return total or 0.1 * sum(map(abs, tuned))

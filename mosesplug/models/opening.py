"""Opening a weight file that may hold either kind of model."""

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.weight_file import WeightFile, read_weight_file
from mosesplug.models.design import REORDERING_KEY, Design, check_precision
from mosesplug.models.model import Model
from mosesplug.models.reordering.design import ReorderingDesign
from mosesplug.models.reordering.model import ReorderingModel
from mosesplug.models.reordering.stored import StoredReordering
from mosesplug.models.stored import StoredModel

AnyModel = Model | ReorderingModel


def read_stored(file: WeightFile) -> StoredModel | StoredReordering:
    return (StoredReordering if REORDERING_KEY in file.settings else StoredModel).read(file)


def open_model(path: StrPath, precision: str = "int8") -> AnyModel:
    """Reordering models are small, and always work in float32."""
    check_precision(precision)
    file = read_weight_file(path)
    return ReorderingModel(file) if REORDERING_KEY in file.settings else Model(file, precision)


def can_search(design: Design | ReorderingDesign) -> bool:
    return not (isinstance(design, Design) and design.preset.turn)


def check_searches(design: Design | ReorderingDesign, path: StrPath) -> None:
    if not can_search(design):
        raise MosesplugError(
            f"the preset {design.preset_name} needs whole translations, so it cannot run inside "
            "Moses; use it with `rescore` or `moses wrap`",
            path,
        )

"""`mosesplug inspect`: what a weight file holds."""

from typing import Any

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.weight_file import read_weight_file
from mosesplug.models.design import View
from mosesplug.models.stored import StoredModel


def summarise(path: StrPath) -> dict[str, Any]:
    file = read_weight_file(path)
    model = StoredModel.read(file)
    design = model.design
    return {
        "format_version": file.version,
        "checksum": f"{file.checksum:08x}",
        "name": design.name,
        "features": list(design.preset.features),
        "preset": design.preset_name,
        "kind": design.kind,
        "hidden": design.hidden,
        "classes": len(model.lexicon.class_starts) - 1,
        "parameters": sum(array.size for array in model.parameters.values()),
        **{f"{view}_entries": size for view, size in model.lexicon.sizes.items()},
        **model.training,
    }


def vocabulary_text(path: StrPath, view: View) -> bytes:
    vocabularies = StoredModel.open(path).lexicon.vocabularies
    if view not in vocabularies:
        raise MosesplugError(
            f"this model has only these vocabularies: {', '.join(vocabularies)}", path
        )
    return vocabularies[view].spellings.tobytes() + b"\n"

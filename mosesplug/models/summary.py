"""`mosesplug inspect`: what a weight file holds."""

from typing import Any

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.weight_file import read_weight_file
from mosesplug.models.opening import read_stored
from mosesplug.models.stored import StoredModel


def summarise(path: StrPath) -> dict[str, Any]:
    file = read_weight_file(path)
    model = read_stored(file)
    if isinstance(model, StoredModel):
        design, sizes = model.design, model.lexicon.sizes
        classes = len(model.lexicon.class_starts) - 1
        shape = {"kind": design.kind, "hidden": design.hidden, "classes": classes}
        shape["factors"] = list(design.factors)
    else:
        sizes = {side: len(words) for side, words in model.words.items()}
        shape = {"type": str(model.design.type), "counted_pairs": len(model.frequent.keys)}
    return {
        "format_version": file.version,
        "checksum": f"{file.checksum:08x}",
        "name": model.design.name,
        "features": list(model.design.features),
        "preset": model.design.preset_name,
        **shape,
        "parameters": sum(array.size for array in model.parameters.values()),
        **{f"{view}_entries": size for view, size in sizes.items()},
        **model.training,
    }


def vocabulary_text(path: StrPath, view: str) -> bytes:
    model = read_stored(read_weight_file(path))
    texts: dict[str, bytes]
    if isinstance(model, StoredModel):
        texts = {name: v.spellings.tobytes() for name, v in model.lexicon.vocabularies.items()}
    else:
        texts = {side: b"\n".join(words.words) for side, words in model.words.items()}
    if view not in texts:
        raise MosesplugError(f"this model has only these vocabularies: {', '.join(texts)}", path)
    return texts[view] + b"\n"

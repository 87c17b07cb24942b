"""Adding the adapter to a Moses source tree, and taking it out again."""

from pathlib import Path

from mosesplug.errors import MosesplugError
from mosesplug.formats.files import replacing
from mosesplug.moses.libraries import SOURCES

_FILES = ("MosesPlugFeature.h", "MosesPlugFeature.cpp", "mosesplug.h")
_MARK = b"added by mosesplug"
# For each of Moses' files: a line of theirs, and ours that goes before it.
_EDITS = {
    "moses/FF/Factory.cpp": [
        (b'#include "moses/FF/OSM-Feature/', b'#include "moses/FF/MosesPlugFeature.h" //'),
        (b"MOSES_FNAME(OpSequenceModel)", b"  MOSES_FNAME(MosesPlug); //"),
    ],
    "Jamroot": [(b"external-lib z ;", b"requirements += <linkflags>-ldl ; #")],
}


def install(root: Path) -> bool:
    """Returns whether anything changed. Unchanged files keep their dates, to save a rebuild."""
    _check_tree(root)
    contents = {root / "moses/FF" / name: (SOURCES / name).read_bytes() for name in _FILES}
    for name, edits in _EDITS.items():
        lines = _original_lines(root / name)
        for anchor, ours in edits:
            place = next(
                (i for i, line in enumerate(lines) if line.strip().startswith(anchor)), None
            )
            if place is None:
                message = f"no line starts with {anchor.decode()!r}; is this a modified Moses?"
                raise MosesplugError(message, root / name)
            lines.insert(place, b"%b %b\n" % (ours, _MARK))
        contents[root / name] = b"".join(lines)
    return _write(contents)


def uninstall(root: Path) -> bool:
    _check_tree(root)
    changed = _write({root / name: b"".join(_original_lines(root / name)) for name in _EDITS})
    for path in (root / "moses/FF" / name for name in _FILES):
        changed |= path.exists()
        path.unlink(missing_ok=True)
    return changed


def _check_tree(root: Path) -> None:
    header = root / "moses/FF/FeatureFunction.h"
    if root.resolve().name == "moses2" and not header.is_file():
        raise MosesplugError(
            "moses2 is not supported; name the tree above, and run bin/moses", root
        )
    if not all(path.is_file() for path in (header, *(root / name for name in _EDITS))):
        raise MosesplugError("not a Moses source tree, which holds Jamroot and moses/FF", root)
    if b"AllOptions::ptr" not in header.read_bytes():
        raise MosesplugError("this Moses is older than 4.0; update it, or use `moses wrap`", root)


def _original_lines(path: Path) -> list[bytes]:
    return [line for line in path.read_bytes().splitlines(keepends=True) if _MARK not in line]


def _write(contents: dict[Path, bytes]) -> bool:
    stale = {p: text for p, text in contents.items() if not p.exists() or p.read_bytes() != text}
    for path, text in stale.items():
        with replacing(path) as stream:
            stream.write(text)
    return bool(stale)

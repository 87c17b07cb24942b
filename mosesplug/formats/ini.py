"""moses.ini, read as Moses reads it and edited without disturbing other lines."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.files import read_lines, split_words


@dataclass(frozen=True)
class Entry:
    section: str
    text: str  # without its comment
    number: int


@dataclass(frozen=True)
class FeatureLine:
    type: str
    name: str
    arguments: dict[str, str]
    number: int


@dataclass(frozen=True)
class Ini:
    path: StrPath
    lines: tuple[str, ...]

    @classmethod
    def read(cls, path: StrPath) -> "Ini":
        return cls(path, tuple(line.decode() for line in read_lines(path)))

    def text(self) -> bytes:
        return "".join(line + "\n" for line in self.lines).encode()

    @cached_property
    def _entries(self) -> list[Entry]:
        section, entries = "", []
        for number, line in enumerate(self.lines, 1):
            text = line.partition("#")[0].strip(" \t\r")
            if text.startswith("[") and text.endswith("]"):
                section = text[1:-1]
            elif text:
                entries.append(Entry(section, text, number))
        return entries

    def section(self, name: str) -> list[Entry]:
        """The entries of a section. Those before the first heading have the name ''."""
        return [entry for entry in self._entries if entry.section == name]

    def value(self, section: str, default: str = "") -> str:
        return next((entry.text for entry in self.section(section)), default)

    @cached_property
    def features(self) -> list[FeatureLine]:
        features, unnamed = [], Counter[str]()
        for entry in self.section("feature"):
            type_, *pairs = (word.decode() for word in split_words(entry.text.encode()))
            if stray := [pair for pair in pairs if "=" not in pair]:
                message = f"expected key=value, found {stray[0]!r}; a path cannot hold spaces here"
                raise MosesplugError(message, self.path, entry.number)
            arguments = {key: value for key, _, value in (pair.partition("=") for pair in pairs)}
            name = arguments.get("name") or f"{type_}{unnamed[type_]}"
            unnamed[type_] += "name" not in arguments
            features.append(FeatureLine(type_, name, arguments, entry.number))
        return features

    def adding(self, section: str, lines: Iterable[str]) -> "Ini":
        if entries := self.section(section):
            end = entries[-1].number
            return Ini(self.path, (*self.lines[:end], *lines, *self.lines[end:]))
        return Ini(self.path, (*self.lines, "", f"[{section}]", *lines))

    def with_value(self, section: str, value: object) -> "Ini":
        if not (entries := self.section(section)):
            return self.adding(section, [str(value)])
        return self._with_line(entries[0].number, str(value))

    def with_arguments(self, feature: FeatureLine, arguments: Mapping[str, str | None]) -> "Ini":
        """None removes an argument."""
        merged = {**feature.arguments, **arguments}
        pairs = (f"{key}={value}" for key, value in merged.items() if value is not None)
        _, mark, comment = self.lines[feature.number - 1].partition("#")
        line = " ".join([feature.type, *pairs, mark + comment]).rstrip()
        return self._with_line(feature.number, line)

    def _with_line(self, number: int, line: str) -> "Ini":
        return Ini(self.path, (*self.lines[: number - 1], line, *self.lines[number:]))

    def without(self, numbers: Iterable[int]) -> "Ini":
        """Blanks those lines, so that Moses' messages and ours still point at the right ones."""
        gone = set(numbers)
        lines = ("" if number in gone else line for number, line in enumerate(self.lines, 1))
        return Ini(self.path, tuple(lines))

    def without_weights(self, names: Collection[str]) -> "Ini":
        entries = self.section("weight")
        return self.without(e.number for e in entries if e.text.partition("=")[0] in names)


def is_true(flag: str) -> bool:
    """A switch with no value is on."""
    return flag.lower() not in ("0", "false", "no", "n")


def ini_path(path: str) -> str:
    """Refuse what a feature line cannot hold: it has no quoting."""
    if any(character in path for character in " \t\r\n#"):
        raise MosesplugError(
            "moses.ini cannot hold a path with white space or '#'; move it, or link to it", path
        )
    return path

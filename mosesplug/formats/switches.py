"""Moses' command line, on top of the ini whose sections it overrides."""

import re
from collections.abc import Sequence

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.ini import Ini, is_true

HYPOTHESES = 300  # asked of Moses for each sentence
SEARCH_OUTPUTS = (  # what Moses can write about its search, beside translations and lists
    *("alignment-output-file", "print-alignment-info", "lattice-samples", "translation-details"),
    *("output-search-graph", "output-search-graph-extended", "output-search-graph-hypergraph"),
)

_SWITCH = re.compile(r"--?([^\d-].*)")  # not a negative number, and not `-`
_LONG_NAMES = {
    "con": "consensus-decoding",
    "f": "config",
    "i": "input-file",
    "lmbr": "lminimum-bayes-risk",
    "mbr": "minimum-bayes-risk",
    "osg": "output-search-graph",
    "T": "translation-details",
    "xi": "xml-input",
}


class Switches:
    def __init__(self, arguments: Sequence[str], ini: Ini) -> None:
        self.ini = ini
        self._given: dict[str, list[str]] = {}
        values: list[str] | None = None
        for argument in arguments:
            if switch := _SWITCH.fullmatch(argument):
                values = []  # only the first use of a switch counts
                self._given.setdefault(_LONG_NAMES.get(switch[1], switch[1]), values)
            elif values is None:
                raise MosesplugError(f"expected a Moses switch, found {argument!r}")
            else:
                values.append(argument)

    @classmethod
    def with_ini(cls, arguments: Sequence[str], default: StrPath) -> "Switches":
        switches = cls(arguments, Ini(default, ()))
        switches.ini = Ini.read(next(iter(switches.take("config")), default))
        return switches

    def has(self, name: str) -> bool:
        return name in self._given or bool(self.ini.section(name))

    def values(self, name: str) -> list[str]:
        return self._given.get(name) or [entry.text for entry in self.ini.section(name)]

    def value(self, name: str) -> str:
        return next(iter(self.values(name)), "")

    def is_on(self, name: str) -> bool:
        return self.has(name) and is_true(self.value(name))

    def take(self, name: str) -> list[str]:
        """A setting's values, which Moses will then see neither here nor in the ini."""
        values = self.values(name)
        self.ini = self.ini.without(entry.number for entry in self.ini.section(name))
        self._given.pop(name, None)
        return values

    def arguments(self) -> list[str]:
        return [word for name, values in self._given.items() for word in (f"-{name}", *values)]

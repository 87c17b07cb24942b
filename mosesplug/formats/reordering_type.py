"""The types of Moses' lexicalised reordering models, such as `phrase-mslr-bidirectional-fe`."""

from dataclasses import astuple, dataclass

from mosesplug.errors import MosesplugError

UNITS = ("wbe", "phrase", "hier")  # in the order of an extract line's slots
LABELS = ("mono", "swap", "dleft", "dright", "other", "nomono")  # as extract lines have them
DIRECTIONS = ("backward", "forward")

# The columns of one direction, and the column of each label; -1 where a label is too coarse.
_ORIENTATIONS = {
    "msd": (("mono", "swap", "other"), (0, 1, 2, 2, 2, -1)),
    "mslr": (("mono", "swap", "dleft", "dright"), (0, 1, 2, 3, -1, -1)),
    "monotonicity": (("mono", "nomono"), (0, 1, 1, 1, 1, 1)),
    "leftright": (("right", "left"), (0, 1, 1, 0, -1, -1)),
}
_PARTS = {
    "unit": UNITS,
    "orientation": tuple(_ORIENTATIONS),
    "direction": (*DIRECTIONS, "bidirectional"),
    "condition": ("fe", "f"),
}


@dataclass(frozen=True)
class ReorderingType:
    unit: str
    orientation: str
    direction: str
    condition: str

    @classmethod
    def parse(cls, text: str) -> "ReorderingType":
        """As in train-model.perl, parts come in any order, and unit and direction are optional."""
        words = text.replace("unidirectional", "backward").removesuffix("-allff").split("-")
        given = {part: word for word in words for part in _PARTS if word in _PARTS[part]}
        parts = {"unit": "wbe", "direction": "backward"} | given
        if len(given) < len(words) or len(parts) < len(_PARTS):
            form = ", then ".join("|".join(choices) for choices in _PARTS.values())
            raise MosesplugError(
                f"{text!r} is not a type such as phrase-mslr-bidirectional-fe: expected {form}"
            )
        return cls(**parts)

    def __str__(self) -> str:
        return "-".join(astuple(self))

    @property
    def has_target(self) -> bool:
        return self.condition == "fe"

    @property
    def label_columns(self) -> tuple[int, ...]:
        return _ORIENTATIONS[self.orientation][1]

    @property
    def width(self) -> int:
        """The orientations of one direction. A joint label is backward * width + forward."""
        return len(_ORIENTATIONS[self.orientation][0])

    @property
    def directions(self) -> tuple[str, ...]:
        return DIRECTIONS if self.direction == "bidirectional" else (self.direction,)

    @property
    def columns(self) -> tuple[str, ...]:
        names = _ORIENTATIONS[self.orientation][0]
        return tuple(f"{direction}-{name}" for direction in self.directions for name in names)

"""What a reordering model is. docs/reordering.md describes the presets."""

from dataclasses import dataclass, replace

from mosesplug.errors import MosesplugError
from mosesplug.formats.reordering_type import ReorderingType
from mosesplug.models.design import REORDERING_LABEL, check_name

PRESETS = {"edges": "", "sentence": "Sentence", "kong2017": "Kong"}  # with the ends of their names
STARTING_WEIGHT = 0.5  # every value's starting weight, against the LM's


@dataclass(frozen=True)
class ReorderingDesign:
    preset_name: str
    type: ReorderingType
    name: str

    needs_links = False

    def __post_init__(self) -> None:
        if self.preset_name not in PRESETS:
            raise MosesplugError(f"there is no preset {self.preset_name!r}")
        check_name(self.name)

    @classmethod
    def choose(
        cls, preset_name: str, type_: ReorderingType, name: str | None
    ) -> "ReorderingDesign":
        if preset_name == "sentence":
            # Finer columns can be all but constant, and then tuning gives them wild weights.
            type_ = replace(type_, unit="phrase", orientation="monotonicity")
        return cls(preset_name, type_, name or REORDERING_LABEL + PRESETS[preset_name])

    @property
    def features(self) -> dict[str, float]:
        """Each value that the model reports, and its starting weight against the LM's."""
        return dict.fromkeys(self.type.columns, STARTING_WEIGHT)

    @property
    def reads_sentence(self) -> bool:
        return self.preset_name == "sentence"

    @property
    def is_recursive(self) -> bool:
        return self.preset_name == "kong2017"

"""What a model is: its network, what that reads and what it predicts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING, Literal

from mosesplug.errors import MosesplugError

if TYPE_CHECKING:
    from mosesplug.formats.reading import Reading

View = Literal["tuple", "source", "target"]  # the three ways to see a step
VIEWS: tuple[View, ...] = ("tuple", "source", "target")

PAPER_KINDS = {"phrasal": "Phrasal", "word1": "WordI", "word2": "WordII"}
DEFAULT_KIND = "word2"
PRECISIONS = ("int8", "float32")
FEATURE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*")  # all that mert-moses.pl accepts


@dataclass(frozen=True)
class Preset:
    label: str  # the start of the feature's name
    network: Literal["context", "elman"]
    reads: tuple[View, ...]  # of each earlier step
    predicts: View
    sees_source: bool = False  # of the step that it predicts
    kind: str | None = None  # None leaves the kind of tuple to the user
    hidden: int = 480
    classes: int = 300
    turn: Literal["", "mirror", "swap"] = ""  # a turned model needs whole translations

    def memory(self, hidden: int) -> int:
        """The context model leans on the source: half the units lose no BLEU, and save time."""
        return hidden // 2 if self.network == "context" else hidden

    @property
    def smoothing(self) -> float:
        """The probability spread evenly over seen items, which keeps them above unseen ones."""
        return 0.0 if self.network == "context" else 0.01

    @property
    def features(self) -> dict[str, float]:
        """Each value that the model reports, and its starting weight against the LM's."""
        if self.network == "context":
            return {"target": 1.0, "position": 0.5, "role": 0.5, "unknown": -1.0}
        return {"log-probability": 0.5, "unknown": 0.0}


_CONTEXT = Preset(
    "Context", "context", ("source", "target"), "target", True, "positional", 256, 192
)
PRESETS = {
    "context": _CONTEXT,
    "context-backward": replace(_CONTEXT, label="ContextBackward", turn="mirror"),
    "context-inverse": replace(_CONTEXT, label="ContextInverse", turn="swap"),
    "rnntsm": Preset("RNNTSM", "elman", ("tuple",), "tuple"),
    "frnntsm": Preset("FRNNTSM", "elman", VIEWS, "tuple"),
    "frnntsm-source": Preset("FRNNTSMSource", "elman", VIEWS, "source"),
    "frnntsm-target": Preset("FRNNTSMTarget", "elman", VIEWS, "target", sees_source=True),
    "rnnlm": Preset("RNNLM", "elman", ("target",), "target", kind="target"),
}
BEST_SET = ("context", "context-backward", "context-inverse")

NGRAM_LABEL = "Ngram"
REORDERING_LABEL = "Reordering"
REORDERING_KEY = "reordering"  # in the settings of a reordering model's file, and of no other

INPUT_SCALE = 3  # input vectors are stored this much shorter, so they learn this much faster
_HIDDEN_MULTIPLE = 32  # kernels work on 16 units at once, and the source LSTMs have half each


@dataclass(frozen=True)
class Design:
    """The settings that scoring needs, as the weight file stores them."""

    preset_name: str
    kind: str
    name: str
    hidden: int
    memory: int  # the units of the recurrent layer
    factors: Sequence[int] = ()  # of source and target; a model with none reads whole words
    delimiter: str = "|"  # between factors

    def __post_init__(self) -> None:
        if len(self.factors) not in (0, 2) or not all(f in range(100) for f in self.factors):
            raise MosesplugError("a factor is a number from 0 to 99")
        if len(str.split(self.delimiter)) != 1:
            raise MosesplugError("the factor delimiter cannot be empty or hold white space")
        if self.kind not in ([self.preset.kind] if self.preset.kind else PAPER_KINDS):
            raise MosesplugError(f"the preset {self.preset_name} has no tuples of kind {self.kind}")
        check_name(self.name)
        if self.hidden <= 0 or self.hidden % _HIDDEN_MULTIPLE:
            raise MosesplugError(f"the hidden size must be a multiple of {_HIDDEN_MULTIPLE}")
        if self.memory not in (self.hidden, self.preset.memory(self.hidden)):
            raise MosesplugError(f"{self.memory} recurrent units do not fit {self.hidden} hidden")

    @classmethod
    def choose(
        cls, preset_name: str, kind: str | None, name: str | None, hidden: int | None
    ) -> "Design":
        """Fill in what the user left open."""
        preset = PRESETS[preset_name]
        kind = preset.kind or kind or DEFAULT_KIND
        name = name or preset.label + PAPER_KINDS.get(kind, "")
        hidden = hidden or preset.hidden
        return cls(preset_name, kind, name, hidden, preset.memory(hidden))

    @property
    def preset(self) -> Preset:
        return PRESETS[self.preset_name]

    @property
    def features(self) -> dict[str, float]:
        return self.preset.features

    @property
    def reading(self) -> "Reading":
        from mosesplug.formats.reading import Reading  # `--help` imports this file, and not Numba

        return Reading(self.factors, self.delimiter, self.preset.turn)

    @property
    def needs_links(self) -> bool:
        return self.kind != "target"


def check_name(name: str) -> None:
    if not FEATURE_NAME.fullmatch(name):
        raise MosesplugError(f"the name {name!r} must be a letter followed by letters and digits")


def check_precision(precision: str) -> None:
    if precision not in PRECISIONS:
        raise MosesplugError(f"the precision must be int8 or float32, not {precision!r}")


def distinct_labels(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Each name with the lowest counter that is still free, in Moses' manner."""
    labels, used = [], set(taken)
    for name in names:
        labels.append(next(f"{name}{n}" for n in count() if f"{name}{n}" not in used))
        used.add(labels[-1])
    return labels


def is_our_label(label: str) -> bool:
    return label.startswith((NGRAM_LABEL, REORDERING_LABEL, *(p.label for p in PRESETS.values())))

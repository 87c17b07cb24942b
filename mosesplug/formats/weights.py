"""Feature weights: the `[weight]` section of a moses.ini, alone or in a whole ini."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.features import Features, Layout, describe, is_sparse, parse_labelled
from mosesplug.formats.ini import Ini, is_true
from mosesplug.kernel.struct import Doubles


@dataclass(frozen=True)
class Weights:
    values: dict[str, list[float]]
    path: StrPath = "weights"
    numbers: dict[str, int] = field(default_factory=dict)
    hidden: frozenset[str] = frozenset()  # features that Moses leaves out of its lists

    @classmethod
    def read(cls, path: StrPath) -> "Weights":
        return cls.of(Ini.read(path))

    @classmethod
    def of(cls, ini: Ini) -> "Weights":
        values: dict[str, list[float]] = {}
        numbers: dict[str, int] = {}
        for entry in ini.section("weight") or ini.section(""):
            try:
                line = parse_labelled(entry.text.encode())
            except ValueError as error:
                raise MosesplugError(f"in the weights, {error}", ini.path, entry.number) from None
            values |= line  # as in Moses, a later line wins
            numbers |= dict.fromkeys(line, entry.number)
        if not values:
            raise MosesplugError(
                "no weights: expected [weight] and lines like 'LM0= 0.5'", ini.path
            )
        hidden = {name for name in values if name.startswith("UnknownWordPenalty")}
        for feature in ini.features:
            if not is_true(feature.arguments.get("tuneable", "")):
                hidden.add(feature.name)
            elif (mask := feature.arguments.get("tuneable-components")) and feature.name in values:
                shown = map(is_true, mask.split(","))
                values[feature.name] = [
                    w for w, s in zip(values[feature.name], shown, strict=False) if s
                ]
        return cls(values, ini.path, numbers, frozenset(hidden))

    def lines(self) -> list[str]:
        return [f"{label}= {' '.join(map(weight_text, ws))}" for label, ws in self.values.items()]

    def put_in(self, ini: Ini) -> Ini:
        """The ini with these weights, and its own for any other features."""
        return ini.without_weights(self.values).adding("weight", self.lines())

    def dense(self, layout: Layout, optional: Callable[[str], object] = lambda _: False) -> Doubles:
        """The weights of a list's dense features. An `optional` label may lack one, and gets 0."""
        for label in self.values:
            if label not in layout and label not in self.hidden and not is_sparse(label):
                raise MosesplugError(
                    f"a weight for {label}, but the list has only {describe(layout)}; add the "
                    "model that scores it, or remove the weight",
                    self.path,
                    self.numbers.get(label),
                )
        vector = []
        for label, count in layout.items():
            if label not in self.values and not optional(label):
                raise MosesplugError(
                    f"no weight for the list's feature {label}; add `{label}={' 0' * count}` to "
                    "leave it out, or find one with `mosesplug tune`",
                    self.path,
                )
            weights = self.values.get(label, [0.0] * count)
            if len(weights) != count:
                message = f"{label} has {len(weights)} weights, but {count} values in the list"
                raise MosesplugError(message, self.path, self.numbers.get(label))
            vector += weights
        return np.array(vector)

    def totals(
        self, features: Features, optional: Callable[[str], object] = lambda _: False
    ) -> Doubles:
        """As in Moses, a sparse feature with no weight counts for nothing."""
        totals: Doubles = (features.dense * self.dense(features.layout, optional)).sum(axis=1)
        for row, label, value in features.sparse:
            totals[row] += value * self.values.get(label, [0.0])[0]
        return totals


def weight_text(weight: float) -> str:
    """No exponent, which some of Moses' scripts cannot read."""
    return np.format_float_positional(weight + 0.0, 7, fractional=False, trim="-")

"""Slow and obvious reordering: counting, Table 1, and the networks in float64."""

from collections import Counter, defaultdict

import numpy as np

COLUMNS = {
    "msd": ["mono", "swap", "dleft dright other"],
    "mslr": ["mono", "swap", "dleft", "dright"],
    "monotonicity": ["mono", "swap dleft dright other nomono"],
    "leftright": ["mono dright", "swap dleft"],
}


def column(orientation, label):
    return next(i for i, labels in enumerate(COLUMNS[orientation]) if label in labels.split())


def count_rules(lines, type_):
    """{(pair, backward, forward): count}"""
    unit, orientation, _, condition = type_.split("-")
    counts = Counter()
    for line in lines:
        f, e, slots, *weight = line.split("|||")
        labels = slots.split("|")[["wbe", "phrase", "hier"].index(unit)].split()
        pair = "".join(" ".join(side.split()) + " ||| " for side in [f, e][: len(condition)])
        weight = float(np.float32(weight[0])) if weight else 1
        counts[pair, *(column(orientation, label) for label in labels)] += weight
    return counts


def table(rules, type_, smoothing=0.5):
    _, orientation, direction, _ = type_.split("-")
    rows = defaultdict(lambda: np.zeros((2, len(COLUMNS[orientation]))))
    for (pair, backward, forward), count in rules.items():
        rows[pair][[0, 1], [backward, forward]] += count
    sides = {"backward": [0], "forward": [1], "bidirectional": [0, 1]}[direction]
    return "".join(
        pair + " ".join(f"{p:g}" for c in rows[pair][sides] + smoothing for p in c / sum(c)) + "\n"
        for pair in sorted(rows, key=str.encode)
    )


def merges_into(short, long):
    """Table 1, for rules as (source words, target words, backward, forward); 0 is monotone."""
    (a, b, o1, o2), (f, e, o3, o4) = short, long

    def inside(part, whole):
        return any(whole[i : i + len(part)] == part for i in range(1, len(whole) - len(part)))

    return (len(a) < len(f) and len(b) < len(e)) and (
        (f[-len(a) :] == a and e[-len(b) :] == b and (o1, o2) == (0, o4))
        or (f[: len(a)] == a and e[: len(b)] == b and (o1, o2) == (o3, 0))
        or (inside(a, f) and inside(b, e) and o1 == o2 == 0)
    )


def log_softmax(logits):
    return logits - np.logaddexp.reduce(logits)


class Reference:
    def __init__(self, stored):
        self.design, self.words = stored.design, stored.words
        self.w = {name: array.astype(np.float64) for name, array in stored.parameters.items()}

    def vectors(self, side, words):
        known = self.words[side].words
        entries = [known.index(w.encode()) + 2 if w.encode() in known else 1 for w in words]
        return self.w[f"vectors.{side}"][entries]

    def layer(self, name, inputs):
        return inputs @ self.w[f"{name}.weight"].T + self.w[f"{name}.bias"]

    def outputs(self, source, target):
        target = self.vectors("target", target if self.design.type.has_target else [])
        if self.design.is_recursive:
            nodes = list(np.tanh(np.vstack([source, target])))
            while len(nodes) > 1:
                pairs = np.hstack([nodes[:-1], nodes[1:]])
                parents = np.tanh(self.layer("encoder", pairs))
                rebuilt = np.tanh(parents @ self.w["encoder.weight"] + self.w["decoder_bias"])
                best = ((rebuilt - pairs) ** 2).sum(axis=1).argmin()
                nodes[best : best + 2] = [parents[best]]
            inputs, squash = nodes[0], np.tanh
        else:
            parts = []
            for side in (source, target):
                words = side if len(side) else 0 * source
                parts += [words[0], words[-1], words.mean(axis=0), np.eye(8)[min(len(side), 7)]]
            inputs, squash = np.hstack(parts), lambda x: np.maximum(x, 0)
        return self.layer("head", squash(self.layer("second", squash(self.layer("first", inputs)))))

    def joint(self, f, e):
        """The network's opinion alone."""
        return np.exp(log_softmax(self.outputs(self.vectors("source", f), e)))

    def lstm(self, name, inputs):
        w = {k: self.w[f"{name}.{k}_l0"] for k in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")}
        state = cell = np.zeros(inputs.shape[1] // 2)
        states = []
        for x in inputs:
            gates = w["weight_ih"] @ x + w["weight_hh"] @ state + w["bias_ih"] + w["bias_hh"]
            admit, keep, _, emit = np.split(1 / (1 + np.exp(-gates)), 4)
            cell = keep * cell + admit * np.tanh(np.split(gates, 4)[2])
            state = emit * np.tanh(cell)
            states.append(state)
        return np.array(states)

    def sentence_values(self, source, phrases):
        x = np.vstack([self.w["vectors.source"][0], self.vectors("source", source)])
        x = x + np.hstack([self.lstm("rightward", x), self.lstm("leftward", x[::-1])[::-1]])
        keys, size = np.hsplit(self.layer("keys", x), 2), x.shape[1]

        def logits(span, e, direction, places):
            terms = np.split(self.outputs(x[span], e), 2)[direction]
            jumps = [np.clip(p - (span[0] if p < span[0] else span[-1]), -14, 14) for p in places]
            return keys[direction][places] @ terms[:size] + terms[
                size + 14 + np.array(jumps)
            ], terms

        values, before, left = np.zeros((2, 2)), ([0], []), list(range(1, len(x)))
        for start, f, e, _ in phrases:
            span = list(range(start + 1, start + 1 + len(f)))
            jumped = int(span[0] != before[0][-1] + 1)
            others = [p for p in range(len(x)) if p not in span]
            values[0, jumped] += log_softmax(logits(span, e, 0, others)[0])[
                others.index(before[0][-1])
            ]
            ahead, terms = logits(*before, 1, left)
            gaps = [[p == left[0], p - 1 not in left, p + 1 not in left] for p in left]
            values[1, jumped] += log_softmax(ahead + gaps @ terms[-3:])[left.index(span[0])]
            before, left = (span, e), [p for p in left if p not in span]
        return values.ravel()

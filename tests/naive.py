"""Slow, obvious versions of the kernels, on strings and in float64, with no code in common."""

import math
from collections import Counter

import numpy as np

UNKNOWN, BOUNDARY = "<unk>", "</s>"


def units(source, target, links):
    """Minimal units as (source positions, target positions), then the unaligned source words."""
    cuts = [
        cut
        for cut in range(len(target) + 1)
        if not {s for s, t in links if t < cut} & {s for s, t in links if t >= cut}
    ]
    found = [
        (sorted({s for s, t in links if start <= t < end}), list(range(start, end)))
        for start, end in zip(cuts, cuts[1:], strict=False)  # noqa: RUF007
    ]
    return found + [([s], []) for s in range(len(source)) if all(s != i for i, _ in links)]


def tuples(kind, source, target, links):
    """Each tuple as (source side, target side) in the notation of `mosesplug tuples`."""
    if kind == "target":
        return [("NULL", word) for word in target]
    if kind == "positional":
        return [
            (source[s] if s >= 0 else "NULL", word)
            for s, word in zip(first_links(target, links), target, strict=True)
        ]
    found = []
    for sources, targets in units(source, target, links):
        f, e = [source[s] for s in sources], [target[t] for t in targets]
        if kind == "word2":
            longest = max(len(f), len(e))
            f, e = (side + ["NULL"] * (longest - len(side)) for side in (f, e))
            found += zip(f, e, strict=True)
        elif kind == "word1" and len(f) == 1 and e:
            found += [(f[0], word) for word in e]
        elif kind == "word1" and len(e) == 1 and f:
            found += [(word, e[0]) for word in f]
        else:
            sides = [
                "<long>" if kind == "word1" and len(side) > 5 else "_".join(side) or "NULL"
                for side in (f, e)
            ]
            found.append(tuple(sides))
    return found


def first_links(target, links):
    return [min((s for s, j in links if j == t), default=-1) for t in range(len(target))]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def log_softmax(logits):
    return logits - np.logaddexp.reduce(logits)


class Reference:
    """A stored model, given the corpus that it was trained on."""

    def __init__(self, stored, corpus):
        self.design, self.preset = stored.design, stored.design.preset
        self.w = {name: array.astype(np.float64) for name, array in stored.parameters.items()}
        self.starts = stored.lexicon.class_starts.tolist()
        self.ids = {
            view: {t: i for i, t in enumerate(v.spellings.tobytes().decode().split("\n"))}
            for view, v in stored.lexicon.vocabularies.items()
        }
        view = self.preset.predicts
        pairs = [pair for sentence in corpus for pair in tuples(self.design.kind, *sentence)]
        self.seen = {self.text(view, pair): pair for pair in pairs}
        rare = [pair for text, pair in self.seen.items() if text not in self.ids[view]]
        self.sharers = Counter(self.entry(view, pair) for pair in rare)
        self.seen[BOUNDARY] = (BOUNDARY, BOUNDARY)

    @staticmethod
    def text(view, pair):
        if pair[0] == BOUNDARY:
            return BOUNDARY
        return {"tuple": ":".join(pair), "source": pair[0], "target": pair[1]}[view]

    def entry(self, view, pair):
        tried = [self.text(view, pair), f"{pair[0]}:{UNKNOWN}", f"{UNKNOWN}:{pair[1]}", UNKNOWN]
        return next(self.ids[view][text] for text in tried if text in self.ids[view])

    def vector(self, view, pair, table=None):
        return 3 * self.w[f"vectors.{table or view}"][self.entry(view, pair)]

    def affine(self, name, x):
        return self.w[f"{name}.weight"] @ x + self.w.get(f"{name}.bias", 0)

    def output(self, hidden, entry, vectors):
        class_ = max(c for c, start in enumerate(self.starts) if start <= entry)
        members = slice(self.starts[class_], self.starts[class_ + 1])
        within = log_softmax(vectors[members] @ hidden + self.w["output.bias"][members])
        return (
            log_softmax(self.affine("output.classes", hidden))[class_]
            + within[entry - members.start]
        )

    def score(self, source, target, links):
        pairs = tuples(self.design.kind, source, target, links)
        view = self.preset.predicts
        unknown = sum(self.text(view, pair) not in self.ids[view] for pair in pairs)
        if self.preset.network == "context":
            return [*self.context(source, target, links), unknown]
        return [self.smoothed(pairs, self.elman(pairs)), unknown]

    def smoothed(self, pairs, scores):
        view, floor, total = self.preset.predicts, 0.01 / len(self.seen), 0
        for pair, score in zip([*pairs, (BOUNDARY, BOUNDARY)], scores, strict=True):
            if self.text(view, pair) in self.seen:
                share = 1 / max(self.sharers[self.entry(view, pair)], 1)
                total += math.log(0.99 * share * math.exp(score) + floor)
            else:
                total += math.log(floor * math.exp(score))
        return total

    def elman(self, pairs):
        """Equations 2 to 5 to the letter, with the stored weights rescaled for a sigmoid layer."""
        recurrent = 4 * self.w["recurrent.weight"]
        bias = 2 * (self.w["recurrent.bias"] - self.w["recurrent.weight"].sum(axis=1))
        hidden, scores = np.full(self.design.hidden, 0.5), []
        sequence = [(BOUNDARY, BOUNDARY), *pairs, (BOUNDARY, BOUNDARY)]
        for k in range(1, len(sequence)):
            inputs = sum(2 * self.vector(view, sequence[k - 1]) for view in self.preset.reads)
            if self.preset.sees_source:
                inputs = inputs + 2 * self.vector("source", sequence[k], "current")
            hidden = sigmoid(inputs + recurrent @ hidden + bias)
            entry = self.entry(self.preset.predicts, sequence[k])
            scores.append(self.output(2 * hidden - 1, entry, self.w["output_vectors"]))
        return scores

    def lstm(self, name, inputs):
        w = {
            part: self.w[f"{name}.{part}_l0"]
            for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        }
        state = cell = np.zeros(w["weight_hh"].shape[1])
        states = []
        for x in inputs:
            gates = w["weight_ih"] @ x + w["weight_hh"] @ state + w["bias_ih"] + w["bias_hh"]
            admit, keep, candidate, emit = np.split(gates, 4)
            cell = sigmoid(keep) * cell + sigmoid(admit) * np.tanh(candidate)
            state = sigmoid(emit) * np.tanh(cell)
            states.append(state)
        return np.array(states)

    def context(self, source, target, links):
        embedded = np.array([self.vector("source", (word, "")) for word in source])
        both = [self.lstm("rightward", embedded), self.lstm("leftward", embedded[::-1])[::-1]]
        words = embedded + np.hstack(both)
        positions = first_links(target, links)
        linked = {s for s, _ in links}
        role = sum(
            log_softmax(self.affine("role", word))[0 if s in positions else 1 if s in linked else 2]
            for s, word in enumerate(words)
        )
        slots = dict(zip([-2, -1], self.w["end_and_null"], strict=True)) | dict(enumerate(words))
        steps = [(-2, BOUNDARY), *zip(positions, target, strict=True)]
        inputs = [np.hstack([self.vector("target", ("", word)), slots[s]]) for s, word in steps]
        target_score = position_score = 0
        for k, state in enumerate(self.lstm("history", inputs)):
            terms, used = self.affine("jump", state), [s for s in positions[:k] if s >= 0]
            logits = np.array([state @ self.affine("key", slot) for slot in slots.values()])
            for s in range(len(source)):
                jump = np.clip(s - (used[-1] if used else -1), -14, 14)
                logits[s + 2] += terms[jump + 14] + terms[-1] * (s in used)
            pointer = log_softmax(logits)
            position_score += pointer[positions[k] + 2 if k < len(target) else 0]
            if k < len(target):
                attended = np.exp(pointer) @ np.array(list(slots.values()))
                hidden = np.tanh(
                    self.affine("from_state", state)
                    + self.affine("from_chosen", slots[positions[k]])
                    + self.affine("from_attended", attended)
                )
                entry = self.entry("target", ("", target[k]))
                target_score += self.output(hidden, entry, self.w["vectors.target"])
        return target_score, position_score, role

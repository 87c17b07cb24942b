"""An artificial language pair and a weak decoder for it. Nothing here is real text.

The source has English word order and no inflection. The target puts adjectives after their noun
and the verb last, marks gender and case on articles, drops "does", and translates some nouns
by the verb that they go with. The decoder translates word by word and knows none of that.
"""

import argparse
import itertools
import math
import random
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

_SYLLABLES = [c + v for c in "bdgklmnprstv" for v in "aeiou"]
AMBIGUOUS = ("bank", "bat", "key", "mouse", "nail", "seal", "spring")
NOUNS = (*AMBIGUOUS, "bird", "boat", "book", "cat", "child", "dog", "fish", "fox", "horse", "tree")
ADJECTIVES = ("big", "green", "old", "quiet", "red", "small", "wet", "young")
VERBS = ("draws", "finds", "follows", "hears", "hides", "lifts", "sees", "sells")

_names = random.Random(0).sample(["".join(p) for p in itertools.product(_SYLLABLES, repeat=2)], 50)
_STEM = dict(
    zip([*NOUNS, *ADJECTIVES, *VERBS, *(f"{n}2" for n in AMBIGUOUS)], _names, strict=False)
)


@dataclass(frozen=True)
class Pair:
    source: list[str]
    target: list[tuple[str, int | None]]  # each word with the source position that it translates

    @property
    def text(self) -> str:
        return " ".join(word for word, _ in self.target)

    @property
    def links(self) -> str:
        return " ".join(f"{s}-{t}" for t, (_, s) in enumerate(self.target) if s is not None)


def draw_pair(draw: random.Random) -> Pair:
    source: list[str] = []
    target: list[tuple[str, int | None]] = []
    verb = draw.choice(VERBS)

    def noun_phrase(case: str) -> None:
        noun, start = draw.choice(NOUNS), len(source)
        adjectives = draw.sample(ADJECTIVES, draw.choice((0, 1, 1, 2)))
        source.extend([draw.choice(("the", "a")), *adjectives, noun])
        sense = f"{noun}2" if noun in AMBIGUOUS and VERBS.index(verb) % 2 else noun
        gender = "aoi"[NOUNS.index(noun) % 3]
        target.append((("l" if source[start] == "the" else "un") + gender + case, start))
        target.append((_STEM[sense], len(source) - 1))
        target.extend((_STEM[word] + gender, start + k) for k, word in enumerate(adjectives, 1))

    noun_phrase("")
    if draw.random() < 0.2:
        source.append("does")
    verb_position = len(source)
    source.append(verb)
    noun_phrase("m")
    if draw.random() < 0.4:
        target.append(("e", len(source)))
        source.append("and")
        noun_phrase("m")
    target.append((_STEM[verb], verb_position))
    if VERBS.index(verb) < 3:
        target.append(("su", None))
    return Pair([*source, "."], [*target, (".", len(source))])


def decode(pair: Pair, table: dict[str, Counter[str]], draw: random.Random, size: int) -> list[str]:
    """N-best lines without their ids: the reference, damaged at random and scored word by word."""
    lines = {}
    for _ in range(size):
        target, score = [], 0.0
        for word, position in pair.target:
            if position is not None:
                choices = table[pair.source[position]]
                if draw.random() < 0.35:
                    word = draw.choices(list(choices), list(choices.values()))[0]
                score += math.log((choices[word] + 1) / choices.total())
            target.append((word, position))
        if draw.random() < 0.5:
            k = draw.randrange(len(target) - 2)
            target[k : k + 2] = target[k + 1], target[k]
        positions = [-1, *(position for _, position in target if position is not None)]
        distortion = -sum(abs(b - a - 1) for a, b in itertools.pairwise(positions))
        guess, total = Pair(pair.source, target), score + 0.3 * distortion
        features = f"Distortion0= {distortion} TranslationModel0= {score:.5f}"
        lines[f"{guess.text}  ||| {features} ||| {total:.5f} ||| {guess.links} "] = total
    return sorted(lines, key=lines.__getitem__, reverse=True)


def write_data(directory: Path, training: int = 3000, held_out: int = 200, size: int = 50) -> None:
    """Writes train, dev and test as .src, .tgt and .align, and dev and test as .nbest too."""
    draw = random.Random(1)
    table: dict[str, Counter[str]] = defaultdict(Counter)
    for name, count in (("train", training), ("dev", held_out), ("test", held_out)):
        pairs = [draw_pair(draw) for _ in range(count)]
        files = {
            "src": [" ".join(pair.source) for pair in pairs],
            "tgt": [pair.text for pair in pairs],
            "align": [pair.links for pair in pairs],
        }
        if name == "train":
            for pair in pairs:
                for word, position in pair.target:
                    if position is not None:
                        table[pair.source[position]][word] += 1
        else:
            lists = (decode(pair, table, draw, size) for pair in pairs)
            files["nbest"] = [f"{i} ||| {line}" for i, lines in enumerate(lists) for line in lines]
        for suffix, lines in files.items():
            (directory / f"{name}.{suffix}").write_text("".join(line + "\n" for line in lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=write_data.__doc__)
    parser.add_argument("directory", type=Path)
    (output := parser.parse_args().directory).mkdir(exist_ok=True)
    write_data(output)

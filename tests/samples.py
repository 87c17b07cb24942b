"""Seeded sentences, derivations and files for the tests."""

import math
import random
from collections import Counter, defaultdict

import toy


def sentences(seed, count):
    """Toy pairs as (source, target, links), with rare words and every shape of alignment."""
    draw = random.Random(seed)
    found = []
    for _ in range(count):
        pair = toy.draw_pair(draw)
        source, target = list(pair.source), pair.text.split()
        links = {
            (s, t) for t, (_, s) in enumerate(pair.target) if s is not None and draw.random() < 0.95
        }
        for side in (source, target):
            if draw.random() < 0.4:
                side[draw.randrange(len(side))] = f"rare{draw.randrange(300)}"
        for s, t in sorted(links):
            if draw.random() < 0.06:
                near = (s + draw.randint(-1, 1), t + draw.randint(-3, 3))
                links.add((near[0] % len(source), near[1] % len(target)))
        found.append((source, target, sorted(links)))
    return found


def link_text(links):
    return " ".join(f"{s}-{t}" for s, t in links)


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def write_corpus(directory, corpus, stem="train"):
    sources, targets, links = zip(*corpus, strict=True)
    return (
        write_lines(directory / f"{stem}.src", map(" ".join, sources)),
        write_lines(directory / f"{stem}.tgt", map(" ".join, targets)),
        write_lines(directory / f"{stem}.align", map(link_text, links)),
    )


def corpus_options(paths):
    return ["--source", paths[0], "--target", paths[1], "--alignment", paths[2]]


def nbest_line(sentence, target, links, features="LM0= -1", total=-1):
    return f"{sentence} ||| {' '.join(target)}  ||| {features} ||| {total} ||| {link_text(links)} "


def consistent(links, source_span, target_span):
    return all((s in source_span) == (t in target_span) for s, t in links)


def phrase(sentence, source_span, target_span):
    """(start, source, target, links) with links counted within the phrase."""
    source, target, links = sentence
    inside = [(s - source_span.start, t - target_span.start) for s, t in links if s in source_span]
    return (
        source_span.start,
        [source[s] for s in source_span],
        [target[t] for t in target_span],
        inside,
    )


def segmentation(sentence, draw):
    """A random derivation that the links allow. Phrases may have an empty target."""
    source, target, links = sentence
    for attempt in range(200, -1, -1):
        cuts = [s for s in range(1, len(source)) if draw.random() < attempt / 300]
        spans = [range(a, b) for a, b in zip([0, *cuts], [*cuts, len(source)], strict=True)]
        anchor = {
            span: min((t for s, t in links if s in span), default=draw.randint(0, len(target)))
            for span in spans
        }
        spans.sort(key=lambda span: (anchor[span], any(s in span for s, _ in links)))
        starts = [0] + [anchor[span] - (draw.random() < 0.2) for span in spans[1:]]
        targets = [range(a, b) for a, b in zip(starts, [*starts[1:], len(target)], strict=True)]
        pairs = list(zip(spans, targets, strict=True))
        if starts == sorted(starts) and all(consistent(links, *pair) for pair in pairs):
            return [phrase(sentence, *pair) for pair in pairs]
    raise AssertionError("one phrase always works")


def phrase_spans(sentence):
    source, target, links = sentence
    for start in range(len(source)):
        for end in range(start + 1, min(start + 3, len(source)) + 1):
            span = range(start, end)
            linked = [t for s, t in links if s in span]
            for extra in (0, 1) if linked else ():
                targets = range(min(linked), min(max(linked) + 1 + extra, len(target)))
                if consistent(links, span, targets):
                    yield span, targets


def write_extract(path, corpus):
    """Unsorted, with the same mslr labels in all three slots."""
    lines = []
    for sentence in corpus:
        source, target, links = sentence
        corners = [*links, (-1, -1), (len(source), len(target))]
        for span, targets in phrase_spans(sentence):
            labels = []
            for edge, near, far, sign in (
                (targets[0] - 1, span[0] - 1, span[-1] + 1, 1),
                (targets[-1] + 1, span[-1] + 1, span[0] - 1, -1),
            ):
                s = next((s for s, t in corners if t == edge), -sign * 99)
                side = "dright" if sign * (s - near) < 0 else "dleft"
                labels.append({near: "mono", far: "swap"}.get(s, side))
            _, f, e, _ = phrase(sentence, span, targets)
            lines.append(
                f"{' '.join(f)} ||| {' '.join(e)} ||| {' | '.join([' '.join(labels)] * 3)}"
            )
    return write_lines(path, lines)


def segment_text(phrases):
    fields, done = [], 0
    for start, f, e, _ in phrases:
        ranges = ((start, start + len(f) - 1), (done, done + len(e) - 1))
        fields.append("=".join(f"{a}-{b}" if a < b else str(a) for a, b in ranges))
        done += len(e)
    return " ".join(fields)


def write_phrase_table(path, corpus, with_links=True):
    counts, alignments = defaultdict(Counter), {}
    for sentence in corpus:
        for spans in phrase_spans(sentence):
            _, f, e, inside = phrase(sentence, *spans)
            counts[" ".join(f)][" ".join(e)] += 1
            alignments[" ".join(f), " ".join(e)] = link_text(inside) if with_links else ""
    rows = [
        f"{f} ||| {e} ||| {n / options.total():.6f} ||| {alignments[f, e]} ||| 1 1 1 ||| |||"
        for f, options in counts.items()
        for e, n in options.items()
    ]
    return write_lines(path, sorted(rows))


def write_bigram_model(path, token_lines):
    """An ARPA file, and its natural-log score of a sentence."""
    padded = [["<s>", *tokens, "</s>"] for tokens in token_lines]
    words = Counter(word for line in padded for word in line) + Counter(["<unk>"])
    pairs = Counter(pair for line in padded for pair in zip(line, line[1:], strict=False))  # noqa: RUF007
    one = {word: round(math.log10(n / words.total()), 4) for word, n in words.items()}
    two = {pair: round(math.log10(0.7 * n / words[pair[0]]), 4) for pair, n in pairs.items()}
    lines = ["\\data\\", f"ngram 1={len(one)}", f"ngram 2={len(two)}", "", "\\1-grams:"]
    lines += [f"{value}\t{word}\t-0.5" for word, value in one.items()]
    lines += ["", "\\2-grams:", *(f"{value}\t{a} {b}" for (a, b), value in two.items())]
    write_lines(path, [*lines, "", "\\end\\"])

    def score(tokens):
        line = ["<s>", *(token if token in one else "<unk>" for token in tokens), "</s>"]
        steps = zip(line, line[1:], strict=False)  # noqa: RUF007
        return math.log(10) * sum(two.get((a, b), one[b] - 0.5) for a, b in steps)

    return score


def write_moses_system(directory, corpus, with_links=True):
    table = write_phrase_table(directory / "phrase-table", corpus, with_links)
    write_bigram_model(directory / "lm.arpa", [target for _, target, _ in corpus])
    ini, factors = directory / "moses.ini", "input-factor=0 output-factor=0"
    ini.write_text(f"""# a toy system
[input-factors]
0

[mapping]
0 T 0

[distortion-limit]
8

[stack]
30

[cube-pruning-pop-limit]
100

[feature]
UnknownWordPenalty
WordPenalty
PhraseDictionaryMemory name=TranslationModel0 num-features=1 path={table} {factors}
Distortion
KENLM name=LM0 factor=0 path={directory}/lm.arpa order=2

[weight]
UnknownWordPenalty0= 1
WordPenalty0= -0.3
TranslationModel0= 0.2
Distortion0= 0.05
LM0= 0.2  # a comment
""")
    return ini

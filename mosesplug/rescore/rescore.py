"""Adding features to an n-best list and ranking it again, a sentence at a time."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from mosesplug.errors import MosesplugError
from mosesplug.formats.column import Column, joined
from mosesplug.formats.features import Features, parse_features, with_feature
from mosesplug.formats.nbest import FEATURES, SEPARATOR, TOTAL, Hypotheses
from mosesplug.formats.sentences import Sentences, TooLong, parse_segments
from mosesplug.formats.weights import Weights
from mosesplug.kernel.sentences import MAX_WORDS
from mosesplug.kernel.struct import Doubles
from mosesplug.models.design import distinct_labels, is_our_label
from mosesplug.models.ngram import NgramModel
from mosesplug.models.reordering.model import ReorderingModel
from mosesplug.rescore import checks
from mosesplug.rescore.checks import Scorer
from mosesplug.rescore.source import Source
from mosesplug.threads import in_order

log = logging.getLogger(__name__)

NewTotals = Callable[[Hypotheses, Features], Doubles]  # from the lines as read and new features


def labelled(scorers: Sequence[Scorer]) -> dict[str, Scorer]:
    return dict(zip(distinct_labels(scorer.name for scorer in scorers), scorers, strict=True))


def weighted(weights: Weights, base: Weights | None = None) -> NewTotals:
    """With `base`, the weights that made the list, the part of a total that it hides is kept."""

    def totals(old: Hypotheses, features: Features) -> Doubles:
        hidden = 0 if base is None else old.totals - base.totals(old.features, is_our_label)
        return weights.totals(features) + hidden

    return totals


@dataclass(frozen=True)
class Rescorer:
    scorers: dict[str, Scorer]  # by label
    new_totals: NewTotals | None = None  # without it, totals and order stay as they are
    threads: int = 1
    checks_text: bool = True  # for unknown words and missing links, which takes a fair sample
    skips_long: bool = False  # gives a sentence past the limit zeros, as inside Moses

    def run(self, nbest: Iterator[Hypotheses], source: Source) -> Iterator[Hypotheses | None]:
        """An item for each source line, which is None where the list has no entry."""
        parsed = self._parsed(nbest, source)
        if self.scorers and self.checks_text:
            first = list(islice(parsed, checks.SAMPLE_SENTENCES))
            tops = [(item[0], next(item[1].each())) for item in first if item]
            for scorer in self.scorers.values():
                checks.check_vocabulary(
                    scorer, [old.read(top, scorer.reading) for old, top in tops]
                )
            parsed = chain(first, parsed)
        return in_order(lambda item: item and self._rescored(*item), parsed, self.threads)

    @property
    def needs_links(self) -> bool:
        return any(
            scorer.kind if isinstance(scorer, NgramModel) else scorer.design.needs_links
            for scorer in self.scorers.values()
        )

    @property
    def needs_segments(self) -> bool:
        return any(isinstance(scorer, ReorderingModel) for scorer in self.scorers.values())

    def _parsed(
        self, nbest: Iterator[Hypotheses], source: Source
    ) -> Iterator[tuple[Hypotheses, Sentences] | None]:
        link_count, needs_links = checks.LinkCount(), self.needs_links
        skipped = 0
        for line, hypotheses in source.beside(nbest):
            if hypotheses is None:
                yield None
                continue
            sentences = checks.parse(line, hypotheses, needs_links)
            if needs_links and self.checks_text:
                link_count.add(hypotheses.path, sentences)
            if self.needs_segments:
                sentences = _segmented(sentences, hypotheses)
            try:
                if self.scorers:
                    sentences.check_lengths(hypotheses.path, hypotheses.numbers)
            except TooLong:
                if not self.skips_long:
                    raise
                skipped += 1
                log.warning("skipping a sentence of over %d words (%d so far)", MAX_WORDS, skipped)
                sentences = _emptied(sentences)
            yield hypotheses, sentences
        link_count.check()

    def _rescored(self, old: Hypotheses, sentences: Sentences) -> Hypotheses:
        columns, layout = list(old.columns), dict(old.features.layout)
        for label, scorer in self.scorers.items():
            values = scorer.score_sentences(old.read(sentences, scorer.reading))
            if layout.get(label, values.shape[1]) != values.shape[1]:
                message = f"{label} is another feature here; train the model with another --name"
                raise MosesplugError(message, old.path, old.numbers[0])
            columns[FEATURES] = with_feature(columns[FEATURES], layout, label, values)
            layout[label] = values.shape[1]
        if self.new_totals is None:
            return replace(old, columns=columns)

        # From the printed values, so that one pass and two give the same totals.
        features = old.features
        if self.scorers:
            features = parse_features(columns[FEATURES], layout, old.path, old.numbers)
        totals = self.new_totals(old, features)
        end = b" " if len(columns) > TOTAL + 1 else b""
        columns[TOTAL] = Column.printed(b" %.7g" + end, totals)
        order = np.argsort(-totals, kind="stable")
        return replace(old, columns=[column[order] for column in columns], totals=totals[order])


def list_text(hypotheses: Hypotheses | None, most: int | None = None) -> bytes:
    if hypotheses is None:
        return b""
    return joined([column[:most] for column in hypotheses.columns], SEPARATOR, b"\n").text


def best_text(hypotheses: Hypotheses | None) -> bytes:
    text = hypotheses.texts[int(hypotheses.totals.argmax())] if hypotheses else b""
    return text.strip(b" \t") + b"\n"


def _emptied(sentences: Sentences) -> Sentences:
    """As many translations of nothing, which every model scores as 0."""
    blanks, place = [b""] * len(sentences.target_lines), ("", range(len(sentences.target_lines)))
    empty = Sentences.parse([b""], blanks, blanks, *place)
    return replace(empty, segments=parse_segments(blanks, empty, *place))


def _segmented(sentences: Sentences, hypotheses: Hypotheses) -> Sentences:
    path, numbers = hypotheses.path, hypotheses.numbers
    if (lines := hypotheses.segmentations) is None:
        message = "the list has no segmentations; decode with -include-segmentation-in-n-best"
        raise MosesplugError(message, path, numbers[0])
    return replace(sentences, segments=parse_segments(lines, sentences, path, numbers))

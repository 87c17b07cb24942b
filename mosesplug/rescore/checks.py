"""Catching a list that the models can score, but not meaningfully."""

import logging
from collections.abc import Sequence

import numpy as np

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.nbest import Hypotheses
from mosesplug.formats.sentences import Sentences
from mosesplug.models.design import PAPER_KINDS
from mosesplug.models.model import Model
from mosesplug.models.ngram import NgramModel
from mosesplug.models.opening import AnyModel

log = logging.getLogger(__name__)

Scorer = AnyModel | NgramModel

TABLE_LINKS_CURE = "build it with train-model.perl's default alignments, without -no-word-alignment"
SAMPLE_SENTENCES = 50

_ENOUGH_WORDS = 2000  # to be sure that links are missing
_VIEW_NAMES = {"tuple": "tuples", "source": "source words", "target": "target words"}


def no_links(path: StrPath, line: int | None = None) -> MosesplugError:
    return MosesplugError(
        "the list has no word alignments; decode with -print-alignment-info-in-n-best, and if "
        f"that adds none, the phrase table lacks them: {TABLE_LINKS_CURE}",
        path,
        line,
    )


def parse(source: bytes, hypotheses: Hypotheses, with_links: bool) -> Sentences:
    links = hypotheses.links if with_links else [b""] * len(hypotheses)
    if links is None:
        raise no_links(hypotheses.path, hypotheses.numbers[0])
    return Sentences.parse([source], hypotheses.texts, links, hypotheses.path, hypotheses.numbers)


class LinkCount:
    """One line without links is all unaligned, but a whole list without them is a mistake."""

    path: StrPath = ""
    words = links = translations = 0

    def add(self, path: StrPath, sentences: Sentences) -> None:
        self.path = path
        self.words += len(sentences.target.keys)
        self.links += len(sentences.links.pairs)
        self.translations = self.translations or _count_translations(sentences)
        if self.words >= _ENOUGH_WORDS:
            self.check()

    def check(self) -> None:
        # Moses links the unknown words that it copies, even when its table has no links.
        if not self.translations and 2 * self.links < self.words:
            raise no_links(self.path)


def _count_translations(sentences: Sentences) -> int:
    """The links between unlike words."""
    sources, targets = sentences.links.pairs.T
    starts = sentences.target.offsets[:-1].repeat(np.diff(sentences.links.offsets))
    return int((sentences.source.keys[sources] != sentences.target.keys[starts + targets]).sum())


def check_vocabulary(scorer: Scorer, sample: Sequence[Sentences]) -> None:
    if isinstance(scorer, Model):
        _check_model(scorer, sample)
    elif isinstance(scorer, NgramModel):
        _check_ngram_model(scorer, sample)


def _check_model(model: Model, sample: Sequence[Sentences]) -> None:
    unseen, items = model.lexicon.count_unseen(sample, model.design.kind)
    for view in sorted(unseen, key=list(_VIEW_NAMES).index, reverse=True):
        rate, usual = unseen[view] / max(items[view], 1), model.unseen_rates[view]
        if unseen[view] > 2 and rate > min(3 * usual + 0.05, (1 + usual) / 2):
            _warn(model.path, f"{rate:.0%} of the {_VIEW_NAMES[view]} (in training, {usual:.0%})")
            return


def _check_ngram_model(model: NgramModel, sample: Sequence[Sentences]) -> None:
    known = model.known_share(sample, model.kind)
    if known >= 0.5:
        return
    if model.kind is None and model.known_share(sample, "word2") > known:
        choices = ", ".join(f"--lm {kind}:{model.path}" for kind in PAPER_KINDS)
        raise MosesplugError(f"this is a model of tuples; say which kind: {choices}", model.path)
    _warn(model.path, f"{1 - known:.0%} of the {'tuples' if model.kind else 'target words'}")


def _warn(path: StrPath, share: str) -> None:
    log.warning(
        "%s: %s are unknown to this model. Check that the text has the tokenisation and case of "
        "the training corpus, and that source and target are not swapped",
        path,
        share,
    )

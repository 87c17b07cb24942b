"""A loaded reordering model: the Python API."""

import threading
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.reading import FIRST_FACTORS
from mosesplug.formats.reordering_table import estimate
from mosesplug.formats.sentences import Sentences, one_line, parse_segments, parse_words
from mosesplug.formats.weight_file import WeightFile, read_weight_file
from mosesplug.kernel.reordering.network import classify_all, make_work
from mosesplug.kernel.reordering.scoring import score_translations
from mosesplug.kernel.reordering.session import grow, make_session
from mosesplug.kernel.sentences import Words
from mosesplug.kernel.session import FULL, State
from mosesplug.models.reordering.bind import bind
from mosesplug.models.reordering.stored import StoredReordering


class ReorderingModel:
    """A model of phrase order. Threads may share one, and they score in parallel."""

    def __init__(self, path: StrPath | WeightFile) -> None:
        file = path if isinstance(path, WeightFile) else read_weight_file(path)
        stored = StoredReordering.read(file)
        self.path, self.design, self.words = file.path, stored.design, stored.words
        self.name, self.features = stored.design.name, tuple(stored.design.features)
        self.reading = FIRST_FACTORS
        self.bound = bind(stored)
        self._local = threading.local()

    def probabilities(self, source: str, target: str = "") -> dict[str, float]:
        """The row that a reordering table would have for a phrase pair."""
        sources, targets = (parse_words([one_line(side)]) for side in (source, target))
        if not len(sources.keys):
            raise MosesplugError("the source phrase is empty")
        row = estimate(self.classify(sources, targets), self.design.type)[0]
        return dict(zip(self.features, row.tolist(), strict=True))

    def check_classifies(self) -> None:
        if self.design.reads_sentence:
            raise MosesplugError(
                "this model needs whole sentences, so it works only as a live feature; for "
                "phrase pairs alone, train one on --extract",
                self.path,
            )

    def classify(self, sources: Words, targets: Words) -> NDArray[np.float64]:
        """For each parsed phrase pair, the probability of each joint label."""
        self.check_classifies()
        if not self.design.type.has_target:
            targets = Words(keys=targets.keys, offsets=np.zeros_like(targets.offsets))
        lengths = np.diff(sources.offsets + targets.offsets)
        joint, network = np.empty((len(lengths), self.design.type.width**2)), self.bound.network
        classify_all(network, make_work(network, lengths.max(initial=0)), sources, targets, joint)
        return joint

    def score(self, source: str, target: str, segmentation: str) -> dict[str, float]:
        """The values of one translation. `segmentation` is as Moses lists it: "2=0 0-1=1-2"."""
        values = self.score_all(source, [(target, segmentation)])[0]
        return dict(zip(self.features, values.tolist(), strict=True))

    def score_all(
        self, source: str, translations: Iterable[tuple[str, str]]
    ) -> NDArray[np.float64]:
        """A row of values for each (target, segmentation). Each phrase pair is encoded once."""
        rows = [(one_line(target), one_line(phrases)) for target, phrases in translations]
        if not rows:
            return np.zeros((0, len(self.features)))
        targets, lines = zip(*rows, strict=True)
        place = ("translation", range(1, len(rows) + 1))
        sentences = Sentences.parse([one_line(source)], targets, [b""] * len(rows), *place)
        sentences.check_lengths(*place)
        segments = parse_segments(lines, sentences, *place)
        sentences = replace(sentences, segments=segments)
        return self.score_sentences(self.reading.of(sentences, ("source", place[0]), place[1]))

    def score_sentences(self, sentences: Sentences) -> NDArray[np.float64]:
        """Score parsed and segmented translations of one source."""
        assert sentences.segments is not None
        if not hasattr(self._local, "session"):
            self._local.session = make_session(self.bound)
        session, step = self._local.session, np.zeros(len(self.features))
        scores = np.zeros((len(sentences.target_lines), len(step)))
        text = (sentences.source.keys, sentences.target, sentences.segments)
        while score_translations(session, *text, State(), step, scores) == FULL:
            grow(session)
        return scores

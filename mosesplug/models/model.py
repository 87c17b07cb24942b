"""A loaded model: the Python API."""

import threading
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from mosesplug.errors import StrPath
from mosesplug.formats.sentences import Sentences, one_line
from mosesplug.formats.weight_file import WeightFile, read_weight_file
from mosesplug.kernel.scoring import score_translations
from mosesplug.kernel.session import FULL, State, grow, make_session
from mosesplug.kernel.tree import ROOT
from mosesplug.models.bind import bind
from mosesplug.models.design import check_precision
from mosesplug.models.stored import StoredModel

Alignment = str | Iterable[tuple[int, int]]

CACHE_MEGABYTES = 64  # of history vectors, for each thread


class Model:
    """A tuple-sequence model. Threads may share one, and they score in parallel."""

    def __init__(self, path: StrPath | WeightFile, precision: str = "int8") -> None:
        check_precision(precision)
        file = path if isinstance(path, WeightFile) else read_weight_file(path)
        stored = StoredModel.read(file)
        self.path = file.path
        self.design = stored.design
        self.reading = stored.design.reading
        self.lexicon = stored.lexicon
        self.unseen_rates = stored.unseen_rates
        self.bound = bind(stored, int8=precision == "int8")
        self._local = threading.local()

    @property
    def name(self) -> str:
        """The feature's name. Lists and ini files add a counter to it."""
        return self.design.name

    @property
    def features(self) -> tuple[str, ...]:
        """What the values are, in the order of lists and ini files."""
        return tuple(self.design.preset.features)

    def score(self, source: str, target: str, links: Alignment = "") -> dict[str, float]:
        """The values of one translation. `links` is "0-0 1-2" or [(0, 0), (1, 2)]."""
        values = self.score_all(source, [(target, links)])[0]
        return dict(zip(self.features, values.tolist(), strict=True))

    def score_all(
        self, source: str, translations: Iterable[tuple[str, Alignment]]
    ) -> NDArray[np.float64]:
        """A row of values for each (target, links). Shared beginnings are computed once."""
        rows = [
            (one_line(target), one_line(links if isinstance(links, str) else _link_text(links)))
            for target, links in translations
        ]
        if not rows:
            return np.zeros((0, len(self.features)))
        targets, link_lines = zip(*rows, strict=True)
        numbers = range(1, len(rows) + 1)
        sentences = Sentences.parse([one_line(source)], targets, link_lines, "translation", numbers)
        sentences.check_lengths("translation", numbers)
        return self.score_sentences(self.reading.of(sentences, ("source", "translation"), numbers))

    def score_sentences(self, sentences: Sentences) -> NDArray[np.float64]:
        """Score what `reading` gives. Empty input scores 0, as in Moses."""
        scores = np.zeros((len(sentences.target_lines), len(self.features)))
        given = sentences.target if self.reading.turn == "swap" else sentences.source
        if len(given.keys) or (len(sentences.target.keys) and not self.design.needs_links):
            if not hasattr(self._local, "session"):
                self._local.session = make_session(self.bound, 0, CACHE_MEGABYTES << 20)
                self._local.states = (State(), State())
            session, states = self._local.session, self._local.states
            words, targets, links = sentences.source, sentences.target, sentences.links
            while score_translations(session, words, targets, links, states, scores) == FULL:
                grow(session)
        return scores

    def score_steps(self, pair: Sentences) -> list[list[float]]:
        """For each value that tuples add to, what each one adds and then what the end does."""
        self.score_sentences(pair)
        nodes, path = self._local.session.nodes, [self._local.states[1].node]
        while (parent := nodes[path[-1]]["parent"]) != ROOT:
            path.append(parent)
        fields = ("score", "position_score") if self.bound.is_context else ("score",)
        return [nodes[field][path[::-1]].tolist() for field in fields]


def _link_text(links: Iterable[tuple[int, int]]) -> str:
    return " ".join(f"{source}-{target}" for source, target in links)

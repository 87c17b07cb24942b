"""n-gram models over target words or over tuples, through kenlm."""

import math
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.files import split_words
from mosesplug.formats.reading import Reading
from mosesplug.formats.sentences import Sentences
from mosesplug.formats.tuple_text import spell_tuples
from mosesplug.models.design import NGRAM_LABEL, PAPER_KINDS


class NgramModel:
    """`kind` names the tuples that the model was trained on; None means target words."""

    def __init__(self, path: StrPath, kind: str | None = None) -> None:
        self.path, self.kind, self.reading = path, kind, Reading()
        self.name = NGRAM_LABEL + PAPER_KINDS.get(kind or "", "")
        self._kenlm = _import_kenlm()
        config = self._kenlm.Config()
        config.show_progress = False
        config.arpa_complain = self._kenlm.ARPALoadComplain.NONE
        try:
            self._model = self._kenlm.Model(os.fspath(path), config)
        except (OSError, UnicodeError) as error:
            cause = " ".join(str(error.__cause__ or error).split())
            raise MosesplugError(
                "kenlm cannot load this; give an ARPA file of order 2 to 6, or a binary from "
                f"KenLM's build_binary. It says: {cause[-200:]}",
                path,
            ) from None

    def score_sentences(self, sentences: Sentences) -> NDArray[np.float64]:
        """Natural logs with `<s>` and `</s>`, and 0 for an empty source, as Moses' KENLM gives."""
        scores = np.zeros((len(sentences.target_lines), 1))
        if len(sentences.source.keys):
            scores[:, 0] = [self._log10(tokens) for tokens in tokens_of(sentences, self.kind)]
        return scores * math.log(10)

    def known_share(self, sentences: Iterable[Sentences], kind: str | None) -> float:
        known = [
            token in self._model
            for part in sentences
            for tokens in tokens_of(part, kind)
            for token in tokens
        ]
        return sum(known) / len(known) if known else 1.0

    def _log10(self, tokens: list[bytes]) -> float:
        # Word by word: kenlm's own sentence scorer splits on more than space and tab.
        score, state, after = self._model.BaseScore, self._kenlm.State(), self._kenlm.State()
        self._model.BeginSentenceWrite(state)
        total = 0.0
        for token in (*tokens, b"</s>"):
            total += score(state, token.decode(), after)
            state, after = after, state
        return total


def tokens_of(sentences: Sentences, kind: str | None) -> Iterable[list[bytes]]:
    if kind is None:
        return map(split_words, sentences.target_lines)
    return spell_tuples(sentences, sentences.tuples(kind))


def _import_kenlm() -> Any:
    try:
        import kenlm
    except ImportError:
        raise MosesplugError(
            "--lm needs kenlm: `pip install kenlm`, which takes CMake and a C++ compiler"
        ) from None
    return kenlm

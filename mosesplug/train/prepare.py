"""From a spooled corpus to vocabularies and arrays of entries, a chunk at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mosesplug.formats import tuple_text
from mosesplug.formats.sentences import Sentences
from mosesplug.kernel.context import END
from mosesplug.kernel.keys import BOUNDARY, UNKNOWN
from mosesplug.kernel.struct import IntRows, Keys, Offsets
from mosesplug.kernel.tuples import TupleBatch
from mosesplug.models.counts import Counts, Tally
from mosesplug.models.design import Design, View
from mosesplug.models.vocabulary import Lexicon, Vocabulary, view_keys
from mosesplug.train import vocabulary as entries
from mosesplug.train.batches import EncodedCorpus
from mosesplug.train.spool import Spool


@dataclass(frozen=True)
class Statistics:
    tuples: Counts
    roles: Counts  # of pairs of a source word and its role
    sentences: int


def _tupled(spool: Spool, design: Design) -> Iterator[tuple[Sentences, TupleBatch]]:
    for chunk in spool.chunks():
        yield chunk, chunk.tuples(design.kind)


def count(spool: Spool, design: Design) -> Statistics:
    tuples, roles = Tally(), Tally()
    for chunk, batch in _tupled(spool, design):
        tuples.add(batch.source_keys, batch.target_keys)
        roles.add(chunk.source.keys, batch.roles.astype(np.uint64))
    return Statistics(tuples.total(), roles.total(), len(spool))


def choose_lexicon(spool: Spool, design: Design, seen: Statistics, classes: int | None) -> Lexicon:
    preset = design.preset
    reads_all_words = preset.network == "context"
    vocabularies = {
        view: entries.choose(
            view, seen.roles if reads_all_words and view == "source" else seen.tuples
        )
        for view in preset.reads
    }
    predicted = vocabularies[preset.predicts]
    counts = entries.entry_counts(predicted, seen.tuples, seen.sentences)
    if reads_all_words:
        # A word costs a softmax over the classes and one over its class, so both grow as a root.
        classes = classes or max(preset.classes, round(1.5 * len(predicted) ** 0.5))
        order, class_starts = entries.translation_classes(predicted, counts, seen.tuples, classes)
    else:
        order, class_starts = entries.frequency_classes(counts, classes or preset.classes)
    vocabularies[preset.predicts] = entries.reordered(predicted, order)
    return Lexicon(_spelled(vocabularies, spool, design), class_starts)


def _spelled(
    vocabularies: dict[View, Vocabulary], spool: Spool, design: Design
) -> dict[View, Vocabulary]:
    """Find text for each entry in the first sentences that hold it."""
    sides = {int(UNKNOWN): tuple_text.UNKNOWN_TEXT, int(BOUNDARY): tuple_text.BOUNDARY_TEXT}
    pairs: dict[int, tuple[int, int]] = {}
    missing = np.concatenate([vocabulary.keys for vocabulary in vocabularies.values()])
    for chunk, batch in _tupled(spool, design):
        unknown = np.full(len(batch.source_keys), UNKNOWN)
        for i in _first_holders(chunk.source.keys, chunk.source.offsets, missing):
            keys = chunk.source.keys[chunk.source.offsets[i] : chunk.source.offsets[i + 1]]
            words = tuple_text.escaped_words(chunk.source_lines[i])
            sides.update(zip(keys.tolist(), words, strict=True))
        wanted = {*_first_holders(batch.source_keys, batch.offsets, missing)}
        wanted.update(_first_holders(batch.target_keys, batch.offsets, missing))
        for source, target in (
            (batch.source_keys, batch.target_keys),
            (batch.source_keys, unknown),
            (unknown, batch.target_keys),
        ):
            keys = view_keys("tuple", source, target)
            wanted.update(_first_holders(keys, batch.offsets, missing))
            new = np.isin(keys, missing)
            both = zip(source[new].tolist(), target[new].tolist(), strict=True)
            pairs.update(zip(keys[new].tolist(), both, strict=True))
        for i, texts in zip(wanted, tuple_text.spell_sides(chunk, batch, wanted), strict=True):
            for row, (source_text, target_text) in enumerate(texts, batch.offsets[i]):
                sides.setdefault(int(batch.source_keys[row]), source_text)
                sides.setdefault(int(batch.target_keys[row]), target_text)
        missing = missing[[key not in sides and key not in pairs for key in missing.tolist()]]
        if not len(missing):
            break

    def spellings(keys: Keys) -> np.ndarray:
        lines = (
            sides.get(key) or tuple_text.tuple_text(*(sides[side] for side in pairs[key]))
            for key in keys.tolist()
        )
        return np.frombuffer(b"\n".join(lines), np.uint8)

    return {view: replace(v, spellings=spellings(v.keys)) for view, v in vocabularies.items()}


def _first_holders(keys: Keys, offsets: Offsets, wanted: Keys) -> list[int]:
    first = np.intersect1d(keys, wanted, return_indices=True)[1]
    return list(np.unique(np.searchsorted(offsets, first, side="right") - 1).tolist())


def encode(spool: Spool, design: Design, lexicon: Lexicon, stem: Path) -> EncodedCorpus:
    vocabularies = lexicon.vocabularies
    word_path, step_path = stem.with_suffix(".words"), stem.with_suffix(".steps")
    word_counts, step_counts = [np.zeros(1, np.int64)], [np.zeros(1, np.int64)]
    with word_path.open("wb") as word_file, step_path.open("wb") as step_file:
        for chunk, batch in _tupled(spool, design):
            columns = [
                v.look_up(batch.source_keys, batch.target_keys) for v in vocabularies.values()
            ]
            step_file.write(np.stack([batch.positions, *columns], axis=1).data)
            step_counts.append(np.diff(batch.offsets))
            if design.preset.network == "context":
                words = vocabularies["source"].look_up(chunk.source.keys, chunk.source.keys)
                word_file.write(np.stack([words, batch.roles], axis=1).data)
                word_counts.append(np.diff(chunk.source.offsets))
            else:
                word_counts.append(np.zeros_like(step_counts[-1]))
    return EncodedCorpus(
        views=tuple(vocabularies),
        words=_mapped(word_path, 2),
        word_offsets=np.cumsum(np.concatenate(word_counts)),
        steps=_mapped(step_path, 1 + len(vocabularies)),
        step_offsets=np.cumsum(np.concatenate(step_counts)),
        boundary=(END, *(vocabulary.bound.boundary for vocabulary in vocabularies.values())),
    )


def _mapped(path: Path, columns: int) -> IntRows:
    rows = np.memmap(path, np.int32, "r") if path.stat().st_size else np.zeros(0, np.int32)
    return np.asarray(rows).reshape(-1, columns)

"""What one thread keeps while it scores reordering. `grow` works as in `kernel.session`."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from mosesplug.kernel.layers import padded
from mosesplug.kernel.reader import ReaderWork, make_reader_work
from mosesplug.kernel.reordering.network import Network, Work, make_work
from mosesplug.kernel.struct import (
    Doubles,
    FloatRows,
    Floats,
    Ints,
    Keys,
    Struct,
    aligned,
    enlarged,
    record_type,
    records,
)


class Model(Struct):
    network: Network
    is_hierarchical: int
    has_target: int
    width: int
    feature_count: int
    columns: Ints  # [mono, swap, dleft, dright] within a direction
    first_columns: Ints  # [backward, forward] or -1 for a direction that the type lacks


_i = np.int32
# A phrase pair at the places from `first` up to `end`. `earlier` lists those that start there.
OPTION = record_type(key=np.uint64, first=_i, end=_i, earlier=_i)
# A partial translation: its last option, and the top of a stack of translated blocks. Adjacent
# blocks merge (Galley and Manning 2008). `normaliser` is NaN until something extends it.
NODE = record_type(option=_i, first=_i, end=_i, below=_i, normaliser=np.float32)


class Session(Struct):
    model: Model
    work: Work
    reader: ReaderWork
    source: Keys  # scratch for words read from text
    target: Keys
    joint: Doubles
    source_length: int
    places: FloatRows  # [place] its word in context
    keys: FloatRows  # [place]
    logits: FloatRows  # two rows of scratch
    last_option: Ints  # [place]

    options: Annotated[NDArray[np.void], records(OPTION)]
    nodes: Annotated[NDArray[np.void], records(NODE)]
    terms: Floats  # for each option, what `extend` needs of the network
    terms_per_direction: int
    option_count: int
    node_count: int

    wanted_words: int  # a side of a phrase
    wanted_source: int  # words of a sentence
    wanted_records: int
    wanted_floats: int


def make_session(model: Model) -> Session:
    session = Session(
        model=model,
        source=np.zeros(0, np.uint64),
        joint=np.zeros(model.width**2),
        last_option=np.zeros(0, np.int32),
        options=np.zeros(0, OPTION),
        nodes=np.zeros(0, NODE),
        terms=aligned(0),
        wanted_words=64,
        wanted_source=64,
        wanted_records=1 << 14,
        wanted_floats=1 << 16,
    )
    grow(session)
    return session


def grow(session: Session) -> None:
    network = session.model.network
    if session.wanted_words > len(session.source):
        words = 2 * session.wanted_words
        session.source, session.target = np.zeros(words, np.uint64), np.zeros(words, np.uint64)
        session.work = make_work(network, 2 * words)
    if session.wanted_source >= len(session.last_option):  # asked only between sentences
        places, size = 2 * session.wanted_source, network.source_vectors.shape[1]
        session.last_option = np.zeros(places, np.int32)
        session.logits = aligned((2, padded(places + 1)))
        if network.reads_sentence:
            session.places, session.keys = aligned((places, size)), aligned((places, 2 * size))
            session.reader = make_reader_work(size, places)
    if session.wanted_records > len(session.nodes):
        session.options = enlarged(session.options, 2 * session.wanted_records)
        session.nodes = enlarged(session.nodes, 2 * session.wanted_records)
    if session.wanted_floats > len(session.terms):
        session.terms = enlarged(session.terms, 2 * session.wanted_floats)

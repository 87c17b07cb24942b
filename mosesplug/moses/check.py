"""Decoding a few sentences with Moses, and comparing its values with ours."""

import random
import re
import subprocess
import tempfile
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.features import parse_labelled
from mosesplug.formats.files import read_lines
from mosesplug.formats.ini import Ini
from mosesplug.formats.nbest import FEATURES, read_nbest
from mosesplug.formats.switches import Switches
from mosesplug.models.model import Model
from mosesplug.models.opening import AnyModel
from mosesplug.moses.decoder import (
    FEATURE_TYPE,
    LIST_FIELDS,
    check_setup,
    decoder_failure,
    factors_in,
    open_for_lists,
    our_features,
)
from mosesplug.rescore.rescore import Rescorer
from mosesplug.rescore.source import Source

TOLERANCE = 0.001
_PRINTED_ERROR = 1e-5  # relative: Moses adds float32s and prints 6 digits
_PLAIN_WORD = re.compile(rb"^(?!NULL)([^\\_:<\[|\n]+)(?::.*)?$", re.MULTILINE)


@dataclass(frozen=True)
class Agreement:
    sentences: int
    largest_differences: dict[str, float]  # by label


def check(ini: Ini, moses: Path, source: StrPath | None, count: int) -> Agreement:
    """Only best translations are compared: below those, recombination blurs Moses' values."""
    check_setup(ini)
    wanted = {"0", *(line.arguments.get("output-factor", "0") for line in our_features(ini))}
    shown = ["-output-factors", *sorted(wanted)]
    switches = Switches(shown, ini)
    models = {feature.name: open_for_lists(switches, feature) for feature in our_features(ini)}
    if not models:
        message = f"no {FEATURE_TYPE} feature here; `mosesplug moses configure` adds one"
        raise MosesplugError(message, ini.path)
    if source is None:
        lines = _made_up_sentences(
            next(iter(models.values())), count, len(factors_in(switches, "input-factor"))
        )
    elif not (lines := list(islice(read_lines(source), count))):
        raise MosesplugError("the file is empty", source)

    with tempfile.TemporaryDirectory(prefix="mosesplug-") as directory:
        text, nbest = Path(directory, "source"), Path(directory, "nbest")
        text.write_bytes(b"".join(line + b"\n" for line in lines))
        listing: list[StrPath] = ["-n-best-list", nbest, "1", *LIST_FIELDS, *shown]
        (copy := Path(directory, "moses.ini")).write_bytes(ini.text())
        command = [moses, "-f", copy, "-input-file", text, *listing]
        if (done := subprocess.run(command, capture_output=True, check=False)).returncode:
            raise decoder_failure(moses, done.returncode, done.stderr)
        rescorer = Rescorer(dict(models), checks_text=source is not None, skips_long=True)
        results = [
            result for result in rescorer.run(read_nbest(nbest), Source.whole(text)) if result
        ]

    differences = dict.fromkeys(models, 0.0)
    for result in results:
        theirs, ours = result.features.row(0), parse_labelled(result.columns[FEATURES][0])
        for label in models:
            if len(theirs.get(label, ())) != len(ours[label]):
                raise MosesplugError(f"Moses does not list {label}; make it tuneable", ini.path)
            for their_value, our_value in zip(theirs[label], ours[label], strict=True):
                difference = abs(their_value - our_value)
                differences[label] = max(differences[label], difference)
                if difference > TOLERANCE + _PRINTED_ERROR * abs(our_value):
                    raise MosesplugError(
                        f"sentence {result.sentence + 1}: Moses gives {label}= {theirs[label]}, "
                        f"but mosesplug gives {ours[label]}; check that python= and shim= name "
                        "this installation, and that the input has no markup",
                        ini.path,
                    )
    return Agreement(len(results), differences)


def _made_up_sentences(model: AnyModel, count: int, factors: int) -> list[bytes]:
    """Words that the model knows, one that it cannot, and an empty line."""
    if isinstance(model, Model):
        vocabularies = model.lexicon.vocabularies
        text = (vocabularies.get("source") or next(iter(vocabularies.values()))).spellings.tobytes()
    else:
        text = b"\n".join(model.words["source"].words)
    words = _PLAIN_WORD.findall(text)[:200]
    draw = random.Random(1)
    sentences = [draw.choices([*words, b"mosesplug"], k=8) for _ in range(count)]
    sentences[0].append(b"mosesplug")
    delimiter = model.reading.delimiter.encode()
    lines = [b" ".join(delimiter.join([word] * factors) for word in s) for s in sentences]
    return lines[: max(count - 1, 1)] + [b""][: count - 1]

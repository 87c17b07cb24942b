"""`mosesplug train`: from an aligned corpus to a weight file."""

import hashlib
import logging
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from mosesplug import __version__
from mosesplug.errors import MosesplugError
from mosesplug.formats.corpus import Corpus
from mosesplug.formats.files import open_output
from mosesplug.models.design import Design
from mosesplug.models.stored import StoredModel
from mosesplug.models.vocabulary import Lexicon
from mosesplug.train import prepare
from mosesplug.train.checkpoint import Checkpoint
from mosesplug.train.context import ContextNetwork
from mosesplug.train.elman import ElmanNetwork
from mosesplug.train.estimates import estimates
from mosesplug.train.loop import Trainer
from mosesplug.train.runtime import tuned_runtime
from mosesplug.train.schedule import Recipe, Settings
from mosesplug.train.spool import Spool
from mosesplug.train.team import joined

log = logging.getLogger(__name__)


RECIPES = {
    "context": Recipe(0.28, 0.005, 0.15, 1280, 7_000_000, 30),
    "elman": Recipe(0.3, 0.003, 0.25, 2560, 4_000_000, 20),
}


def build_network(design: Design, lexicon: Lexicon, dropout: float = 0.0) -> nn.Module:
    if design.preset.network == "context":
        return ContextNetwork(
            lexicon.sizes, design.hidden, design.memory, lexicon.class_starts, dropout
        )
    return ElmanNetwork(design.preset, lexicon.sizes, design.hidden, lexicon.class_starts, dropout)


def restore(network: nn.Module, stored: StoredModel) -> None:
    network.load_state_dict({name: torch.tensor(a) for name, a in stored.parameters.items()})


def train(
    start: Design | StoredModel,
    corpus: Corpus,
    validation: Corpus | None,
    output: Path,
    settings: Settings,
) -> None:
    """Train a new model, or continue a stored one with the vocabularies that it has."""
    design = start if isinstance(start, Design) else start.design
    recipe = RECIPES[design.preset.network]
    dropout = recipe.dropout if settings.dropout is None else settings.dropout
    checkpoint = output.with_name(output.name + ".checkpoint")
    with (
        tuned_runtime(settings.threads),
        joined() as team,
        tempfile.TemporaryDirectory(prefix="mosesplug-") as directory,
    ):
        text = Spool.fill(corpus, Path(directory, "training"))
        if validation is None:
            text, held_out = text.hold_out()
        else:
            held_out = Spool.fill(validation, Path(directory, "validation"))
        if isinstance(start, Design):
            seen = prepare.count(text, design)
            lexicon = prepare.choose_lexicon(text, design, seen, settings.classes)
        else:
            lexicon = start.lexicon
        examples = prepare.encode(text, design, lexicon, Path(directory, "training"))
        checks = prepare.encode(held_out, design, lexicon, Path(directory, "validation"))
        sizes = ", ".join(f"{size} {view}" for view, size in lexicon.sizes.items())
        log.info("%d sentences, %d for validation; entries: %s", len(text), len(held_out), sizes)

        schedule = recipe.schedule(settings, examples.step_count)
        torch.manual_seed(settings.seed)
        network = build_network(design, lexicon, dropout)
        run = (text.digest, held_out.digest, design, dropout, replace(schedule, seconds=None))
        fingerprint = hashlib.sha256(repr(run).encode() + lexicon.class_starts.tobytes())
        if isinstance(start, StoredModel):
            restore(network, start)
            fingerprint.update(start.parameters["output.bias"].tobytes())
        if team.leaders(fingerprint.digest) != fingerprint.digest():
            raise MosesplugError("every process must be given the same corpus and options")
        saved = Checkpoint(checkpoint, fingerprint.hexdigest())
        trainer = Trainer(network, examples, checks, schedule, saved, team)
        trainer.run()

        losses = trainer.losses(trainer.best)
        if not team.leads:
            return
        model = StoredModel(
            design,
            lexicon,
            {name: tensor.cpu().numpy() for name, tensor in trainer.best.state_dict().items()},
            estimates(design.preset, seen, losses)
            if isinstance(start, Design)
            else start.estimates,
            _unseen_rates(held_out, design, lexicon),
            {
                "mosesplug": __version__,
                "sentences": len(text),
                "updates": trainer.progress.updates,
                "dropout": dropout,
                **asdict(schedule),
                "validation_perplexity": np.exp(losses).round(4).tolist(),
            },
        )
    with open_output(output) as stream:
        model.write(stream)
    checkpoint.unlink(missing_ok=True)
    log.info("wrote %s", output)


def _unseen_rates(text: Spool, design: Design, lexicon: Lexicon) -> dict[str, float]:
    unseen, items = lexicon.count_unseen(text.chunks(), design.kind)
    return {view: unseen[view] / items[view] for view in lexicon.sizes}

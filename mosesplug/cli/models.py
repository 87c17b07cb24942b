"""The commands that make and show models."""

import json
import logging
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from mosesplug.cli import arguments
from mosesplug.cli.arguments import Commands, add_command, count, natural, positive
from mosesplug.errors import MosesplugError
from mosesplug.formats.files import check_paths, open_output
from mosesplug.models.design import DEFAULT_KIND, PAPER_KINDS, PRESETS, VIEWS, Design

if TYPE_CHECKING:
    from mosesplug.models.stored import StoredModel

log = logging.getLogger(__name__)

_CORPUS = "--source train.en --target train.de --alignment train.align"


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "train", train, f"train {_CORPUS} --output en-de.model")
    arguments.add_corpus(parser, required=False)
    add = parser.add_argument
    add("--output", required=True, metavar="MODEL", help="the weight file")
    add("--preset", choices=PRESETS, help="default: context")
    add("--kind", choices=PAPER_KINDS, help=f"the paper's tuples (default: {DEFAULT_KIND})")
    add("--name", help="of the feature (default: from the preset and the kind)")
    add("--input-factor", type=natural, metavar="N", help="of factored words (default: 0)")
    add("--output-factor", type=natural, metavar="N", help="default: 0")
    add("--factor-delimiter", metavar="TEXT", help="default: |")
    add("--init", metavar="MODEL", help="continue from this model, keeping its vocabularies")
    add(
        "--validation",
        nargs="+",
        metavar="FILE",
        help="source, target and alignment (rnnlm: target); default: held out from the corpus",
    )
    add("--epochs", type=count, metavar="N", help="default: by the size of the corpus")
    add(
        "--minutes",
        type=positive,
        metavar="M",
        help="a time budget that the schedule is fitted into",
    )
    add("--hidden", type=count, metavar="N", help="units (default: 256; the paper's presets 480)")
    add("--classes", type=count, metavar="N", help="default: 192 or more; the paper's presets 300")
    add("--dropout", type=arguments.ranged(float, lambda x: 0 <= x <= 0.9, "0 to 0.9"), metavar="P")
    add("--learning-rate", type=positive, metavar="R", help="the peak rate")
    add("--batch", type=count, metavar="N", help="words or tuples in an update, over all processes")
    arguments.add_seed(parser)
    arguments.add_threads(parser)

    parser = add_command(commands, "inspect", inspect, "inspect en-de.model")
    parser.add_argument("model", metavar="MODEL")
    shown = parser.add_mutually_exclusive_group()
    shown.add_argument("--json", action="store_true", help="print the summary as JSON")
    shown.add_argument("--vocabulary", choices=VIEWS, help="print these entries instead")
    arguments.add_output(parser, "where to write")

    parser = add_command(commands, "tuples", tuples, f"tuples {_CORPUS} --kind word2")
    arguments.add_corpus(parser, required=True)
    parser.add_argument(
        "--kind", choices=PAPER_KINDS, default=DEFAULT_KIND, help="default: %(default)s"
    )
    parser.add_argument(
        "--dev", nargs=3, metavar=("F", "E", "A"), help="measure the out-of-vocabulary rate here"
    )
    arguments.add_output(parser, "the tuples")
    arguments.add_threads(parser)


def train(args: Namespace) -> None:
    """Train a model on a word-aligned corpus.

    After a kill, the same command resumes from MODEL.checkpoint.
    """
    check_paths(
        [args.source, args.target, args.alignment, args.init, *(args.validation or [])], args.output
    )
    if args.output == "-":
        raise MosesplugError("--output must name a file, which the checkpoint is kept beside")
    arguments.check_training_extra()
    from mosesplug.formats.corpus import Corpus
    from mosesplug.models.stored import StoredModel

    stored = StoredModel.open(args.init) if args.init else None
    design = _continued(args, stored) if stored else _new_design(args)
    if design.needs_links and not (args.source and args.alignment):
        raise MosesplugError(
            f"the preset {design.preset_name} needs --source and --alignment (train-model.perl "
            "writes model/aligned.grow-diag-final-and); only --preset rnnlm does without"
        )

    def corpus(paths: list[str]) -> Corpus:
        if len(paths) != 3 and (design.needs_links or len(paths) != 1):
            raise MosesplugError("--validation takes a source, a target and an alignment file")
        return (
            Corpus(paths[1], paths[0], paths[2], design.reading)
            if design.needs_links
            else Corpus(paths[len(paths) // 2], reading=design.reading)
        )

    training = corpus([args.source, args.target, args.alignment])
    validation = corpus(args.validation) if args.validation else None
    from mosesplug.train import job
    from mosesplug.train.schedule import Settings

    settings = Settings(
        args.classes,
        args.epochs,
        args.minutes,
        args.dropout,
        args.learning_rate,
        args.batch,
        args.seed,
        args.threads,
    )
    job.train(stored or design, training, validation, Path(args.output), settings)


def _new_design(args: Namespace) -> Design:
    design = Design.choose(args.preset or "context", args.kind, args.name, args.hidden)
    if args.kind and design.preset.kind:
        log.warning("--kind does not apply to the preset %s", design.preset_name)
    factors = [args.input_factor or 0, args.output_factor or 0]
    return replace(design, factors=factors, delimiter=args.factor_delimiter or design.delimiter)


def _continued(args: Namespace, stored: "StoredModel") -> Design:
    design = stored.design
    fixed = {
        "preset": design.preset_name,
        "kind": design.kind,
        "name": design.name,
        "hidden": design.hidden,
        "classes": len(stored.lexicon.class_starts) - 1,
        "factor_delimiter": design.delimiter,
        **dict(zip(("input_factor", "output_factor"), design.factors or (None, None), strict=True)),
    }
    for option, value in fixed.items():
        if getattr(args, option) not in (None, value):
            flag = "--" + option.replace("_", "-")
            raise MosesplugError(f"{flag} cannot change when continuing this model", args.init)
    return design


def inspect(args: Namespace) -> None:
    """Verify a weight file and show what it holds."""
    check_paths([args.model], args.output)
    from mosesplug.models.summary import summarise, vocabulary_text

    if args.vocabulary:
        text = vocabulary_text(args.model, args.vocabulary)
    elif args.json:
        text = json.dumps(summarise(args.model), indent=2).encode() + b"\n"
    else:
        rows = summarise(args.model).items()
        text = "".join(
            f"{key.replace('_', ' '):22}{_plain(value)}\n" for key, value in rows
        ).encode()
    with open_output(args.output) as out:
        out.write(text)


def _plain(value: object) -> str:
    return (
        " ".join(map(str, value))
        if isinstance(value, list)
        else str("-" if value is None else value)
    )


def tuples(args: Namespace) -> None:
    """Print a corpus as tuples, and report its vocabulary sizes."""
    check_paths([args.source, args.target, args.alignment, *(args.dev or [])], args.output)
    from mosesplug.formats.corpus import Corpus
    from mosesplug.models.tuple_report import report_tuples

    dev = Corpus(args.dev[1], args.dev[0], args.dev[2]) if args.dev else None
    with open_output(args.output) as out:
        report = report_tuples(
            Corpus(args.target, args.source, args.alignment), args.kind, dev, out
        )
    log.info("%s", report)

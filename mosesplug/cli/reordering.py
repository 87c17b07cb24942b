"""The `mosesplug reordering` commands."""

import contextlib
import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from mosesplug.cli import arguments
from mosesplug.cli.arguments import Commands, add_command, add_group, count, positive
from mosesplug.errors import MosesplugError
from mosesplug.formats.files import check_paths, open_output
from mosesplug.formats.ini import Ini
from mosesplug.formats.reordering_type import ReorderingType
from mosesplug.models.reordering.design import PRESETS, ReorderingDesign

if TYPE_CHECKING:
    from mosesplug.reordering.rows import Written

log = logging.getLogger(__name__)

METHODS = ("loss", "margin", "count", "random")
_RULES = "--extract extract.o.sorted.gz --type phrase-mslr-bidirectional-fe"


def add_commands(parent: Commands) -> None:
    commands = add_group(
        parent, "reordering", "Shrink, predict or replace a reordering table.", "filter"
    )

    parser = add_command(
        commands, "train", train, f"reordering train {_RULES} --output order.model"
    )
    _add_rules(parser, required=False)
    add = parser.add_argument
    add("--source", metavar="F", help="with the next two, for the preset sentence")
    add("--target", metavar="E", help="the translations")
    add("--alignment", metavar="A", help="links such as 0-0 1-2")
    add("--output", required=True, metavar="MODEL", help="the weight file")
    add("--preset", choices=PRESETS, help="default: sentence with a corpus, else edges")
    add("--name", help="of the feature (default: from the preset)")
    add("--epochs", type=count, metavar="N", help="default: by the size of the input")
    arguments.add_seed(parser)
    arguments.add_threads(parser)

    example = f"reordering filter {_RULES} --keep 0.1 --ini moses.ini --output small.gz"
    parser = add_command(commands, "filter", filter_, example)
    _add_rules(parser, required=True)
    add = parser.add_argument
    add("--keep", required=True, type=float, metavar="SHARE", help="of the rows: above 0, up to 1")
    add("--model", metavar="MODEL", help="trained on --extract; margin needs one")
    add("--by", choices=METHODS, help="default: loss; with a kong2017 model margin, the paper's")
    add("--smoothing", type=positive, default=0.5, metavar="S", help="default: %(default)s")
    _add_outputs(parser)
    arguments.add_seed(parser)

    example = "reordering table --model order.model --phrase-table phrase-table.gz --output new.gz"
    parser = add_command(commands, "table", table, example)
    parser.add_argument("--model", required=True, metavar="MODEL", help="trained on --extract")
    parser.add_argument("--phrase-table", required=True, metavar="P", help="as text")
    _add_outputs(parser)


def _add_rules(parser: ArgumentParser, required: bool) -> None:
    parser.add_argument("--extract", required=required, metavar="X", help="Moses' extract.o")
    parser.add_argument("--type", required=True, metavar="T", help="as in moses.ini")


def _add_outputs(parser: ArgumentParser) -> None:
    arguments.add_output(parser, "the table")
    parser.add_argument("--ini", metavar="INI", help="write a copy of this that uses the table")
    parser.add_argument("--new-ini", metavar="FILE", help="that copy (default: the output + .ini)")
    arguments.add_threads(parser)


def train(args: Namespace) -> None:
    """Train a reordering model.

    One trained on --extract can filter or predict a table, or stand in for it. One trained on the
    aligned corpus reads whole sentences: it only stands in for a table, but does that best.
    """
    corpus = [args.source, args.target, args.alignment]
    check_paths([args.extract, *corpus], args.output)
    preset = args.preset or ("sentence" if any(corpus) else "edges")
    design = ReorderingDesign.choose(preset, ReorderingType.parse(args.type), args.name)
    if not (all(corpus) if design.reads_sentence else args.extract):
        needs = "--source, --target and --alignment" if design.reads_sentence else "--extract"
        raise MosesplugError(f"the preset {preset} needs {needs}")
    if args.extract and any(corpus):
        unused = "--extract" if design.reads_sentence else "the corpus"
        log.warning("the preset %s does not read %s", preset, unused)
    arguments.check_training_extra()
    from mosesplug.formats.corpus import Corpus
    from mosesplug.formats.reading import FIRST_FACTORS
    from mosesplug.train.reordering import job
    from mosesplug.train.runtime import tuned_runtime
    from mosesplug.train.schedule import Settings

    settings = Settings(epochs=args.epochs, seed=args.seed, threads=args.threads)
    with tuned_runtime(args.threads):
        if design.reads_sentence:
            text = Corpus(args.target, args.source, args.alignment, FIRST_FACTORS)
            model = job.train_on_sentences(design, text, settings)
        else:
            model = job.train_on_rules(design, args.extract, settings)
    with open_output(args.output) as out:
        model.write(out)
    log.info("wrote %s", args.output)


def filter_(args: Namespace) -> None:
    """Write a reordering table from the best rules of an extract file."""
    if not 0 < args.keep <= 1:
        raise MosesplugError(
            f"--keep is a share above 0 and up to 1, such as 0.6, not {args.keep:g}"
        )
    type_ = ReorderingType.parse(args.type)
    from mosesplug.models.reordering.model import ReorderingModel
    from mosesplug.reordering.filter import Filter

    model = ReorderingModel(args.model) if args.model else None
    job = Filter(type_, args.keep, args.by, model, args.smoothing, args.seed, args.threads)
    _write_table(args, type_, args.extract, lambda out: job.write(args.extract, out))


def table(args: Namespace) -> None:
    """Write a reordering table that predicts a row for every pair of a phrase table."""
    from mosesplug.models.reordering.model import ReorderingModel
    from mosesplug.reordering.rows import write_predictions

    model = ReorderingModel(args.model)
    model.check_classifies()
    _write_table(
        args,
        model.design.type,
        args.phrase_table,
        lambda out: write_predictions(model, args.phrase_table, args.threads, out),
    )


def _write_table(
    args: Namespace, type_: ReorderingType, source: str, write: Callable[[BinaryIO], "Written"]
) -> None:
    inputs, new_ini = [source, args.model, args.ini], args.new_ini or f"{args.output}.ini"
    check_paths(inputs, args.output)
    if args.new_ini and not args.ini:
        raise MosesplugError("--new-ini needs --ini, the one to copy")
    with contextlib.ExitStack() as outputs:
        if args.ini:
            from mosesplug.reordering.ini import with_table

            ini, line = with_table(Ini.read(args.ini), type_, args.output or "-")
            check_paths(inputs, new_ini)
            if Path(new_ini).resolve() == Path(args.output).resolve():
                raise MosesplugError("the table and the new ini need different names", new_ini)
            ini_out = outputs.enter_context(open_output(new_ini))
        written = write(outputs.enter_context(open_output(args.output)))
        defaults = ",".join(f"{score:g}" for score in written.default_scores)
        if args.ini:
            ini_out.write(ini.with_arguments(line, {"default-scores": defaults}).text())
    log.info("%s", written)
    log.info("default-scores=%s", defaults)
    if args.ini:
        log.info("wrote %s, which has those and the new table", new_ini)
    else:
        log.info("add that to the table's line in moses.ini, or Moses will reward missing pairs")
        if not type_.has_target:
            log.info("and remove output-factor= from that line, as this table has no targets")

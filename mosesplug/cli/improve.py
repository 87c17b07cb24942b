"""The `mosesplug improve` command."""

import logging
from argparse import Namespace
from pathlib import Path

from mosesplug.cli import arguments
from mosesplug.cli.arguments import Commands, add_command, add_files, count, positive
from mosesplug.errors import MosesplugError
from mosesplug.formats.files import check_paths
from mosesplug.models.design import BEST_SET

log = logging.getLogger(__name__)


def add_commands(commands: Commands) -> None:
    example = (
        "improve --ini moses.ini --source train.en --target train.de --alignment train.align "
        "--dev dev.en dev.de --test test.en test.de --output better"
    )
    parser = add_command(commands, "improve", improve, example)
    add = parser.add_argument
    add("--ini", required=True, metavar="INI", help="of a tuned Moses system")
    arguments.add_corpus(parser, required=True)
    add("--dev", required=True, nargs="+", metavar="FILE", help="a source, then its references")
    add("--test", required=True, nargs="+", metavar="FILE", help="the same; only reported on")
    add("--output", required=True, type=Path, metavar="DIR", help="new, or of an earlier run")
    add_files(parser, "--model", "MODEL", "use these, and train none")
    add("--best", action="store_true", help="train two more models, for a second pass")
    add("--epochs", type=count, metavar="N", help="of training (default: by the corpus)")
    add("--minutes", type=positive, metavar="M", help="a time budget for training")
    add("--rounds", type=count, default=1, metavar="N", help="of tuning (default: %(default)s)")
    add("--route", choices=("adapter", "wrapper"), help="default: the adapter, if Moses has it")
    search = parser.add_mutually_exclusive_group().add_argument
    search(
        "--stack",
        type=count,
        default=50,
        metavar="N",
        help="of a normal search to try (default: %(default)s)",
    )
    search("--keep-search", action="store_true", help="try no other search than the ini's")
    arguments.add_moses(parser)
    arguments.add_seed(parser)
    arguments.add_threads(parser)


def improve(args: Namespace) -> None:
    """Train a model, add it to a Moses system, tune, and measure the gain.

    It leaves DIR/translate, DIR/moses.ini and DIR/report.html. The same command resumes.
    """
    given = [args.ini, args.source, args.target, args.alignment, *args.dev, *args.test]
    check_paths([*given, *args.model])
    directory = args.output.resolve()
    if min(len(args.dev), len(args.test)) < 2:
        raise MosesplugError("--dev and --test each take a source file and then its references")
    if inside := [p for p in (*given, *args.model) if Path(p).resolve().is_relative_to(directory)]:
        raise MosesplugError("this input lies in the output directory; name another", inside[0])
    if args.model and args.best:
        raise MosesplugError("--best trains its own models; leave out one of --best and --model")
    if not args.model:
        arguments.check_training_extra()
    from mosesplug.formats.corpus import Corpus
    from mosesplug.formats.ini import Ini
    from mosesplug.improve import job
    from mosesplug.moses.decoder import NO_ADAPTER, find_moses, has_adapter
    from mosesplug.train.schedule import Settings

    moses = find_moses(args.moses)
    uses_adapter = args.route != "wrapper" and has_adapter(moses)
    if args.route == "adapter" and not uses_adapter:
        raise MosesplugError(NO_ADAPTER, moses)
    if uses_adapter:
        log.info("using the adapter: the model runs inside %s", moses)
    else:
        log.info("using `moses wrap`: the model rescores the lists of %s", moses)
    plan = job.Plan(
        Ini.read(args.ini),
        moses,
        uses_adapter,
        Corpus(args.target, args.source, args.alignment),
        args.dev,
        args.test,
        [Path(model).absolute() for model in args.model],
        () if args.model else BEST_SET if args.best else BEST_SET[:1],
        Settings(epochs=args.epochs, minutes=args.minutes, seed=args.seed, threads=args.threads),
        args.rounds,
        args.stack if uses_adapter and not args.keep_search else None,
        directory,
    )
    print(job.improve(plan).table())

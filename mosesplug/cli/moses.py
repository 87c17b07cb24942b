"""The `mosesplug moses` commands."""

import logging
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from mosesplug.cli import arguments
from mosesplug.cli.arguments import Commands, add_command, add_files, add_group, count
from mosesplug.formats.files import check_paths, open_output
from mosesplug.formats.ini import Ini
from mosesplug.formats.switches import HYPOTHESES

if TYPE_CHECKING:
    from mosesplug.moses.wrap import Wrapper

log = logging.getLogger(__name__)


def add_commands(parent: Commands) -> None:
    commands = add_group(parent, "moses", "Use models inside Moses, or around it.", "install")

    parser = add_command(commands, "install", install, "moses install ~/mosesdecoder")
    parser.add_argument("root", type=Path, metavar="MOSES_ROOT")
    parser.add_argument("--undo", action="store_true", help="take the adapter out again")

    example = "moses configure moses.ini --model en-de.model --output plugged.ini"
    parser = add_command(commands, "configure", configure, example)
    parser.add_argument("ini", metavar="INI")
    add_files(parser, "--model", "MODEL", "weight files to add")
    parser.add_argument(
        "--keep-table",
        action="store_true",
        help="beside a reordering model, which would replace it",
    )
    arguments.add_output(parser, "the new ini")

    parser = add_command(commands, "check", check, "moses check plugged.ini --source dev.en")
    parser.add_argument("ini", metavar="INI")
    parser.add_argument("--source", metavar="F", help="default: sentences of the model's words")
    parser.add_argument("--sentences", type=count, default=10, metavar="N", help="default: 10")
    arguments.add_moses(parser)

    example = "moses wrap moses.ini --model en-de.model --output wrapped"
    parser = add_command(commands, "wrap", wrap, example)
    parser.add_argument("ini", metavar="INI")
    add_files(parser, "--model", "MODEL", "weight files to add")
    parser.add_argument("--output", required=True, type=Path, metavar="DIR")
    _add_wrapper_options(parser)

    parser = add_command(
        commands, "run", run, "moses run --ini wrapped/moses.ini -- -threads 2 <test.en"
    )
    parser.add_argument("--ini", default="moses.ini", help="unless the switches name one")
    _add_wrapper_options(parser)
    parser.add_argument("switches", nargs="*", default=[], metavar="-- SWITCH", help="as for Moses")


def _add_wrapper_options(parser: ArgumentParser) -> None:
    arguments.add_moses(parser)
    parser.add_argument(
        "--hypotheses",
        type=count,
        default=HYPOTHESES,
        metavar="N",
        help="rescored for each sentence (default: %(default)s)",
    )
    parser.add_argument(
        "--search-weights",
        type=lambda path: Path(path).absolute(),
        metavar="INI",
        help="Moses keeps searching with these, and tuning changes only the ranking",
    )
    parser.add_argument(
        "--inside",
        nargs="+",
        default=[],
        metavar="LABEL",
        help="features that the adapter also scores in that search",
    )


def install(args: Namespace) -> None:
    """Add the adapter to a Moses source tree. This is safe to repeat."""
    from mosesplug.moses import install as job

    changed = job.uninstall(args.root) if args.undo else job.install(args.root)
    state = "is out of" if args.undo else "is in"
    log.info("the adapter %s %s%s", state, args.root, "" if changed else " already")
    log.info("rebuild Moses with the options that you built it with, but not --static:")
    log.info("  cd %s && ./bjam -j4", shlex.quote(str(args.root)))


def configure(args: Namespace) -> None:
    """Write a moses.ini with models added, and weights to start from.

    Models that it has already are pointed at this installation of mosesplug.
    """
    check_paths([args.ini, *args.model], args.output)
    from mosesplug.moses import configure as job

    ini = job.configure(Ini.read(args.ini), args.model, args.keep_table)
    with open_output(args.output) as out:
        out.write(ini.text())
    log.info("next: `mosesplug moses check` on the new ini, then tune it with mert-moses.pl")


def check(args: Namespace) -> None:
    """Decode a few sentences, and compare Moses' feature values with ours."""
    check_paths([args.ini, args.source])
    from mosesplug.moses import check as job
    from mosesplug.moses.decoder import find_moses

    agreement = job.check(Ini.read(args.ini), find_moses(args.moses), args.source, args.sentences)
    for label, difference in agreement.largest_differences.items():
        print(f"{label}: Moses agrees on {agreement.sentences} sentences, within {difference:.5f}")


def wrap(args: Namespace) -> None:
    """Write a decoder and an ini that add models to a Moses with no adapter.

    DIR/decoder runs Moses and rescores its lists. Give it and DIR/moses.ini to mert-moses.pl.
    """
    check_paths([args.ini, *args.model, args.search_weights])
    from mosesplug.moses.wrap import write_wrapper

    write_wrapper(Ini.read(args.ini), args.model, _wrapper(args), args.output)
    decoder, ini = (
        shlex.quote(str(args.output.absolute() / name)) for name in ("decoder", "moses.ini")
    )
    log.info("next: mert-moses.pl DEV_SOURCE DEV_REFERENCE %s %s", decoder, ini)


def run(args: Namespace) -> None:
    """Run Moses and rescore its lists: what the decoder from `wrap` calls."""
    _wrapper(args).run(args.switches, args.ini)


def _wrapper(args: Namespace) -> "Wrapper":
    from mosesplug.moses.decoder import find_moses
    from mosesplug.moses.wrap import Wrapper

    return Wrapper(find_moses(args.moses), args.hypotheses, args.search_weights, args.inside)

"""Arguments that several commands take."""

import argparse
import math
import os
from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from mosesplug.errors import MosesplugError

if TYPE_CHECKING:
    Commands: TypeAlias = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = object

Number = TypeVar("Number", int, float)


def add_command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace], None], example: str
) -> argparse.ArgumentParser:
    """The first line of `run`'s docstring is the summary, and all of it the description."""
    description = "\n".join(line.strip() for line in (run.__doc__ or "").splitlines())
    parser = commands.add_parser(
        name,
        help=description.partition("\n")[0],
        description=description,
        epilog=f"example:\n  mosesplug {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    return parser


def add_group(parent: Commands, name: str, summary: str, first: str) -> Commands:
    example = f"Example: mosesplug {name} {first} --help"
    group = parent.add_parser(name, help=summary, description=summary, epilog=example)
    return group.add_subparsers(required=True, metavar="COMMAND")


def check_training_extra() -> None:
    if not find_spec("torch"):
        raise MosesplugError(
            "training needs PyTorch; install mosesplug again with its [train] extra"
        )


def ranged(
    kind: type[Number], fits: Callable[[Number], bool], wanted: str
) -> Callable[[str], Number]:
    def convert(text: str) -> Number:
        try:
            if fits(value := kind(text)):
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"expected {wanted}, found {text!r}")

    return convert


count = ranged(int, lambda n: n > 0, "a whole number above 0")
natural = ranged(int, lambda n: 0 <= n < 2**32, "a whole number from 0")
positive = ranged(float, lambda x: 0 < x < math.inf, "a number above 0")


def add_files(
    parser: argparse.ArgumentParser, flag: str, metavar: str, help_: str, required: bool = False
) -> None:
    """Takes `--flag A B` and `--flag A --flag B` alike."""
    parser.add_argument(
        flag, metavar=metavar, nargs="+", action="extend", default=[], required=required, help=help_
    )


def add_corpus(parser: argparse.ArgumentParser, required: bool) -> None:
    parser.add_argument("--source", required=required, metavar="F", help="tokenised sentences")
    parser.add_argument("--target", required=True, metavar="E", help="their translations")
    parser.add_argument("--alignment", required=required, metavar="A", help="links such as 0-0 1-2")


def add_moses(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--moses", metavar="PATH", help="default: $MOSES_ROOT/bin/moses, or on PATH"
    )


def add_output(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument("--output", metavar="FILE", help=f"{what} (default: standard output)")


def add_threads(parser: argparse.ArgumentParser) -> None:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    share = (cores or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))  # which torchrun sets
    parser.add_argument(
        "--threads", type=count, default=share or 1, metavar="N", help="default: all cores"
    )


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=natural, default=1, metavar="N", help="default: 1")

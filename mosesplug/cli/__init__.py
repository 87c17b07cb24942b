"""The `mosesplug` command: arguments and messages. A command imports its job only when it runs."""

import argparse
import logging
import os
import signal
import sys
from collections.abc import Sequence

from mosesplug import __version__
from mosesplug.cli import improve, lists, models, moses, reordering
from mosesplug.errors import MosesplugError, explain


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mosesplug",
        description="Recurrent tuple-sequence models as features for Moses.",
        epilog="Inputs may be .gz, .xz or - for standard input. Example: mosesplug train --help",
    )
    parser.add_argument("--version", action="version", version=f"mosesplug {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for group in (improve, models, lists, reordering, moses):
        group.add_commands(commands)
    return parser


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        erase_progress_bar = "\r\x1b[K" if sys.stderr.isatty() else ""
        print(f"{erase_progress_bar}mosesplug: {level}{record.getMessage()}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    arguments = build_parser().parse_args(argv, argparse.Namespace(argv=argv))
    log = logging.getLogger("mosesplug")
    log.handlers = [_Messages()]
    log.setLevel(logging.INFO)
    # Unwind on a polite kill too, so that unfinished files are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (MosesplugError, OSError, MemoryError) as error:
        log.error("%s", explain(error))
        return getattr(error, "status", 1)
    return 0

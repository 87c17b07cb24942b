"""The commands that work on n-best lists and translations."""

import logging
from argparse import ArgumentTypeError, Namespace
from pathlib import Path

from mosesplug.cli import arguments
from mosesplug.cli.arguments import Commands, add_command, add_files
from mosesplug.errors import MosesplugError
from mosesplug.formats.files import check_paths, open_output
from mosesplug.models.design import PAPER_KINDS, PRECISIONS

log = logging.getLogger(__name__)


def add_commands(commands: Commands) -> None:
    example = (
        "rescore --model en-de.model --source test.en --nbest test.nbest --weights tuned --best"
    )
    parser = add_command(commands, "rescore", rescore, example)
    add_files(parser, "--model", "MODEL", "weight files")
    add_files(
        parser,
        "--lm",
        "[KIND:]LM",
        "ARPA or KenLM models of target words, or with KIND of what `tuples --kind KIND` prints",
    )
    add = parser.add_argument
    add("--source", metavar="F", help="the sentences that were translated")
    add("--nbest", required=True, metavar="LIST", help="made with -print-alignment-info-in-n-best")
    add("--weights", metavar="W", help="recompute the totals with these, and sort again")
    add(
        "--base-weights",
        metavar="INI",
        help="those that made the list: keeps the scores that it hides",
    )
    add("--best", action="store_true", help="print only the best text, a line for each source line")
    add("--precision", choices=PRECISIONS, default=PRECISIONS[0], help="default: %(default)s")
    add("--shard", type=_shard, metavar="K/N", help="do only the Kth of N parts, counted from 1")
    arguments.add_output(parser, "the list or the translations")
    arguments.add_threads(parser)

    parser = add_command(
        commands, "tune", tune, "tune --nbest dev.rescored --reference dev.de --output tuned"
    )
    parser.add_argument("--nbest", required=True, metavar="LIST", help="as `rescore` wrote it")
    add_files(parser, "--reference", "E", "one file for each set of references", required=True)
    parser.add_argument(
        "--method",
        choices=("mert", "mira"),
        help="default: mira, which holds up better on new text; with --restarts, mert",
    )
    parser.add_argument(
        "--restarts", type=arguments.natural, metavar="N", help="of MERT (default: 8)"
    )
    arguments.add_output(parser, "a [weight] section")
    arguments.add_seed(parser)
    arguments.add_threads(parser)

    parser = add_command(
        commands, "evaluate", evaluate, "evaluate --reference test.de before.de after.de"
    )
    parser.add_argument(
        "--reference",
        required=True,
        action="append",
        nargs="+",
        metavar="E",
        help="for more than one, repeat the option or end the list with --",
    )
    parser.add_argument("systems", metavar="SYSTEM", nargs="*", help="the baseline comes first")
    parser.add_argument(
        "--tokenize",
        choices=("none", "13a", "intl", "zh", "char"),
        default="none",
        help="for BLEU (default: none, as the text is tokenised)",
    )
    parser.add_argument("--report", metavar="HTML", help="also write a page that shows the changes")
    parser.add_argument("--source", metavar="F", help="to show in the report")
    parser.add_argument("--weights", metavar="W", help="to show in the report")
    arguments.add_output(parser, "the table")
    arguments.add_seed(parser)
    arguments.add_threads(parser)

    example = "explain --model en-de.model --source test.en --nbest test.nbest --sentence 7"
    parser = add_command(commands, "explain", explain, example)
    add_files(parser, "--model", "MODEL", "weight files")
    add = parser.add_argument
    add("--source", required=True, metavar="F", help="the sentences that were translated")
    add("--nbest", required=True, metavar="LIST", help="made with -print-alignment-info-in-n-best")
    add("--sentence", required=True, type=arguments.natural, metavar="N", help="its id, from 0")
    add("--weights", metavar="W", help="rank with these (default: by the list's totals)")
    add("--top", type=arguments.count, default=3, metavar="N", help="default: %(default)s")
    arguments.add_output(parser, "the explanation")
    arguments.add_threads(parser)


def rescore(args: Namespace) -> None:
    """Add features to an n-best list, and rank it again."""
    lms = [_kind_and_path(text) for text in args.lm]
    inputs = [args.source, args.nbest, args.weights, args.base_weights, *args.model]
    check_paths([*inputs, *(path for _, path in lms)], args.output)
    if args.base_weights and not args.weights:
        raise MosesplugError("--base-weights needs --weights")
    if args.shard and not args.source:
        raise MosesplugError("--shard needs --source, whose lines it shares out")
    from mosesplug.formats.nbest import read_nbest
    from mosesplug.formats.weights import Weights
    from mosesplug.models.ngram import NgramModel
    from mosesplug.models.opening import open_model
    from mosesplug.rescore.checks import Scorer
    from mosesplug.rescore.rescore import Rescorer, best_text, labelled, list_text, weighted
    from mosesplug.rescore.source import Source

    base = Weights.read(args.base_weights) if args.base_weights else None
    new_totals = weighted(Weights.read(args.weights), base) if args.weights else None
    scorers: list[Scorer] = [open_model(path, args.precision) for path in args.model]
    scorers += [NgramModel(path, kind) for kind, path in lms]
    rescorer = Rescorer(labelled(scorers), new_totals, args.threads)
    if (rescorer.needs_links or rescorer.needs_segments) and not args.source:
        raise MosesplugError("these models need --source, the sentences that were translated")
    if args.best and scorers and not new_totals:
        log.warning("without --weights, --best goes by the list's own totals and not by the models")
    source = Source.shard(args.source, *args.shard) if args.shard else Source.whole(args.source)
    with open_output(args.output) as out:
        for result in rescorer.run(read_nbest(args.nbest, source.ids), source):
            out.write(best_text(result) if args.best else list_text(result))


def _shard(text: str) -> tuple[int, int]:
    number, _, count = text.partition("/")
    if not (number.isdecimal() and count.isdecimal() and 1 <= int(number) <= int(count)):
        raise ArgumentTypeError(f"expected K/N with K from 1 to N, such as 2/8, found {text!r}")
    return int(number), int(count)


def _kind_and_path(text: str) -> tuple[str | None, str]:
    kind, colon, path = text.partition(":")
    return (kind, path) if colon and kind in PAPER_KINDS else (None, text)


def tune(args: Namespace) -> None:
    """Find feature weights that raise the BLEU of an n-best list."""
    check_paths([args.nbest, *args.reference], args.output)
    from mosesplug.formats.nbest import read_nbest
    from mosesplug.rescore import tune as tuner
    from mosesplug.rescore.pool import TuningSet

    tuning = TuningSet.read(read_nbest(args.nbest), args.reference)
    restarts = tuner.RESTARTS if args.restarts is None else args.restarts
    method = args.method or ("mira" if args.restarts is None else "mert")
    weights = tuner.tune(tuning, method, restarts, args.seed, args.threads)
    with open_output(args.output) as out:
        out.write("\n".join(["[weight]", *tuning.moses_weights(weights).lines(), ""]).encode())


def evaluate(args: Namespace) -> None:
    """Report BLEU and chrF, and test each system against the baseline.

    Scores and the paired bootstrap test are sacrebleu's.
    """
    references, systems = [path for group in args.reference for path in group], args.systems
    if not systems:  # the last --reference took them
        systems = args.reference[-1][1:]
        if not systems:
            raise MosesplugError("name the translations to score, with the baseline first")
        references = references[: -len(systems)]
        if len(references) == 1 and len(systems) > 2:
            log.warning("%s is the baseline; if it is a reference, put -- after those", systems[0])
    elif len(systems) == 1 and len(args.reference[-1]) > 1 and "--" not in args.argv:
        raise MosesplugError(
            f"{references[-1]} could be a reference or a system; put the systems after --"
        )
    if len(references) > 1:
        log.info("the references are %s", ", ".join(references))
    if (args.source or args.weights) and not args.report:
        raise MosesplugError("--source and --weights need --report")
    for output in (args.output, args.report):
        check_paths([*references, *systems, args.source, args.weights], output)
    if args.report and Path(args.report).resolve() == Path(args.output or "-").resolve():
        raise MosesplugError("--report and --output need different files")
    from mosesplug.rescore import evaluate as job

    evaluation = job.evaluate(references, systems, args.tokenize, args.seed)
    if args.report:
        from mosesplug.formats.weights import Weights
        from mosesplug.rescore.report import write_report

        weights = Weights.read(args.weights) if args.weights else None
        write_report(args.report, evaluation, args.source, weights)
    with open_output(args.output) as out:
        out.write(evaluation.table().encode(errors="surrogateescape") + b"\n")


def explain(args: Namespace) -> None:
    """Show a sentence's top translations tuple by tuple, and what decided their order."""
    check_paths([args.source, args.nbest, args.weights, *args.model], args.output)
    from mosesplug.formats.weights import Weights
    from mosesplug.models.opening import open_model
    from mosesplug.rescore import explain as job
    from mosesplug.rescore.rescore import Rescorer, labelled

    weights = Weights.read(args.weights) if args.weights else None
    rescorer = Rescorer(labelled([open_model(path) for path in args.model]))
    text = job.explain(rescorer, args.nbest, args.source, args.sentence, args.top, weights)
    with open_output(args.output) as out:
        out.write(text.encode())

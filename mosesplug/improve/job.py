"""The steps of `improve`, in order."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tqdm import tqdm

from mosesplug.errors import StrPath
from mosesplug.formats.corpus import Corpus
from mosesplug.formats.files import open_output, write_script
from mosesplug.formats.ini import Ini, ini_path
from mosesplug.formats.switches import HYPOTHESES, Switches
from mosesplug.formats.weights import Weights
from mosesplug.improve import inputs, tuning
from mosesplug.improve.decoding import decode
from mosesplug.improve.inputs import Part
from mosesplug.improve.steps import Steps, claimed
from mosesplug.models.design import Design
from mosesplug.models.opening import check_searches
from mosesplug.moses import wrap
from mosesplug.moses.configure import configure, model_design, with_normal_search
from mosesplug.moses.decoder import factor_places, open_for_lists, our_features
from mosesplug.moses.libraries import libraries
from mosesplug.rescore.evaluate import Evaluation, corpus_bleu, evaluate
from mosesplug.rescore.report import write_report
from mosesplug.rescore.rescore import Rescorer
from mosesplug.train.schedule import Settings

log = logging.getLogger(__name__)

LEAST_GAIN = 0.3  # BLEU; runs of tuning differ by as much
_DECODING_COST = 1.8  # against Moses alone, for the time left


@dataclass(frozen=True)
class Plan:
    ini: Ini
    moses: Path
    uses_adapter: bool
    corpus: Corpus
    dev: Sequence[StrPath]  # the source, then the references
    test: Sequence[StrPath]
    models: Sequence[Path]  # with none, one is trained
    training: Settings
    rounds: int
    stack: int | None  # of normal search with the adapter; None keeps the ini's search
    directory: Path


def improve(plan: Plan) -> Evaluation:
    """Moses alone and with the models, on the test set."""
    ini_path(str(plan.directory))
    ini = inputs.portable_ini(plan.ini)
    designs = [(model_design(path), path) for path in plan.models]
    if not plan.models:
        factor_places(Switches([], ini), {}, None)
    if plan.uses_adapter:
        libraries()
        for design, path in designs:
            check_searches(design, path)
    else:
        wrap.check_switches(Switches([], ini))
    with claimed(plan.directory):
        return _Run(plan, ini).improve()


class _Run:
    def __init__(self, plan: Plan, ini: Ini) -> None:
        self.plan, self.ini, self.work = plan, ini, plan.directory / "work"
        self.work.mkdir(exist_ok=True)
        self.corpus = [self.work / f"corpus.{side}" for side in ("source", "target", "links")]
        sample = inputs.copy_corpus(plan.corpus, self.corpus)
        self.dev = inputs.copy_part(plan.dev, self.work / "dev", sample)
        self.test = inputs.copy_part(plan.test, self.work / "test", sample)
        if self.dev.source.read_bytes() == self.test.source.read_bytes():
            log.warning("the test set is the dev set, so its score will flatter the result")
        self.models = list(plan.models) or [plan.directory / "context.model"]
        self.versions = inputs.versions(ini, plan.moses)
        # The wrapper searches as the baseline does, so its lists never change.
        self.rounds = plan.rounds if plan.uses_adapter else 1
        self.steps = Steps(self.work, 4 + (not plan.models) + 2 * self.rounds)

    def improve(self) -> Evaluation:
        directory = self.plan.directory
        baseline = _write(directory / "baseline.ini", self.ini)
        before, after = directory / "baseline.test", directory / "improved.test"
        started = time.monotonic()
        bar = self._measure_baseline(baseline)
        self._decode(
            "the test set with Moses alone", self.plan.moses, [baseline], self.test, before
        )
        per_sentence = (time.monotonic() - started) / (self.dev.size + self.test.size)
        left = _DECODING_COST * per_sentence * (self.rounds * self.dev.size + self.test.size)
        if left > 1:
            log.info("decoding with the models will take about %s", tqdm.format_interval(left))
        if not self.plan.models:
            self._train()

        decoder, start = self._plug_in()
        bleu, ini = self._tune(decoder, start)
        tuned = _write(directory / "moses.ini", ini)
        self._decode(
            "the test set with the models", decoder, [tuned, *self.models], self.test, after
        )
        evaluation = evaluate(self.test.references, [before, after], seed=self.plan.training.seed)
        evaluation = replace(evaluation, systems=["Moses alone", "With mosesplug"])
        write_report(directory / "report.html", evaluation, self.test.source, Weights.of(ini))

        script, gains = directory / "translate", bleu >= bar + LEAST_GAIN
        write_script(script, [decoder, "-f", tuned] if gains else [self.plan.moses, "-f", baseline])
        log.info("dev BLEU: %.2f with the models, %.2f for Moses alone tuned again", bleu, bar)
        if not gains:
            log.warning("dev shows no gain: keep the baseline, which is what %s runs", script)
        log.info("translate with %s < in > out, and see %s", script, directory / "report.html")
        return evaluation

    def _measure_baseline(self, ini: Path) -> float:
        """The dev BLEU to beat. Tuning on dev raises it even with no new feature."""
        outputs = self._dev_files(0)
        self._decode("the dev set with Moses alone", self.plan.moses, [ini], self.dev, *outputs)
        tuning.check_links(outputs[1], self.dev)
        figure = self.work / "baseline.bleu"

        def tune() -> None:
            start, seed = Weights.of(self.ini), self.plan.training.seed
            _, bleu = tuning.tuned_weights(Rescorer({}), outputs[1:], self.dev, start, seed)
            figure.write_text(f"{bleu}\n")

        given = [outputs[1], *self.dev.references, self.plan.training.seed]
        self.steps.run("tuning Moses alone again, for comparison", given, [figure], tune)
        return float(figure.read_text())

    def _train(self) -> None:
        delimiter = self.ini.value("factor-delimiter", "|")
        design = Design.choose("context", None, None, None)
        design = replace(design, factors=[0, 0], delimiter=delimiter)
        corpus = Corpus(self.corpus[1], self.corpus[0], self.corpus[2], design.reading)

        def train() -> None:
            from mosesplug.train import job

            job.train(design, corpus, None, self.models[0], self.plan.training)

        given = [*self.corpus, design, replace(self.plan.training, threads=1)]
        checkpoint = Path(f"{self.models[0]}.checkpoint")
        self.steps.run("training the model", given, self.models, train, checkpoint)

    def _plug_in(self) -> tuple[Path, Ini]:
        """The decoder to run, and its ini with weights to start from."""
        if self.plan.uses_adapter:
            ini = configure(self.ini, self.models, keep_table=True)
            if stack := self.plan.stack:
                log.info(
                    "the models get normal search with a stack of %d; see --keep-search", stack
                )
                ini = with_normal_search(ini, stack)
            return self.plan.moses, ini
        directory = self.plan.directory / "wrapper"
        baseline = self.plan.directory / "baseline.ini"
        wrapper = wrap.Wrapper(self.plan.moses, HYPOTHESES, baseline)
        wrap.write_wrapper(self.ini, self.models, wrapper, directory)
        return directory / "decoder", Ini.read(directory / "moses.ini")

    def _tune(self, decoder: Path, ini: Ini) -> tuple[float, Ini]:
        """Each round tunes on all lists so far and decodes. The best on dev is kept."""
        settings, rounds = self.plan.training, []
        scorers = {line.name: open_for_lists(Switches([], ini), line) for line in our_features(ini)}
        rescorer = Rescorer(dict(scorers), threads=settings.threads, skips_long=True)

        def tune(ini: Ini, lists: list[Path], path: Path) -> None:
            weights, _ = tuning.tuned_weights(
                rescorer, lists, self.dev, Weights.of(ini), settings.seed
            )
            _write(path, weights.put_in(ini))

        for number in range(1, self.rounds + 1):
            path, title = self.work / f"round{number}.ini", f"round {number} of {self.rounds}"
            lists = [self._dev_files(earlier)[1] for earlier in range(number)]
            given = [ini.text(), *self.models, *lists, *self.dev.references, settings.seed]
            self.steps.run(f"tuning, {title}", given, [path], partial(tune, ini, lists, path))
            outputs, ini = self._dev_files(number), Ini.read(path)
            self._decode(f"the dev set, {title}", decoder, [path, *self.models], self.dev, *outputs)
            rounds.append((corpus_bleu(self.dev.references, outputs[0]), ini))
            log.info("dev BLEU %.2f", rounds[-1][0])
        return max(rounds, key=lambda round_: round_[0])

    def _dev_files(self, round_: int) -> list[Path]:
        return [self.work / f"dev{round_}.{suffix}" for suffix in ("out", "nbest")]

    def _decode(
        self, what: str, decoder: Path, system: list[Path], part: Part, *outputs: Path
    ) -> None:
        """`system` is the ini and the models that it names."""
        work = partial(decode, decoder, system[0], part, self.plan.training.threads, *outputs)
        given = [self.versions, self.ini.text(), str(decoder), *system, part.source]
        self.steps.run(f"decoding {what}", given, outputs, work)


def _write(path: Path, ini: Ini) -> Path:
    with open_output(path) as out:
        out.write(ini.text())
    return path

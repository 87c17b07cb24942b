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
from mosesplug.improve.search import better_search
from mosesplug.improve.steps import Steps, claimed
from mosesplug.models.design import Design
from mosesplug.models.opening import can_search, check_searches
from mosesplug.models.reordering.design import ReorderingDesign
from mosesplug.moses import wrap
from mosesplug.moses.configure import configure, model_design
from mosesplug.moses.decoder import factor_places, open_for_lists, our_features
from mosesplug.moses.libraries import libraries
from mosesplug.rescore.evaluate import Evaluation, corpus_bleu, evaluate
from mosesplug.rescore.report import write_report
from mosesplug.rescore.rescore import Rescorer
from mosesplug.train.schedule import Settings

log = logging.getLogger(__name__)

LEAST_GAIN = 0.3  # BLEU; runs of tuning differ by as much
_DECODING_COST = 1.8  # against Moses alone, for the time left
SECOND_PASS_HYPOTHESES = 100  # the first pass has ranked them well, and `context-inverse` is slow


@dataclass(frozen=True)
class Plan:
    ini: Ini
    moses: Path
    uses_adapter: bool
    corpus: Corpus
    dev: Sequence[StrPath]  # the source, then the references
    test: Sequence[StrPath]
    models: Sequence[Path]
    presets: Sequence[str]  # of the models to train
    training: Settings
    rounds: int
    stack: int | None  # of the normal search that is tried against the ini's own
    directory: Path


def improve(plan: Plan) -> Evaluation:
    """Moses alone and with the models, on the test set."""
    ini_path(str(plan.directory))
    ini = inputs.portable_ini(plan.ini)
    designs = {path: model_design(path) for path in plan.models}
    designs |= {plan.directory / f"{name}.model": _new_design(name, ini) for name in plan.presets}
    if plan.uses_adapter:
        libraries()
        if not any(map(can_search, designs.values())):
            check_searches(designs[plan.models[0]], plan.models[0])
    if not (plan.uses_adapter and all(map(can_search, designs.values()))):
        wrap.check_switches(Switches([], ini))
    with claimed(plan.directory):
        return _Run(plan, ini, designs).improve()


def _new_design(preset: str, ini: Ini) -> Design:
    factor_places(Switches([], ini), {}, None)
    design = Design.choose(preset, None, None, None)
    return replace(design, factors=[0, 0], delimiter=ini.value("factor-delimiter", "|"))


class _Run:
    def __init__(
        self, plan: Plan, ini: Ini, designs: dict[Path, Design | ReorderingDesign]
    ) -> None:
        self.plan, self.ini, self.work = plan, ini, plan.directory / "work"
        self.work.mkdir(exist_ok=True)
        self.corpus = [self.work / f"corpus.{side}" for side in ("source", "target", "links")]
        sample = inputs.copy_corpus(plan.corpus, self.corpus)
        self.dev = inputs.copy_part(plan.dev, self.work / "dev", sample)
        self.test = inputs.copy_part(plan.test, self.work / "test", sample)
        if self.dev.source.read_bytes() == self.test.source.read_bytes():
            log.warning("the test set is the dev set, so its score will flatter the result")
        self.designs = designs
        self.later = [p for p in designs if plan.uses_adapter and not can_search(designs[p])]
        self.models = [path for path in designs if path not in self.later]  # of the first pass
        self.versions = inputs.versions(ini, plan.moses)
        # The wrapper searches as the baseline does, so its lists never change.
        self.rounds = plan.rounds if plan.uses_adapter else 1
        optional_steps = len(plan.presets) + bool(plan.stack) + bool(self.later)
        self.steps = Steps(self.work, 4 + 2 * self.rounds + optional_steps)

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
        for path, design in self.designs.items():
            if isinstance(design, Design) and path not in self.plan.models:
                self._train(design, path)

        decoder, start = self._plug_in()
        bleu, ini, nbest = self._tune(decoder, start)
        system = list(self.designs)
        if self.later:
            first_pass = _write(directory / "first-pass.ini", ini)
            decoder, bleu, ini = self._add_second_pass(first_pass, nbest)
            system.append(first_pass)
        tuned = _write(directory / "moses.ini", ini)
        self._decode("the test set with the models", decoder, [tuned, *system], self.test, after)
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

    def _train(self, design: Design, path: Path) -> None:
        corpus = Corpus(self.corpus[1], self.corpus[0], self.corpus[2], design.reading)

        def train() -> None:
            from mosesplug.train import job

            job.train(design, corpus, None, path, self.plan.training)

        given = [*self.corpus, design, replace(self.plan.training, threads=1)]
        self.steps.run(f"training {path.name}", given, [path], train, Path(f"{path}.checkpoint"))

    def _plug_in(self) -> tuple[Path, Ini]:
        """The decoder to run, and its ini with weights to start from."""
        if self.plan.uses_adapter:
            return self.plan.moses, configure(self.ini, self.models, keep_table=True)
        wrapper = wrap.Wrapper(self.plan.moses, HYPOTHESES, self.plan.directory / "baseline.ini")
        return self._wrap(self.ini, self.models, wrapper)

    def _wrap(self, ini: Ini, models: list[Path], wrapper: wrap.Wrapper) -> tuple[Path, Ini]:
        directory = self.plan.directory / "wrapper"
        wrap.write_wrapper(ini, models, wrapper, directory)
        return directory / "decoder", Ini.read(directory / "moses.ini")

    def _tune(self, decoder: Path, ini: Ini) -> tuple[float, Ini, Path]:
        """Each round tunes on all lists so far and decodes. The best one's BLEU, ini and list."""
        rounds = []
        for number in range(1, self.rounds + 1):
            path, title = self.work / f"round{number}.ini", f"round {number} of {self.rounds}"
            lists = [self._dev_files(earlier)[1] for earlier in range(number)]
            given = [
                ini.text(),
                *self.models,
                *lists,
                *self.dev.references,
                self.plan.training.seed,
            ]
            self.steps.run(f"tuning, {title}", given, [path], partial(self._fit, ini, lists, path))
            if number == 1 and self.plan.stack:
                path = self._choose_search(path, self.plan.stack)
            outputs, ini = self._dev_files(number), Ini.read(path)
            self._decode(f"the dev set, {title}", decoder, [path, *self.models], self.dev, *outputs)
            rounds.append((corpus_bleu(self.dev.references, outputs[0]), ini, outputs[1]))
            log.info("dev BLEU %.2f", rounds[-1][0])
        return max(rounds, key=lambda round_: round_[0])

    def _choose_search(self, tuned: Path, stack: int) -> Path:
        path, plan = self.work / "search.ini", self.plan

        def choose() -> None:
            ini = Ini.read(tuned)
            _write(path, better_search(plan.moses, ini, stack, self.dev, plan.training.threads))

        given = [self.versions, tuned, *self.models, self.dev.source, stack]
        self.steps.run("choosing the search", given, [path], choose)
        return path

    def _add_second_pass(self, first_pass: Path, nbest: Path) -> tuple[Path, float, Ini]:
        """The decoder that rescores the first pass's lists, its dev BLEU and its ini."""
        ini = Ini.read(first_pass)
        inside = [feature.name for feature in our_features(ini)]
        wrapper = wrap.Wrapper(self.plan.moses, SECOND_PASS_HYPOTHESES, first_pass, inside)
        decoder, start = self._wrap(ini, self.later, wrapper)
        short, path, figure = (self.work / f"second.{end}" for end in ("nbest", "ini", "bleu"))

        def tune() -> None:
            tuning.shorten(nbest, wrapper.hypotheses, short)
            figure.write_text(f"{self._fit(start, [short], path)}\n")

        given = [start.text(), *self.designs, nbest, *self.dev.references, self.plan.training.seed]
        self.steps.run("tuning the second pass", given, [path, figure], tune)
        return decoder, float(figure.read_text()), Ini.read(path)

    def _fit(self, ini: Ini, lists: list[Path], output: Path) -> float:
        """Write the ini with weights tuned on the lists, and give their BLEU there."""
        settings = self.plan.training
        scorers = {line.name: open_for_lists(Switches([], ini), line) for line in our_features(ini)}
        rescorer = Rescorer(dict(scorers), threads=settings.threads, skips_long=True)
        weights, bleu = tuning.tuned_weights(
            rescorer, lists, self.dev, Weights.of(ini), settings.seed
        )
        _write(output, weights.put_in(ini))
        return bleu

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

"""Fitting a network: the schedule, validation, weight averaging and checkpoints."""

import copy
import logging
import math
import pickle
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from mosesplug.errors import MosesplugError
from mosesplug.formats.files import replacing
from mosesplug.train.runtime import has_fast_bfloat16
from mosesplug.train.schedule import Schedule

log = logging.getLogger(__name__)

_WARM_UP = 0.03  # of the run
_CHECKPOINT_SECONDS = 60
_AVERAGE_EVERY = 8  # updates
_AVERAGE_SPAN = 0.1  # of the run so far
_PATIENCE = 3  # validations in a row without a gain
_VALIDATE_EVERY = 2000  # updates, where an epoch has more


class Examples(Protocol):
    """What a network learns from. It turns a batch into log-probabilities [item, factor]."""

    @property
    def step_count(self) -> int: ...

    def plan(self, steps_per_batch: int, seed: tuple[int, ...], /) -> list[np.ndarray]: ...

    def batch(self, items: np.ndarray, device: torch.device, /) -> Any: ...


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    fingerprint: str  # of the data and the settings


@dataclass
class Progress:
    updates: int = 0
    seconds: float = 0.0
    halvings: int = 0
    stalls: int = 0
    best_loss: float = math.inf
    best_updates: int = 0


class Trainer:
    """Leaves the best weights by validation loss in `best`, and can resume from `checkpoint`."""

    def __init__(
        self,
        network: nn.Module,
        corpus: Examples,
        validation: Examples,
        schedule: Schedule,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.network = network.to(self.device)
        self.average = copy.deepcopy(self.network).eval().requires_grad_(False)
        self.best = copy.deepcopy(self.average)
        self.optimiser = torch.optim.AdamW(
            network.parameters(), betas=(0.9, 0.98), weight_decay=schedule.weight_decay, fused=True
        )
        self.corpus, self.validation, self.schedule = corpus, validation, schedule
        self.checkpoint = checkpoint
        self.progress = Progress()
        self.per_epoch = len(corpus.plan(schedule.steps_per_batch, (0,)))
        self.bfloat16 = has_fast_bfloat16(self.device)

    def run(self) -> None:
        if not (self.checkpoint and self._resume(self.checkpoint)):
            self.progress.best_loss = self.losses(self.best).sum()
        progress, schedule = self.progress, self.schedule
        saved, started = progress.seconds, time.monotonic() - progress.seconds
        plan: list[np.ndarray] = []
        layout = "training {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"
        with tqdm(total=1.0, initial=self._done(), bar_format=layout, disable=None) as bar:
            while self._done() < 1 and progress.stalls < _PATIENCE:
                epoch, index = divmod(progress.updates, self.per_epoch)
                if index == 0 or not plan:
                    plan = self.corpus.plan(schedule.steps_per_batch, (schedule.seed, epoch))
                self._update(self.corpus.batch(plan[index], self.device))
                progress.seconds = time.monotonic() - started
                bar.update(self._done() - bar.n)
                if (index + 1) % min(_VALIDATE_EVERY, self.per_epoch) == 0 or self._done() == 1:
                    self._validate()
                if self.checkpoint and progress.seconds - saved >= min(
                    _CHECKPOINT_SECONDS, max(saved, 2)
                ):
                    self._save(self.checkpoint)
                    saved = progress.seconds
        if self._done() < 1:
            log.info("stopped early: validation no longer improves")
        if not progress.best_updates:
            log.warning("validation was best before the first update, so the weights are unchanged")

    def losses(self, network: nn.Module) -> np.ndarray:
        """The validation loss of each factor, in nats a step."""
        plan = self.validation.plan(self.schedule.steps_per_batch, (0,))
        batches = (self.validation.batch(items, self.device) for items in plan)
        with torch.no_grad():
            total = torch.stack([self._score(network, batch).sum(0) for batch in batches]).sum(0)
        return -total.double().cpu().numpy() / self.validation.step_count

    def _done(self) -> float:
        """How much of the run is over, by epochs or by the time budget, whichever is further."""
        by_time = self.progress.seconds / self.schedule.seconds if self.schedule.seconds else 0
        return min(max(self.progress.updates / (self.schedule.epochs * self.per_epoch), by_time), 1)

    def _score(self, network: nn.Module, batch: Any) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, self.bfloat16):
            scores: Tensor = network(batch)
        return scores

    def _update(self, batch: Any) -> None:
        progress, schedule = self.progress, self.schedule
        # Seeding each update lets a resumed run draw the same dropout masks.
        seed = np.random.SeedSequence([schedule.seed, progress.updates]).generate_state(1)[0]
        torch.default_generator.manual_seed(int(seed))
        torch.cuda.manual_seed(int(seed))
        done = self._done()
        ramp = min(0.1 + done / _WARM_UP, 1, 1.5 * (1 - done))
        self.optimiser.param_groups[0]["lr"] = schedule.rate * ramp * 0.5**progress.halvings

        self.optimiser.zero_grad()
        torch.autograd.backward(-self._score(self.network, batch).sum() / schedule.steps_per_batch)
        # Only shared weights can explode. The tables are far larger, and slow to clip.
        shared = [p for name, p in self.network.named_parameters() if "vectors" not in name]
        nn.utils.clip_grad_norm_(shared, 2.0)
        self.optimiser.step()
        progress.updates += 1
        if progress.updates % _AVERAGE_EVERY == 0:
            self._fold_into_average()

    def _fold_into_average(self) -> None:
        share = min(_AVERAGE_EVERY / (_AVERAGE_SPAN * self.progress.updates), 1)
        for mean, weight in zip(self.average.parameters(), self.network.parameters(), strict=True):
            mean.lerp_(weight.detach(), share)

    def _validate(self) -> None:
        progress = self.progress
        self._fold_into_average()
        losses = self.losses(self.average)
        if not np.isfinite(losses).all():
            raise MosesplugError("training diverged; try a lower --learning-rate")
        if losses.sum() < progress.best_loss:
            progress.best_loss, progress.stalls = float(losses.sum()), 0
            progress.best_updates = progress.updates
            self.best.load_state_dict(self.average.state_dict())
        else:
            progress.stalls += 1
            progress.halvings += 1
        left = progress.seconds * (1 / self._done() - 1)
        log.info(
            "epoch %.3g of %d: validation perplexity %s; %s left",
            progress.updates / self.per_epoch,
            self.schedule.epochs,
            " ".join(f"{value:.3f}" for value in np.exp(losses)),
            tqdm.format_interval(left),
        )

    def _parts(self) -> dict[str, nn.Module | torch.optim.Optimizer]:
        return {name: getattr(self, name) for name in ("network", "average", "best", "optimiser")}

    def _save(self, checkpoint: Checkpoint) -> None:
        state = {name: part.state_dict() for name, part in self._parts().items()}
        progress = {key: np.array(value).item() for key, value in asdict(self.progress).items()}
        with replacing(checkpoint.path) as stream:
            torch.save(
                {**state, "progress": progress, "fingerprint": checkpoint.fingerprint}, stream
            )

    def _resume(self, checkpoint: Checkpoint) -> bool:
        if not checkpoint.path.exists():
            return False
        try:
            state = torch.load(checkpoint.path, self.device, weights_only=True)
            same_run = state["fingerprint"] == checkpoint.fingerprint
        except (RuntimeError, OSError, EOFError, KeyError, pickle.UnpicklingError):
            same_run = False
        if not same_run:
            raise MosesplugError(
                "this checkpoint is damaged, or from a run with other data or settings; "
                "repeat that run's command to resume it, or delete the file to start afresh",
                checkpoint.path,
            )
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.progress = Progress(**state["progress"])
        log.info("resuming from %s after %d updates", checkpoint.path, self.progress.updates)
        return True

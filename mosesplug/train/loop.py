"""Fitting a network: the schedule, validation, weight averaging and checkpoints."""

import copy
import logging
import math
import time
from dataclasses import asdict, dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from mosesplug.errors import MosesplugError
from mosesplug.train.checkpoint import Checkpoint
from mosesplug.train.runtime import has_fast_bfloat16
from mosesplug.train.schedule import Schedule
from mosesplug.train.team import Team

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
        team: Team | None = None,
    ) -> None:
        self.team = team or Team.alone()
        self.device = self.team.device
        self.network = network.to(self.device)
        self.average = copy.deepcopy(self.network).eval().requires_grad_(False)
        self.best = copy.deepcopy(self.average)
        self.learner = self.team.averaging(self.network)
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
        hidden = None if self.team.leads else True  # None hides it unless there is a terminal
        with tqdm(total=1.0, initial=self._done(), bar_format=layout, disable=hidden) as bar:
            while self._done() < 1 and progress.stalls < _PATIENCE:
                epoch, index = divmod(progress.updates, self.per_epoch)
                if index == 0 or not plan:
                    plan = self.corpus.plan(schedule.steps_per_batch, (schedule.seed, epoch))
                self._update(plan[index])
                progress.seconds = self.team.leaders(lambda: time.monotonic() - started)
                bar.update(self._done() - bar.n)
                if (index + 1) % min(_VALIDATE_EVERY, self.per_epoch) == 0 or self._done() == 1:
                    self._validate()
                is_due = progress.seconds - saved >= min(_CHECKPOINT_SECONDS, max(saved, 2))
                if self.checkpoint and self.team.leads and is_due:
                    self._save(self.checkpoint)
                    saved = progress.seconds
        if self._done() < 1:
            log.info("stopped early: validation no longer improves")
        if not progress.best_updates:
            log.warning("validation was best before the first update, so the weights are unchanged")

    def losses(self, network: nn.Module) -> np.ndarray:
        """The validation loss of each factor, in nats a step."""
        plan = self.validation.plan(self.schedule.steps_per_batch, (0,))
        with torch.no_grad():
            sums = [self._score_share(network, self.validation, items) for items in plan]
        total = self.team.total(torch.stack(sums).sum(0))
        return -total.double().cpu().numpy() / self.validation.step_count

    def _done(self) -> float:
        """How much of the run is over, by epochs or by the time budget, whichever is further."""
        by_time = self.progress.seconds / self.schedule.seconds if self.schedule.seconds else 0
        return min(max(self.progress.updates / (self.schedule.epochs * self.per_epoch), by_time), 1)

    def _score_share(self, network: nn.Module, examples: Examples, items: np.ndarray) -> Tensor:
        """Each factor's sum over this process's part of a batch."""
        ours = items[self.team.rank :: self.team.size]
        # A process with no part still runs the network, because the others wait for its gradients.
        batch = examples.batch(ours if len(ours) else items, self.device)
        with torch.autocast(self.device.type, torch.bfloat16, self.bfloat16):
            scores: Tensor = network(batch)
        return scores.sum(0) * bool(len(ours))

    def _update(self, items: np.ndarray) -> None:
        progress, schedule = self.progress, self.schedule
        # Seeding each update lets a resumed run draw the same dropout masks.
        seeds = np.random.SeedSequence([schedule.seed, progress.updates]).generate_state(
            self.team.size
        )
        torch.default_generator.manual_seed(int(seeds[self.team.rank]))
        torch.cuda.manual_seed(int(seeds[self.team.rank]))
        done = self._done()
        ramp = min(0.1 + done / _WARM_UP, 1, 1.5 * (1 - done))
        self.optimiser.param_groups[0]["lr"] = schedule.rate * ramp * 0.5**progress.halvings

        self.optimiser.zero_grad()
        loss = -self._score_share(self.learner, self.corpus, items).sum()
        torch.autograd.backward(loss * self.team.size / schedule.steps_per_batch)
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
        checkpoint.save({**state, "progress": progress})

    def _resume(self, checkpoint: Checkpoint) -> bool:
        if (state := self.team.leaders(checkpoint.load)) is None:
            return False
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.progress = Progress(**state["progress"])
        log.info("resuming from %s after %d updates", checkpoint.path, self.progress.updates)
        return True

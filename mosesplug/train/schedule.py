"""How long and how fast to train: what the user asks for, and the recipe that fills in the rest."""

from dataclasses import dataclass

_FEWEST_EPOCHS = 3
_FEWEST_BATCHES = 60  # in an epoch, so that a small corpus still gets enough updates


@dataclass(frozen=True)
class Settings:
    classes: int | None = None
    epochs: int | None = None
    minutes: float | None = None
    dropout: float | None = None
    rate: float | None = None
    batch: int | None = None
    seed: int = 1
    threads: int = 1


@dataclass(frozen=True)
class Schedule:
    epochs: int
    seconds: float | None
    steps_per_batch: int
    rate: float
    weight_decay: float
    seed: int


@dataclass(frozen=True)
class Recipe:
    """How a network is trained unless the user says otherwise."""

    dropout: float
    rate: float
    weight_decay: float
    steps_per_batch: int
    total_steps: int  # sets the number of epochs: a larger corpus needs fewer
    most_epochs: int

    def schedule(self, settings: Settings, steps: int) -> Schedule:
        epochs = min(max(round(self.total_steps / steps), _FEWEST_EPOCHS), self.most_epochs)
        return Schedule(
            epochs=settings.epochs or epochs,
            seconds=settings.minutes and 60 * settings.minutes,
            steps_per_batch=settings.batch
            or min(max(steps // _FEWEST_BATCHES, 64), self.steps_per_batch),
            rate=settings.rate or self.rate,
            weight_decay=self.weight_decay,
            seed=settings.seed,
        )

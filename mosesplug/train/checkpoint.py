"""The file that a killed training run resumes from."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from mosesplug.errors import MosesplugError
from mosesplug.formats.files import replacing


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    fingerprint: str  # of the data and the settings

    def save(self, state: dict[str, Any]) -> None:
        with replacing(self.path) as stream:
            try:
                torch.save({**state, "fingerprint": self.fingerprint}, stream)
            except RuntimeError as error:  # PyTorch buries a full disk under an error of its own
                raise error.__context__ or error from None

    def load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        try:
            state = torch.load(self.path, "cpu", weights_only=True)
            if state["fingerprint"] == self.fingerprint:
                return state
        except (RuntimeError, OSError, EOFError, KeyError, pickle.UnpicklingError):
            pass
        raise MosesplugError(
            "this checkpoint is damaged, or from a run with other data or settings; "
            "repeat that run's command to resume it, or delete the file to start afresh",
            self.path,
        )

"""The processes that train one model together: those that `torchrun` started, or just this one."""

import contextlib
import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn

from mosesplug.errors import MosesplugError

Value = TypeVar("Value")


@dataclass(frozen=True)
class Team:
    """Only the leader, of rank 0, reports and writes, so machines need share no disk."""

    device: torch.device
    rank: int = 0
    size: int = 1

    @classmethod
    def alone(cls) -> "Team":
        return cls(torch.device("cuda" if torch.cuda.is_available() else "cpu"))

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def averaging(self, network: nn.Module) -> nn.Module:
        """The network, with its gradients averaged over the team."""
        if self.size == 1:
            return network
        return nn.parallel.DistributedDataParallel(network, broadcast_buffers=False)

    def total(self, values: Tensor) -> Tensor:
        if self.size > 1:
            distributed.all_reduce(values)
        return values

    def leaders(self, compute: Callable[[], Value]) -> Value:
        """What `compute` gives on the leader."""
        box: list[Any] = [compute() if self.leads else None]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        return box[0]


@contextlib.contextmanager
def joined() -> Iterator[Team]:
    if not distributed.is_torchelastic_launched():
        yield Team.alone()
        return
    device = Team.alone().device
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        if device.index >= torch.cuda.device_count():
            raise MosesplugError("more processes than GPUs; use torchrun --nproc-per-node gpu")
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    team = Team(device, distributed.get_rank(), distributed.get_world_size())
    if not team.leads:
        logging.getLogger("mosesplug").setLevel(logging.ERROR)
    try:
        yield team
    finally:
        distributed.destroy_process_group()

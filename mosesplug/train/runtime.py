"""Setting PyTorch up for the machine."""

import contextlib
import ctypes
import platform
from collections.abc import Iterator

import torch


@contextlib.contextmanager
def tuned_runtime(threads: int) -> Iterator[None]:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    if platform.libc_ver()[0] == "glibc":
        # Or each update returns its gradients' pages to the system and faults them in again.
        trim_threshold, mmap_threshold = -1, -3
        for option in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(option, 1 << 30)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)  # it holds for all the arithmetic of this thread


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))

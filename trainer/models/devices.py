"""Which GPU to use, and in which precision."""

import os
import tempfile
from functools import cache
from itertools import count
from pathlib import Path

import torch
from filelock import BaseFileLock, FileLock, Timeout

DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}
_held: list[BaseFileLock] = []


def half_precision() -> str:
    """A key of `DTYPES`. Older GPUs only emulate bf16, and then have no fused attention."""
    return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"


def usual_precision(is_large: bool) -> str:
    """For training a vision-language model, which `is_large`, or the compact one, whose sums would overflow fp16."""
    if torch.cuda.is_available():
        half = half_precision()
        return half if is_large or half == "bf16" else "fp32"
    is_bf16_cpu = not torch.accelerator.is_available() and torch.cpu.get_capabilities().get("avx512_bf16")
    return "bf16" if is_bf16_cpu and not is_large else "fp32"


@cache
def own_device() -> torch.device:
    """The workers of one command take the GPUs in turn. A place is free again as soon as its worker ends."""
    if not torch.cuda.is_available():
        return torch.device("cpu")
    for place in count():
        lock = FileLock(Path(tempfile.gettempdir(), f"engine-gpu-{os.getppid()}-{place}.lock"), blocking=False)
        try:
            lock.acquire()
        except Timeout:
            continue
        _held.append(lock)
        break
    return torch.device("cuda", place % torch.cuda.device_count())

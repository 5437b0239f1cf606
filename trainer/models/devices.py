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

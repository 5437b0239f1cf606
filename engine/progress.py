"""Progress and notes, on standard error."""

import sys
from typing import Any

from tqdm import tqdm


def note(text: str) -> None:
    tqdm.write(text, file=sys.stderr)


def progress_bar(total: int, unit: str, initial: int = 0, description: str | None = None) -> "tqdm[Any]":
    # In a log file, a line now and then is enough.
    interval_seconds = 0.2 if sys.stderr.isatty() else 15
    return tqdm(
        total=total,
        initial=initial,
        unit=f" {unit}",
        desc=description,
        mininterval=interval_seconds,
        maxinterval=60,
        smoothing=0.02,
        delay=0.5,
    )


def readable_bytes(size_bytes: float) -> str:
    return str(tqdm.format_sizeof(size_bytes, "B"))


def readable_seconds(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"

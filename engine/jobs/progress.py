"""Progress bars on standard error, and what every command says about files that failed."""

import logging
import sys
from collections.abc import Sequence
from typing import Any

from tqdm import tqdm

from transitions.errors import InputError, log


def progress_bar(total: int | None, title: str | None, initial: int = 0) -> tqdm[Any]:
    """It shows only if it has a `title`, and the log lets INFO through."""
    # In a log file, a line now and then is enough.
    interval_seconds = 0.2 if sys.stderr.isatty() else 15
    return tqdm(
        total=total,
        initial=initial,
        unit="",
        desc=title,
        disable=title is None or not log.isEnabledFor(logging.INFO),
        mininterval=interval_seconds,
        maxinterval=60,
        smoothing=0.02,
        delay=0.5,
    )


def log_skipped(skipped: Sequence[InputError], most: int | None = None) -> None:
    """Names each failure, or only the first `most` where a file lists them all."""
    for error in skipped[:most]:
        log.warning("Skipped %s", error)
    if most is not None and len(skipped) > most:
        log.warning("... and %s more", f"{len(skipped) - most:,}")

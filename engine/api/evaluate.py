"""`engine eval`, for one method."""

from collections.abc import Collection
from pathlib import Path

from engine.api.compare import compare
from trainer.scoring.report import Report
from transitions.errors import UsageError


def evaluate(
    truth: str | Path,
    *,
    split: str | None = None,
    predictions: str | Path | None = None,
    videos: str | Path | None = None,
    model: str | Path | None = None,
    out: str | Path | None = None,
    ignore_types: Collection[str] = (),
    prompt_file: str | Path | None = None,
    windows_per_batch: int | None = None,
    window_seconds: float | None = None,
    stride_seconds: float | None = None,
    workers: int | None = None,
    overwrite: bool = False,
) -> Report:
    """Scores one method: a file of `predictions`, or a `model`.

    `truth`, `split`, `videos`, `out`, `ignore_types`, `prompt_file`, `windows_per_batch`, `window_seconds`,
    `stride_seconds`, `workers` and `overwrite` are as for `compare`, which scores several.
    """
    if predictions and model:
        raise UsageError("give either predictions, or a model; engine.compare takes both")
    return compare(
        truth,
        split=split,
        predictions=predictions or (),
        videos=videos,
        models=model or (),
        out=out,
        ignore_types=ignore_types,
        prompt_file=prompt_file,
        windows_per_batch=windows_per_batch,
        window_seconds=window_seconds,
        stride_seconds=stride_seconds,
        workers=workers,
        overwrite=overwrite,
    )[0]

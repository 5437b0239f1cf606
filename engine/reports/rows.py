"""`detect`'s Parquet and JSON Lines: a row for every input."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic import ValidationError

from trainer.detect.detection import Detection
from transitions.corpus.entries import Entry
from transitions.corpus.manifest import Manifest
from transitions.errors import InputError
from transitions.io.config import describe
from transitions.labels import VideoLabels

ROW_SUFFIXES = (".parquet", ".jsonl")
_SEGMENT = pa.struct(
    {
        "start_time": pa.float64(),
        "end_time": pa.float64(),
        "start_frame": pa.int64(),
        "end_frame": pa.int64(),
        "transition_type": pa.string(),
        "score": pa.float64(),
    }
)
COLUMNS = {
    **dict.fromkeys(("id", "path", "status", "error"), pa.string()),
    **dict.fromkeys(("duration", "fps"), pa.float64()),
    **dict.fromkeys(("frames", "width", "height"), pa.int64()),
    "score": pa.float64(),
    "segments": pa.list_(_SEGMENT),
}


def row_of(entry: Entry, status: str, outcome: Detection | InputError) -> dict[str, Any]:
    """A failed video has null for its score and segments, so that no filter takes it for a clean one."""
    row: dict[str, Any] = dict.fromkeys(COLUMNS) | {"id": entry.id, "path": entry.path, "status": status}
    if isinstance(outcome, InputError):
        return row | {"error": outcome.reason.encode(errors="backslashreplace").decode()}
    return row | outcome.model_dump(include=set(COLUMNS)) | {"error": "; ".join(outcome.faults) or None}


def read_rows(path: Path) -> Iterator[dict[str, Any]]:
    """The rows of a table that `detect` wrote, or of some of them that the user has picked."""
    for row in Manifest(str(path), path.suffix.lower(), None):
        if not {"id", "status", "score", "segments"} <= row.columns.keys():
            raise InputError(
                path, row.fault or "not a result of `engine detect`: it lacks id, status, score or segments"
            )
        yield row.columns | {"path": row.path}


def read_row_labels(path: Path) -> Iterator[tuple[str, str, VideoLabels | None]]:
    """Each row's id, its path, and its labels unless its video failed."""
    for row in read_rows(path):
        labels, damage = None, [str(row["error"])] if row.get("error") else []
        try:
            if row["segments"] is not None:
                labels = VideoLabels(duration=row.get("duration"), segments=row["segments"], damage=damage)
        except ValidationError as error:
            raise InputError(path, f"the row of '{row['id']}': {describe(error)}") from None
        yield row["id"], row["path"], labels

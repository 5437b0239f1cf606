"""Transitions that are known already: from an earlier `detect`, or from a person."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from engine.jobs.state import Entry, State
from engine.reports.exports import read_detection_table
from engine.reports.rows import ROW_SUFFIXES, read_row_labels
from trainer.detect.detection import Detection
from transitions.corpus import entries
from transitions.errors import UsageError
from transitions.io.outputs import sidecar, written_by
from transitions.labels import VideoLabels, read_label_file


class EarlierDetections:
    """Those in the file at `path`, looked up on disk so that there may be millions."""

    def __init__(self, path: Path) -> None:
        self._path, self._stack = path, ExitStack()

    def __enter__(self) -> Self:
        self._index = self._stack.enter_context(State.temporary())
        for name, path, labels in _labels_in(self._path):
            for key in (name, f"/{path}") if path else (name,):
                self._index.put(key, Entry(name, labels and labels.model_dump(exclude_defaults=True), []))
        self._detection_of = self._stack.enter_context(kept_detections(self._path))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def of(self, entry: entries.Entry) -> Detection | None:
        """None unless the file covers that video. Rows go by path first, since a manifest may have changed ids."""
        by_path = self._index.get(f"/{entry.path}")
        name, labels, _ = by_path if by_path.identity else self._index.get(entry.id)
        return (
            self._detection_of(name, VideoLabels.model_validate(labels))
            if labels and labels.get("complete", True)
            else None
        )


@contextmanager
def kept_detections(path: Path) -> Iterator[Callable[[str, VideoLabels], Detection]]:
    """A function from a video's id and its labels in the file at `path` to all that is known of it.

    While that file is as `detect` wrote it, the progress beside it also has the doubts. So clips come out as they would
    from detecting anew.
    """
    progress = sidecar(path, ".progress")
    if not (progress.is_file() and written_by(path) in ("detect", "eval")):
        yield lambda name, labels: Detection.labelled(labels)
        return
    with State(progress) as state:

        def detection_of(name: str, labels: VideoLabels) -> Detection:
            if (entry := state.get(name)).identity:
                kept = Detection.model_validate(entry.result[0])
                if labels.duration in (None, kept.duration) and set(labels.segments) <= {*kept.segments, *kept.doubts}:
                    return kept
            return Detection.labelled(labels)

        yield detection_of


def _labels_in(path: Path) -> Iterator[tuple[str, str, VideoLabels | None]]:
    """Each video's id, its path if the file has that, and its labels unless it failed."""
    suffix = path.suffix.lower()
    if suffix in (".json", ".csv", ".tsv"):
        videos = read_label_file(path) if suffix == ".json" else read_detection_table(path)
        yield from ((name, "", labels) for name, labels in videos.items())
    elif suffix in ROW_SUFFIXES:
        yield from read_row_labels(path)
    else:
        raise UsageError(f"{path}: detections are in a file that ends in .json, .csv, .jsonl or .parquet")

"""Detections as a table to read, and in each format that `detect` writes."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from engine.reports.edit_lists import format_edl, format_otio
from trainer.detect.detection import Detection
from transitions.io.tables import at_line, format_table, parse_seconds, read_table
from transitions.labels import Segment, VideoLabels, format_label_file

Detections = Mapping[str, Detection]
_FIELDS = ("start_time", "end_time", "start_frame", "end_frame", "transition_type", "score")


def format_detections(videos: Detections) -> str:
    """A table of the transitions in `videos`, for the terminal."""
    lines = []
    for name, detection in videos.items():
        count = len(detection.segments)
        lines.append(f"{name}: {count} {'transition' if count == 1 else 'transitions'} in {detection.duration:.2f} s")
        lines += [f"  damage: {fault}" for fault in detection.faults]
        if count:
            lines.append(f"{'start s':>11}{'end s':>11}{'frames':>17}  {'type':<10}score")
        for s in detection.segments:
            frames, score = f"{s.start_frame}-{s.end_frame}", "-" if s.score is None else f"{s.score:.2f}"
            lines.append(f"{s.start_time:11.3f}{s.end_time:11.3f}{frames:>17}  {s.transition_type or '-':<10}{score}")
    return "\n".join(lines)


def _format_labels(title: str, videos: Detections, files: Mapping[str, Path]) -> str:
    return format_label_file({name: detection.labels for name, detection in videos.items()})


def _format_csv(title: str, videos: Detections, files: Mapping[str, Path]) -> str:
    """A video with no transition has a row without one, to tell it from a video that could not be read."""
    rows = (
        [name, *(getattr(segment, field, None) for field in _FIELDS), "; ".join(detection.faults)]
        for name, detection in videos.items()
        for segment in (detection.segments if detection.segments else [None])
    )
    return format_table(("video", *_FIELDS, "damage"), rows)


def read_detection_table(path: Path, *, with_scores: bool = False) -> dict[str, VideoLabels]:
    """Reads the CSV that `detect` writes. `with_scores` refuses one that lacks that column."""
    videos: dict[str, VideoLabels] = {}
    columns = {name: name.replace("_", "") for name in ("video", *_FIELDS, "damage")}
    for line, row in read_table(path, columns, ("video", *_FIELDS[:2], *(["score"] if with_scores else []))):
        with at_line(path, line):
            if row["video"] not in videos:
                videos[row["video"]] = VideoLabels(segments=[], damage=[row["damage"]] if "damage" in row else [])
            segments = videos[row["video"]].segments
            if "start_time" in row or "end_time" in row:
                values: dict[str, Any] = {name: row[name] for name in _FIELDS if name in row}
                values |= {name: parse_seconds(row[name]) for name in _FIELDS[:2]}
                if "score" in row:
                    values["score"] = float(row["score"].replace(",", "."))
                segments.append(Segment(**values))
    return videos


FORMATS: dict[str, Callable[[str, Detections, Mapping[str, Path]], str]] = {
    ".json": _format_labels,
    ".csv": _format_csv,
    ".otio": format_otio,
    ".edl": format_edl,
}
"""By suffix. Each takes a title, and the detections and their files by id."""

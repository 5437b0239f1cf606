"""Labels that users bring: a plain CSV, PySceneDetect's CSV, or one of our label files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from relabel.formats.shot_rows import between
from relabel.public import Folder, PublicDataset, PublicVideo, split_named
from transitions.errors import InputError
from transitions.labels import read_label_file
from transitions.sources.listing import COLUMNS, TIME_COLUMNS
from transitions.tables import NoHeader, parse_seconds, read_table

_FRAME_COLUMNS = {"start_frame": ("start_frame", "first_frame"), "end_frame": ("end_frame", "last_frame")}
_PLAIN_COLUMNS = {
    "video": (*COLUMNS["path"], "video_id", "video_name"),
    "split": ("split",),
    **_FRAME_COLUMNS,
    **{edge: (edge,) for edge in TIME_COLUMNS},
    **{f"{edge}_time": [h for h in headings if h != edge] for edge, headings in TIME_COLUMNS.items()},
}
Rows = list[tuple[int, dict[str, str]]]


@contextmanager
def _at_line(path: Path, line: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(path, f"line {line}: {error}") from None
    except KeyError as error:
        raise InputError(path, f"line {line}: no {error.args[0]}") from None


def _frame(text: str) -> int:
    # "50.0" is how a spreadsheet writes 50, but "1,000" and "1.000" could be one or a thousand.
    if not (match := re.fullmatch(r"(\d{1,9})([.,]00?)?", text)):
        raise ValueError(f"{text!r} is not a frame number; write plain digits")
    return int(match[1])


def _video(folder: Folder, name: str, file: Path) -> PublicVideo:
    path = folder.video(name, file.parent)
    split = split_named(file.stem) or folder.split_of(path)
    return PublicVideo(folder.id_of(path) if path else name, split, path, [])


def _plain_rows(path: Path) -> tuple[Rows, str] | None:
    """The rows, and the ending of the two columns to read."""
    for ending in ("_time", "_frame", ""):
        try:
            return list(read_table(path, _PLAIN_COLUMNS, ["video", f"start{ending}", f"end{ending}"])), ending
        except NoHeader:
            continue
    return None


def read_plain(folder: Folder) -> PublicDataset | None:
    videos: dict[tuple[Path, str], PublicVideo] = {}
    for path in (*folder.files("*.csv"), *folder.files("*.tsv")):
        if not path.stat().st_size or not (table := _plain_rows(path)):
            continue
        rows, ending = table
        edges = (f"start{ending}", f"end{ending}")
        if (
            not ending
            and (cells := [row[e] for _, row in rows for e in edges if e in row])
            and "".join(cells).isdecimal()
        ):
            advice = "name the columns start_frame and end_frame, or start_time and end_time"
            raise InputError(path, f"start and end are all whole numbers, which could be frames or seconds; {advice}")
        unit: Literal["frames", "seconds"] = "frames" if ending == "_frame" else "seconds"
        for line, row in rows:
            with _at_line(path, line):
                named = _video(folder, row["video"], path)
                video = videos.setdefault((path, named.name), named)
                video.unit = unit
                if "split" in row:
                    if not (split := split_named(row["split"])):
                        raise ValueError(f"the split {row['split']!r} is not train, val or test")
                    video.split = split
                if video.spans is not None and any(edge in row for edge in edges):  # else: a video with no transition
                    start, end = (_frame(row[e]) if unit == "frames" else parse_seconds(row[e]) for e in edges)
                    video.spans.append((start, end))
    return PublicDataset("CSV", list(videos.values()), "") if videos else None


def read_pyscenedetect(folder: Folder) -> PublicDataset | None:
    videos = []
    for path in folder.files("*-scenes.csv"):
        shots = []
        for line, row in read_table(path, _FRAME_COLUMNS, list(_FRAME_COLUMNS)):
            with _at_line(path, line):
                shots.append((_frame(row["start_frame"]), _frame(row["end_frame"])))
        if not shots:
            raise InputError(path, "lists no scenes")
        # It counts from 1 and includes the end; before version 0.6 it counted from 0 and did not.
        base = 0 if any(start == 0 for start, _ in shots) else 1
        videos.append(_video(folder, path.name[: -len("-scenes.csv")], path))
        videos[-1].spans = between([(start - base, end - 1) for start, end in shots])
    return PublicDataset("PySceneDetect CSV", videos, "") if videos else None


def read_label_files(folder: Folder) -> PublicDataset | None:
    videos = []
    for path in folder.files("labels.json"):
        for name, labels in read_label_file(path).items():
            video = _video(folder, name, path)
            video.unit, video.spans = "seconds", [(span.start_time, span.end_time) for span in labels.segments]
            video.ignore_seconds = [(span.start_time, span.end_time) for span in labels.ignore]
            videos.append(video)
    return PublicDataset("label file", videos, "") if videos else None

"""Labels that users bring: a plain CSV, PySceneDetect's CSV, or one of our label files."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

from relabel.formats.shot_rows import between
from relabel.public import Folder, PublicDataset, PublicVideo, split_named, without_extension
from transitions.errors import InputError
from transitions.io.files import NotText, read_json
from transitions.io.outputs import written_by
from transitions.io.tables import UNKNOWN, NoHeader, at_line, parse_seconds, read_table
from transitions.labels import read_label_file
from transitions.sources.shot_list import EDGE_HEADINGS, PATH_HEADINGS, SECONDS_HEADINGS

_FRAME_COLUMNS = {"start_frame": "(start|first)frame|framestart", "end_frame": "(end|last)frame|frameend"}
_PLAIN_COLUMNS = {
    "path": "path",
    "video": f"{PATH_HEADINGS}|video(id|name)",
    "clip": "clip(id|name|path|file)?",
    "split": "split",
    "type": "(transition)?type|kind",
    **_FRAME_COLUMNS,
    **{edge: edge for edge in EDGE_HEADINGS},
    **{f"{edge}_time": f"{words}(time)?({SECONDS_HEADINGS})?" for edge, words in EDGE_HEADINGS.items()},
}
_SHOTS_COVER_SHARE = 0.8
_Rows = list[tuple[int, dict[str, str]]]


class _NotLabels(InputError):
    """The file is something else, and is passed over."""


def _frame(text: str) -> int:
    # "50.0" is how a spreadsheet writes 50, but "1,000" and "1.000" could be one or a thousand.
    if not (match := re.fullmatch(r"(\d{1,9})([.,]00?)?", text)):
        raise ValueError(f"{text!r} is not a frame number; write plain digits")
    return int(match[1])


def _video(folder: Folder, name: str, file: Path, split: str | None = None) -> PublicVideo:
    split = split or split_named(file.stem)
    path = folder.video(name, file, split)
    return PublicVideo(
        folder.id_of(path) if path else without_extension(name), split or folder.split_of(path), path, []
    )


def _require_not_ours(path: Path) -> None:
    command = written_by(path)
    if command in ("detect", "eval", "shots", "split"):
        raise _NotLabels(path, f"written by `engine {command}`, and not edited since")


def _plain_rows(path: Path) -> tuple[_Rows, str, str]:
    """The rows, the column that names the video, and the ending of the two columns to read."""
    for naming in ("video", "path", "clip"):
        for ending in ("_time", "_frame", ""):
            with suppress(NoHeader):
                rows = list(read_table(path, _PLAIN_COLUMNS, [naming, f"start{ending}", f"end{ending}"]))
                if (naming, ending) == ("path", ""):
                    raise _NotLabels(path, "a shot list; if its rows are transitions, name the first column video")
                return rows, naming, ending
    raise _NotLabels(path, "it lacks the columns video, then start_time and end_time or start_frame and end_frame")


def _split_column(rows: _Rows) -> str:
    """Whatever its heading, a column of nothing but train, val and test gives the split."""
    others = {name for _, row in rows for name in row if name[0] == UNKNOWN}
    fitting = (name for name in sorted(others) if all(split_named(row.get(name, "train")) for _, row in rows))
    return "split" if any("split" in row for _, row in rows) else next(fitting, "split")


def _plain_videos(folder: Folder, path: Path) -> list[PublicVideo]:
    rows, naming, ending = _plain_rows(path)
    edges, split_column = (f"start{ending}", f"end{ending}"), _split_column(rows)
    if not ending and "".join(row.get(edge, "") for _, row in rows for edge in edges).isdecimal():
        advice = "name the columns start_frame and end_frame, or start_time and end_time"
        raise InputError(path, f"start and end are all whole numbers, which could be frames or seconds; {advice}")
    find, parse = cache(partial(_video, folder, file=path)), _frame if ending == "_frame" else parse_seconds
    videos: dict[object, PublicVideo] = {}
    for line, row in rows:
        with at_line(path, line):
            split = split_named(row.get(split_column, ""))
            if split_column in row and not split:
                raise ValueError(f"the split {row[split_column]!r} is not train, val or test")
            named = find(row[naming], split=split)
            # Two spellings of a name are one video. Two names that lead to one file are not, and are refused later.
            spelling = Path(row[naming].lower().replace("\\", "/"))
            if named.path and spelling.name == named.path.name.lower():
                spelling = spelling.with_suffix("")
            video = videos.setdefault((named.key, named.path, spelling), named)
            video.unit = "frames" if ending == "_frame" else "seconds"
            spans = video.ignore if row.get("type", "").lower() == "ignore" else video.spans
            if spans is not None and any(edge in row for edge in edges):  # else: a video with no transition
                spans.append((parse(row[edges[0]]), parse(row[edges[1]])))
                if spans is video.spans:
                    video.types.append(row.get("type"))
    if _cover_their_videos(videos.values()):
        raise _NotLabels(path, "its rows cover nearly all of their videos, so they are shots and not transitions")
    return list(videos.values())


def _cover_their_videos(videos: Iterable[PublicVideo]) -> bool:
    inside = total = 0.0
    for video in videos:
        spans = sorted(video.spans or ())
        if len(spans) > 1 and all(earlier[1] <= later[0] for earlier, later in pairwise(spans)):
            inside, total = inside + sum(end - start for start, end in spans), total + spans[-1][1]
    return inside > _SHOTS_COVER_SHARE * total


def _label_file_videos(folder: Folder, path: Path) -> list[PublicVideo]:
    if path.name.lower() != "labels.json":  # any JSON may lie beside the videos
        try:
            values = read_json(path)
        except InputError as error:
            raise _NotLabels(path, error.reason) from None
        entries = values.values() if isinstance(values, dict) else ()
        if not any(isinstance(entry, dict) and "segments" in entry for entry in entries):
            raise _NotLabels(path, "not a label file")
    videos = read_label_file(path)
    scores = [segment.score for labels in videos.values() for segment in labels.segments]
    if scores and None not in scores and path.name.lower() != "labels.json":
        raise _NotLabels(path, "a detector's output; if a person has checked it, name it labels.json")
    return [_video(folder, name, path).take(labels) for name, labels in videos.items()]


def _read_each(
    folder: Folder, name: str, patterns: Iterable[str], read: Callable[[Folder, Path], list[PublicVideo]]
) -> PublicDataset | None:
    """Reads those of the files that turn out to be labels, and notes why the others are not."""
    videos = []
    for path in (path for pattern in patterns for path in folder.files(pattern, take=False)):
        try:
            if not path.stat().st_size:
                raise _NotLabels(path, "empty")
            _require_not_ours(path)
            videos += read(folder, path)
            del folder.unread[path]
        except (_NotLabels, NotText) as error:
            folder.unread[path] = error.reason
    return PublicDataset(name, videos, "") if videos else None


def read_plain(folder: Folder) -> PublicDataset | None:
    return _read_each(folder, "CSV", ("*.csv", "*.tsv"), _plain_videos)


def read_label_files(folder: Folder) -> PublicDataset | None:
    return _read_each(folder, "label file", ["*.json"], _label_file_videos)


def read_pyscenedetect(folder: Folder) -> PublicDataset | None:
    videos = []
    for path in folder.files("*-scenes.csv"):
        shots = []
        for line, row in read_table(path, _FRAME_COLUMNS, list(_FRAME_COLUMNS)):
            with at_line(path, line):
                shots.append((_frame(row["start_frame"]), _frame(row["end_frame"])))
        if not shots:
            raise InputError(path, "lists no scenes")
        # It counts from 1 and includes the end; before version 0.6 it counted from 0 and did not.
        base = 0 if any(start == 0 for start, _ in shots) else 1
        videos.append(_video(folder, path.name[: -len("-scenes.csv")], path))
        videos[-1].spans = between([(start - base, end - 1) for start, end in shots])
    return PublicDataset("PySceneDetect CSV", videos, "") if videos else None

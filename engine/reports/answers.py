"""A vision-language model's raw answers, as other people's inference scripts save them."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from relabel.public import without_extension
from trainer.models.vlm.prompt import parse_answer
from transitions.errors import InputError
from transitions.io.tables import at_line, json_lines, parse_seconds
from transitions.labels import Segment, VideoLabels

_ID_KEYS = ("id", "video_id", "video", "videos", "path")
_ANSWER_KEYS = ("response", "predict", "prediction", "answer", "output", "text")
_WINDOW = re.compile(r"(.+)@(\d{1,9}\.\d{2,3})")
Rows = Sequence[tuple[int, dict[str, Any]]]
"""Each with its line's number."""


def chat_file(split: str) -> str:
    return f"chat/{split}.jsonl"


def window_id(video: str, start_seconds: float) -> str:
    return f"{video}@{start_seconds:.3f}"


def answer_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Keys are put in lower case."""
    return ((line, {key.lower(): value for key, value in row.items()}) for line, row in json_lines(path))


def are_answers(rows: Rows) -> bool:
    return bool(rows) and "segments" not in rows[0][1]


def read_answers(path: Path, rows: Rows, questions: Path | None) -> dict[str, VideoLabels]:
    """Each video's spans, from the `rows` of the file at `path`: one for each video, or for each of its windows.

    Rows that name no video are taken to answer the `questions`, a file of `engine mix --chat`, in order.
    """
    if not any(key in rows[0][1] for key in _ID_KEYS):
        asked = [row["id"] for _, row in answer_lines(questions)] if questions and questions.is_file() else []
        if len(asked) != len(rows):
            raise InputError(path, "its rows have no id, and are not one for each line of the truth's chat file")
        rows = [(line, row | {"id": name}) for (line, row), name in zip(rows, asked)]
    videos: dict[str, VideoLabels] = {}
    for line, row in rows:
        with at_line(path, line):
            name, start_seconds = _window_of(row)
            text = _first_of(row, _ANSWER_KEYS)
        labels = videos.setdefault(name, VideoLabels(segments=[]))
        answer = parse_answer(text if isinstance(text, str) else json.dumps(text))
        labels.segments += [Segment(start_time=start_seconds + a, end_time=start_seconds + b) for a, b in answer.spans]
        if not answer.readable:
            labels.damage.append(f"unreadable answer for the window at {start_seconds:.2f} s")
    return videos


def _first_of(row: dict[str, Any], keys: Sequence[str]) -> Any:
    if not any(key in row for key in keys):
        raise KeyError(" or ".join(keys))
    return next(row[key] for key in keys if key in row)


def _window_of(row: dict[str, Any]) -> tuple[str, float]:
    """The video's id, and where in it the window starts."""
    named = _first_of(row, _ID_KEYS)
    name = without_extension(str(named[0] if isinstance(named, list) and named else named))
    if window := _WINDOW.fullmatch(name):
        return Path(window[1]).name, float(window[2])
    return name, parse_seconds(str(row.get("window_start", 0)))

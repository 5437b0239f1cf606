"""Reads and writes shot lists: CSV or JSON Lines, with a path and perhaps two times in each row."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from transitions.errors import InputError
from transitions.io.growing import beside
from transitions.io.tables import UNKNOWN, Rows, at_line, column_of, json_lines, parse_seconds, read_table

JSON_LIST_SUFFIXES = frozenset({".jsonl", ".ndjson"})
LIST_SUFFIXES = frozenset({".csv", ".tsv", ".txt"}) | JSON_LIST_SUFFIXES

PATH_HEADINGS = "path|file|filename|filepath|video|videopath|videofile"
EDGE_HEADINGS = {"start": "(start|begin|in|from)", "end": "(end|stop|out|to|until)"}
SECONDS_HEADINGS = "(in)?(s|secs?|seconds?)"
_TIME_HEADINGS = {
    **{
        edge: f"(clip|shot|scene|segment|time|t)?{words}(time|timestamp|point)?"
        for edge, words in EDGE_HEADINGS.items()
    },
    "duration": "(clip|shot|scene|segment)?(duration|length(?=.))",  # a bare length may be in frames
}
_COLUMNS = {
    "path": PATH_HEADINGS,
    **{name: f"{heading}({SECONDS_HEADINGS})?" for name, heading in _TIME_HEADINGS.items()},
    **{f"{name}_ms": f"{heading}(in)?(ms|msecs?|millis|milliseconds?)" for name, heading in _TIME_HEADINGS.items()},
}
_SOUNDS_TIMED = re.compile(
    r"start|begin|stop|time|frame|offset|onset|range|span|segments|(?<![a-z])(end|in|out|from|to|tc|t\d)(?![a-z])"
)
_NEVER_TIMED = re.compile(
    r"^source_|width|height|fps|rate|size|score|label|class|year|count|num|total|(?<![a-z])(id|frames)$|^$|^unnamed"
)
_LOOKS_TIMED = re.compile(r"""(?!\d{4}-\d\d-\d\d)[\s\[('"]*\d[\d\s:;.,\-\[\]()'"hmsf]*""")


class ListedShot(NamedTuple):
    """Covers `start_seconds` up to, not including, `end_seconds`; with no end, to the end of the file."""

    path: Path
    start_seconds: float = 0.0
    end_seconds: float | None = None


def read_shot_list(path: Path) -> list[ListedShot]:
    """Reads the list at `path`. Relative paths start at its folder, or failing that at the current one."""
    is_json = path.suffix.lower() in JSON_LIST_SUFFIXES
    locate = cache(lambda name: locate_listed(name, path.parent))
    shots, has_times, doubt = [], False, None
    for line, row in _json_rows(path) if is_json else read_table(path, _COLUMNS, ["path"]):
        with at_line(path, line):
            start, end = _times(row)
            shots.append(ListedShot(locate(row["path"]), start or 0.0, end))
            missing_times = (start, end).count(None)
            has_times |= not missing_times
            # The list of a folder of clips carries its manifest's columns, none of which times a clip.
            is_doubtful = missing_times and f"{UNKNOWN}source_first_frame" not in row
            unread = _unread_numbers(row, has_start=start is not None) if is_doubtful else []
            if named := [heading for heading in unread if _SOUNDS_TIMED.search(heading.lower())]:
                raise ValueError(_not_understood(named[0]))
            if unread and len(unread) >= missing_times:
                doubt = doubt or f"line {line}: {_not_understood(unread[0])}"
    if doubt and not has_times:
        raise InputError(path, doubt)
    if not shots:
        raise InputError(path, "lists no shots")
    return shots


def _seconds(row: Mapping[str, str], name: str) -> float | None:
    try:
        if name in row:
            return parse_seconds(row[name])
        if re.fullmatch(r"\d{1,3}[.,]\d{3}", row.get(f"{name}_ms", "")):
            raise ValueError(f"{row[f'{name}_ms']!r} could be thousands of milliseconds; write plain digits")
        return parse_seconds(row[f"{name}_ms"]) / 1000 if f"{name}_ms" in row else None
    except ValueError as error:
        raise ValueError(f"{error}, for the {name}") from None


def _times(row: Mapping[str, str]) -> tuple[float | None, float | None]:
    """A duration with neither a start nor an end is the whole file's, and says nothing about shots."""
    start, end = _seconds(row, "start"), _seconds(row, "end")
    if (start is None) != (end is None) and (duration := _seconds(row, "duration")) is not None:
        if start is None:
            raise ValueError("the column 'duration' needs a start")
        end = start + duration
    if end is not None and end <= (start or 0):
        raise ValueError(f"the end ({end:g} s) is not after the start ({start or 0:g} s)")
    return start, end


def _unread_numbers(row: Mapping[str, str], *, has_start: bool) -> list[str]:
    """The headings of cells that may hold times. Passing over those would turn a listed stretch into the whole file."""
    headings = (name[1:] for name, cell in row.items() if name[0] == UNKNOWN and _LOOKS_TIMED.fullmatch(cell))
    # A count of frames describes the whole file, unless it follows a start.
    return [h for h in headings if not _NEVER_TIMED.search(h.lower()) or (has_start and "frames" in h.lower())]


def _not_understood(heading: str) -> str:
    advice = "give times in seconds, in columns named start and end, or remove it"
    return f"the column '{heading}' is not understood, and may hold times; {advice}"


def locate_listed(name: str, folder: Path) -> Path:
    """The file that a list in `folder` means by `name`."""
    # A byte of a name that is not UTF-8 is written as an escape, such as \udce9.
    unescaped = re.sub(r"\\u(dc[89a-f][0-9a-f])", lambda match: chr(int(match[1], 16)), name)
    spellings = dict.fromkeys((name, unescaped, name.replace("\\", "/")))
    candidates = (base / spelling for spelling in spellings for base in (folder, Path()))
    return next((candidate for candidate in candidates if os.path.lexists(candidate)), folder / name)


def _json_rows(path: Path) -> Rows:
    column = cache(lambda key: column_of(key, _COLUMNS))
    for line, values in json_lines(path):
        cells = {key: str(value) for key, value in values.items() if value not in (None, "")}
        row = {column(key): cell for key, cell in cells.items()}
        if len(row) < len(cells):
            raise InputError(path, f"line {line}: two of its keys mean the same")
        yield line, row


def listed_path(file: Path, shot_list: Path) -> str:
    """How a `shot_list` names a `file`: relative to itself, so that the two can move together."""
    return Path(os.path.relpath(file.parent.resolve() / file.name, shot_list.resolve().parent)).as_posix()


@lru_cache(maxsize=1024)
def _is_read(heading: str) -> bool:
    return not column_of(heading, _COLUMNS).startswith(UNKNOWN)


def beside_shots(columns: Mapping[str, Any], own: Iterable[str]) -> dict[str, Any]:
    """A manifest's `columns` for a shot list. None may pass for its path or times, or one of its `own` columns."""
    return beside(columns, frozenset({*own, *filter(_is_read, columns)}))

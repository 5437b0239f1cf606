"""Finds footage in folders, and reads and writes shot lists."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from transitions.errors import InputError, UsageError
from transitions.files import read_text, write_text
from transitions.tables import column_of, parse_seconds, read_table, write_table

_VIDEO_ENDINGS = "mp4 m4v mov mkv webm avi ogv 3gp 3g2 mpg mpeg m2v ts mts m2ts vob flv f4v wmv asf gif mxf dv rm y4m"
VIDEO_SUFFIXES = frozenset(f".{ending}" for ending in _VIDEO_ENDINGS.split())
STILL_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff"})
JSON_LIST_SUFFIXES = frozenset({".jsonl", ".ndjson"})
LIST_SUFFIXES = frozenset({".csv", ".tsv", ".txt"}) | JSON_LIST_SUFFIXES

TIME_COLUMNS = {
    edge: [
        f"{word}{unit}"
        for word in words
        for unit in ("", "_time", "_seconds", "_s", "_sec", "_time_seconds", "_time_s")
    ]
    for edge, words in (("start", ("start", "begin", "in")), ("end", ("end", "stop", "out")))
}
COLUMNS = {"path": ("path", "file", "filename", "file_name", "file_path", "video", "video_path"), **TIME_COLUMNS}
# Recognised only to be refused: passing over them would turn a listed stretch into the whole file.
_OTHER_UNITS = {
    f"other_{edge}": [f"{edge}_{unit}" for unit in ("frame", "frames", "ms", "timecode", "idx", "index")]
    for edge in ("start", "end")
}


class ListedShot(NamedTuple):
    """Covers `start_seconds` up to, not including, `end_seconds`; with no end, to the end of the file."""

    path: Path
    start_seconds: float = 0.0
    end_seconds: float | None = None


def walk(folder: Path, suffixes: frozenset[str], without: Path | None = None) -> list[Path]:
    """Files below a folder, sorted, without hidden ones. Links are followed, each folder once."""
    found, seen = [], {os.path.realpath(without)} - {os.path.realpath(folder)} if without else set()
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=_refuse_folder):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        found += [path for path in paths if path.suffix.lower() in suffixes]
    return sorted(found)


def _refuse_folder(error: OSError) -> None:
    raise InputError(error.filename, str(error.strerror))


def expand(given: Path, suffixes: frozenset[str], without: Path | None = None) -> list[Path]:
    """The file given, or the footage in the folder given. `without` keeps a job from reading its own output."""
    if not given.exists():
        raise UsageError(f"{given}: no such file or folder")
    found = walk(given, suffixes, without) if given.is_dir() else [given]
    if not found:
        raise UsageError(f"{given}: holds no video files")
    return found


def videos_by_id(given: Iterable[Path], without: Path | None = None) -> dict[str, Path]:
    """An id is the file's path below the folder given, without its extension."""
    videos: dict[str, Path] = {}
    for root in given:
        for path in expand(root, VIDEO_SUFFIXES, without):
            name = printable(path.relative_to(root if root.is_dir() else root.parent).with_suffix("").as_posix())
            if (other := videos.setdefault(name, path)) != path and not other.samefile(path):
                raise UsageError(f"{other} and {path} would both have the id '{name}'; rename one, or run them apart")
    return videos


def printable(name: str) -> str:
    """JSON cannot hold the bytes of a file name that is not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def read_shot_list(path: Path) -> list[ListedShot]:
    """Reads CSV or JSON Lines. Relative paths start at the list's folder, or failing that at the current one."""
    is_json = path.suffix.lower() in JSON_LIST_SUFFIXES
    shots = []
    located: dict[str, Path] = {}
    for line, row in _json_rows(path) if is_json else read_table(path, COLUMNS | _OTHER_UNITS, ["path"]):
        try:
            if "path" not in row:
                raise ValueError("no path")
            if any(f"other_{edge}" in row and edge not in row for edge in ("start", "end")):
                raise ValueError("give times in seconds, in columns named start and end")
            start, end = (parse_seconds(row[edge]) if edge in row else None for edge in ("start", "end"))
            if end is not None and end <= (start or 0):
                raise ValueError(f"the end ({end:g} s) is not after the start ({start or 0:g} s)")
        except ValueError as error:
            raise InputError(path, f"line {line}: {error}") from None
        if row["path"] not in located:
            located[row["path"]] = _locate(row["path"], path.parent)
        shots.append(ListedShot(located[row["path"]], start or 0.0, end))
    if not shots:
        raise InputError(path, "lists no shots")
    return shots


def _locate(name: str, folder: Path) -> Path:
    candidates = (base / spelling for spelling in (name, name.replace("\\", "/")) for base in (folder, Path()))
    return next((candidate for candidate in candidates if os.path.lexists(candidate)), folder / name)


def _json_rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    for line, text in enumerate(read_text(path).split("\n"), 1):
        if text.strip():
            try:
                items = json.loads(text).items()
            except (ValueError, AttributeError, RecursionError):
                raise InputError(path, f'line {line}: expected an object such as {{"path": "a.mp4"}}') from None
            yield (
                line,
                {
                    n: str(value)
                    for key, value in items
                    if (n := column_of(key, COLUMNS | _OTHER_UNITS)) and value not in (None, "")
                },
            )


def write_shot_list(path: Path, shots: Iterable[ListedShot]) -> None:
    """Paths are relative to the list, so the two can move together."""
    header, folder = ("path", "start", "end"), path.resolve().parent
    rows = [
        (
            Path(os.path.relpath(file.parent.resolve() / file.name, folder)).as_posix(),
            round(start, 6),
            end and round(end, 6),
        )
        for file, start, end in shots
    ]
    if path.suffix.lower() in JSON_LIST_SUFFIXES:
        write_text(path, "".join(json.dumps(dict(zip(header, row))) + "\n" for row in rows))
    else:
        write_table(path, header, rows)

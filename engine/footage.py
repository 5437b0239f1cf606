"""From what the user passed as `--shots` to shots that the planner can use."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path

from engine.jobs import Crash, Workers
from engine.progress import progress_bar
from transitions.errors import InputError, UsageError
from transitions.files import fingerprint
from transitions.sources.listing import (
    LIST_SUFFIXES,
    STILL_SUFFIXES,
    VIDEO_SUFFIXES,
    ListedShot,
    expand,
    read_shot_list,
)
from transitions.sources.shot import ENDLESS_SECONDS, Shot
from transitions.synthesis.planner import shortest_shot_frames
from transitions.synthesis.settings import Settings
from transitions.video.reader import VideoReader

Paths = str | Path | Iterable[str | Path]


def as_paths(paths: Paths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]


@dataclass
class Footage:
    shots: list[Shot] = field(default_factory=list)
    skipped: list[InputError] = field(default_factory=list)


def gather(given: Paths, settings: Settings, fps: Fraction, workers: int) -> Footage:
    """Usable shots, in an order that does not depend on how they were given, and the reasons for the rest."""
    listed: list[ListedShot] = []
    for path in as_paths(given):
        if path.suffix.lower() in LIST_SUFFIXES and path.is_file():
            listed += read_shot_list(path)
        else:
            listed += map(ListedShot, expand(path, VIDEO_SUFFIXES | STILL_SUFFIXES))
    footage = Footage()
    if not listed:
        return footage
    files = _identify({entry.path for entry in listed}, footage.skipped)
    open_ended = {
        e.path for e in listed if e.path in files and (e.end_seconds is None or files[e.path].kind == "still")
    }
    durations = _measure(sorted(open_ended), workers, footage.skipped)
    least_frames = shortest_shot_frames(settings, fps)
    unique: dict[tuple[str, float, float], Shot] = {}
    for path, start_seconds, end_seconds in listed:
        if path not in files or (path in open_ended and path not in durations):
            continue
        shot = files[path]
        if shot.kind == "video":
            shot = replace(shot, start_seconds=start_seconds, end_seconds=end_seconds or durations[path])
        if shot.frames_at(fps) >= least_frames:
            unique.setdefault((shot.fingerprint, shot.start_seconds, shot.end_seconds), shot)
        else:
            length = f"the shot at {start_seconds:g} s lasts {max(0, shot.end_seconds - start_seconds):.2f} s"
            footage.skipped.append(InputError(path, f"{length}, and {float(least_frames / fps):.2f} s are needed"))
    footage.shots = [unique[key] for key in sorted(unique)]
    if not footage.shots:
        raise UsageError(f"none of the shots can be used; for example {footage.skipped[0]}")
    return footage


def _identify(paths: set[Path], skipped: list[InputError]) -> dict[Path, Shot]:
    absolute = {path: os.path.abspath(path) for path in sorted(paths, key=str)}  # noqa: PTH100 (links keep their names)
    root = os.path.commonpath({os.path.dirname(path) for path in absolute.values()})  # noqa: PTH120
    files = {}
    for path, full in absolute.items():
        # JSON cannot hold the bytes of a name that is not UTF-8.
        name = os.fsencode(full[len(root) :].lstrip(os.sep).replace(os.sep, "/")).decode(errors="backslashreplace")
        try:
            kind = "still" if path.suffix.lower() in STILL_SUFFIXES else "video"
            files[path] = Shot(kind, name, fingerprint(path), 0.0, ENDLESS_SECONDS, path)  # type: ignore[arg-type]
        except InputError as error:
            skipped.append(error)
    return files


def _duration_seconds(path: Path) -> float | InputError:
    try:
        with VideoReader(path) as reader:
            return reader.scan_duration_seconds()
    except InputError as error:
        return error


def _measure(paths: Sequence[Path], workers: int, skipped: list[InputError]) -> dict[Path, float]:
    durations = {}
    with Workers(_duration_seconds, workers) as pool, progress_bar(len(paths), "files", 0, "Reading shots") as bar:
        for path, result in pool.map(paths):
            bar.update()
            if isinstance(result, float):
                durations[path] = result
            else:
                skipped.append(InputError(path, result.reason) if isinstance(result, Crash) else result)
    return durations

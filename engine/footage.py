"""From what the user passed as `--shots` to shots that the planner can use."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain
from pathlib import Path

from engine.batch import run_batch
from engine.jobs import require_on_nodes
from engine.journal import Journal
from engine.paths import Paths, as_paths
from engine.progress import note
from transitions.errors import InputError, UsageError
from transitions.files import fingerprint
from transitions.sources.listing import (
    LIST_SUFFIXES,
    STILL_SUFFIXES,
    VIDEO_SUFFIXES,
    ListedShot,
    expand,
    printable,
    read_shot_list,
)
from transitions.sources.shot import Shot
from transitions.synthesis.planner import shortest_shot_frames
from transitions.synthesis.settings import Settings
from transitions.video.reader import duration_seconds

_FILES_PER_TASK = 200


@dataclass
class Footage:
    shots: list[Shot] = field(default_factory=list)
    skipped: list[InputError] = field(default_factory=list)


def gather(
    given: Paths,
    settings: Settings,
    fps: Fraction,
    workers: int | None,
    *,
    screen: bool = True,
    without: Path | None = None,
) -> Footage:
    """Usable shots, in an order that does not depend on how they were given, and the reasons for the rest.

    With `screen`, whole video files are cut down to their clean stretches. A shot list is trusted as it is.
    """
    listed: list[ListedShot] = []
    whole: list[Path] = []
    for path in as_paths(given):
        if path.suffix.lower() in LIST_SUFFIXES and path.is_file():
            listed += read_shot_list(path)
        else:
            whole += expand(path, VIDEO_SUFFIXES | STILL_SUFFIXES, without)
    footage, least_frames, rate = Footage(), shortest_shot_frames(settings, fps), float(fps)
    if not listed and not whole:
        return footage
    files = _identify({*whole, *(entry.path for entry in listed)}, footage.skipped)
    require_on_nodes(files)
    to_screen = {path for path in whole if screen and path in files and files[path].kind == "video"}
    listed += [ListedShot(path) for path in whole if path not in to_screen]
    shots = _measured([entry for entry in listed if entry.path in files], files, workers, footage.skipped)
    for shot in shots:
        if shot.frames_at(rate) < least_frames:
            length = f"the shot at {shot.start_seconds:g} s lasts {max(0, shot.end_seconds - shot.start_seconds):.2f} s"
            footage.skipped.append(
                InputError(str(shot.path), f"{length}, and {float(least_frames / fps):.2f} s are needed")
            )
    if to_screen:
        shots += _screened(sorted(to_screen), files, fps, least_frames, workers, footage.skipped)
    shots.sort(key=lambda shot: (shot.fingerprint, shot.start_seconds, shot.end_seconds, shot.name))
    unique = {(s.fingerprint, s.start_seconds, s.end_seconds): s for s in shots if s.frames_at(rate) >= least_frames}
    footage.shots = list(unique.values())
    if not footage.shots:
        raise UsageError(f"none of the shots can be used; for example {footage.skipped[0]}")
    return footage


def _fingerprints(paths: Sequence[Path]) -> list[str | InputError]:
    found: list[str | InputError] = []
    for path in paths:
        try:
            found.append(fingerprint(path))
        except InputError as error:
            found.append(error)
    return found


def _identify(given: Iterable[Path], skipped: list[InputError]) -> dict[Path, Shot]:
    paths = sorted(given, key=str)
    absolute = [os.path.abspath(path) for path in paths]  # noqa: PTH100 (links keep their names)
    root = os.path.commonpath({os.path.dirname(path) for path in absolute})  # noqa: PTH120
    with ThreadPoolExecutor(2) as threads:  # one reads while the other hashes; more only fight over the interpreter
        groups = (paths[start : start + _FILES_PER_TASK] for start in range(0, len(paths), _FILES_PER_TASK))
        prints = list(chain.from_iterable(threads.map(_fingerprints, groups)))
    files = {}
    for path, full, print_ in zip(paths, absolute, prints):
        name = printable(full[len(root) :].lstrip(os.sep).replace(os.sep, "/"))
        if isinstance(print_, InputError):
            skipped.append(print_)
        else:
            files[path] = Shot("still" if path.suffix.lower() in STILL_SUFFIXES else "video", name, print_, path=path)
    return files


def _measured(
    listed: list[ListedShot], files: dict[Path, Shot], workers: int | None, skipped: list[InputError]
) -> list[Shot]:
    """Opens only the files whose length the list does not give."""
    unknown = {str(e.path): e.path for e in listed if e.end_seconds is None or files[e.path].kind == "still"}
    outcome = run_batch(lambda _, path: duration_seconds(path), unknown, Journal(None, None), workers, "Reading shots")
    skipped += outcome.skipped
    shots = []
    for path, start_seconds, end_seconds in listed:
        if str(path) in unknown and str(path) not in outcome.results:
            continue
        shot, end_seconds = files[path], end_seconds or outcome.results[str(path)]
        shots.append(
            shot if shot.kind == "still" else shot._replace(start_seconds=start_seconds, end_seconds=end_seconds)
        )
    return shots


def _screened(
    paths: list[Path],
    files: dict[Path, Shot],
    fps: Fraction,
    least_frames: int,
    workers: int | None,
    skipped: list[InputError],
) -> list[Shot]:
    from engine.mining import screen  # loads the detector's libraries

    result = screen(paths, None, workers)
    by_file = defaultdict(list)
    for path, start_seconds, end_seconds in result.shots:
        by_file[path].append(files[path]._replace(start_seconds=start_seconds, end_seconds=end_seconds or 0))
    unreadable = {error.file for error in result.skipped}
    skipped += result.skipped
    skipped += [
        InputError(path, f"has no stretch of {float(least_frames / fps):.2f} s without a transition or a blank")
        for path in paths
        if str(path) not in unreadable and all(shot.frames_at(fps) < least_frames for shot in by_file[path])
    ]
    if divided := sum(len(shots) > 1 for shots in by_file.values()):
        note(f"Screening found transitions in {divided:,} of {len(paths):,} files, and keeps clear of them.")
    return [shot for shots in by_file.values() for shot in shots]

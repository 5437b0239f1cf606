"""From what the user passed as `--shots` to shots that the planner can use."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

from engine.jobs.run import Job, gather
from engine.wiring.detection import file_tasks
from engine.wiring.inputs import Paths, as_paths, contents_of, probe
from engine.wiring.labelled import clean_shots, read_labelled
from engine.wiring.screening import screen
from trainer.detect.shots import Mined
from transitions.errors import InputError, UsageError, log
from transitions.io.files import digest, printable
from transitions.sources.inputs import expand, kinds_of
from transitions.sources.shot import Shot
from transitions.sources.shot_list import LIST_SUFFIXES, ListedShot, read_shot_list
from transitions.synthesis.planner import shortest_shot_frames
from transitions.synthesis.settings import Settings
from transitions.video.reader import duration_seconds


@dataclass
class Footage:
    shots: list[Shot] = field(default_factory=list)
    skipped: list[InputError] = field(default_factory=list)

    @property
    def identity(self) -> str:
        """Changes when any shot's content, times or source does."""
        return digest([(shot.fingerprint, shot.source, shot.start_seconds, shot.end_seconds) for shot in self.shots])


def gather_footage(
    given: Paths,
    settings: Settings,
    fps: Fraction,
    workers: int | None,
    *,
    screened: bool,
    labels: str | Path | None = None,
) -> Footage:
    """Usable shots, in an order that does not depend on how they were `given`, and the reasons for the rest.

    A list's row that gives its end is trusted. With `screened`, any other video is cut down to its clean stretches.
    With `labels`, a label file for the videos, the shots are those between its labels.
    """
    footage, least_frames = Footage(), shortest_shot_frames(settings, fps)
    if labels:
        listed = _between_labels(given, Path(labels), float(least_frames / fps), workers, footage.skipped)
    else:
        listed = [entry for path in as_paths(given) for entry in _listed_in(path)]
    if not listed:
        return footage
    files = _whole_files({entry.path for entry in listed}, footage.skipped)
    trusted: list[ListedShot] = []
    to_screen: list[ListedShot] = []
    for entry in (entry for entry in listed if entry.path in files):
        is_doubtful = screened and entry.end_seconds is None and files[entry.path].kind == "video"
        (to_screen if is_doubtful else trusted).append(entry)

    shots, rate, needed = _measured(trusted, files, workers, footage.skipped), float(fps), float(least_frames / fps)
    for shot in (shot for shot in shots if shot.frames_at(rate) < least_frames):
        length = f"the shot at {shot.start_seconds:g} s lasts {max(0, shot.end_seconds - shot.start_seconds):.2f} s"
        footage.skipped.append(InputError(str(shot.path), f"{length}, and {needed:.2f} s are needed"))
    for path, clean in _screened(to_screen, files, workers, footage.skipped).items():
        shots += clean
        if all(shot.frames_at(rate) < least_frames for shot in clean):
            footage.skipped.append(
                InputError(path, f"has no stretch of {needed:.2f} s without a transition or a blank")
            )
    footage.shots = _distinct((shot for shot in shots if shot.frames_at(rate) >= least_frames), footage.skipped)
    if not footage.shots:
        raise UsageError(f"none of the shots can be used; for example {footage.skipped[0]}")
    return footage


def _listed_in(path: Path) -> Iterable[ListedShot]:
    is_list = path.suffix.lower() in LIST_SUFFIXES and path.is_file()
    return read_shot_list(path) if is_list else map(ListedShot, expand(path, probe, stills=True))


def _between_labels(
    videos: Paths, label_file: Path, least_seconds: float, workers: int | None, skipped: list[InputError]
) -> list[ListedShot]:
    listed = []
    for path, mined in clean_shots(read_labelled(videos, label_file), workers, skipped).items():
        listed += [ListedShot(path, start, end) for start, end in mined.stretches if end - start >= least_seconds]
        skipped += _damage_of(path, mined)
    if not listed:
        raise UsageError(f"{label_file} leaves no clean shot of {least_seconds:.2f} s in its videos")
    return listed


def _damage_of(path: Path, mined: Mined) -> list[InputError]:
    return [InputError(path, f"{first}; only its whole stretches are used") for first in mined.damage[:1]]


def _whole_files(given: Iterable[Path], skipped: list[InputError]) -> dict[Path, Shot]:
    """Each file that can be read, as a shot without times, named by its path below the folder that all share."""
    absolute = {path: os.path.abspath(path) for path in sorted(given, key=str)}  # noqa: PTH100 (links keep their names)
    root = os.path.commonpath({os.path.dirname(path) for path in absolute.values()})  # noqa: PTH120
    contents = contents_of(absolute, skipped)
    files = {}
    for path, kind in kinds_of(contents, probe).items():
        name, content = printable(absolute[path][len(root) :].lstrip(os.sep).replace(os.sep, "/")), contents[path]
        shot = Shot("still" if kind == "still" else "video", name, content.fingerprint)
        files[path] = shot._replace(path=path, cut_from=content.cut_from)
    return files


def _measured(
    listed: list[ListedShot], files: Mapping[Path, Shot], workers: int | None, skipped: list[InputError]
) -> list[Shot]:
    """Opens only the stills, and the videos whose end the list does not give."""
    unknown = {str(e.path): e.path for e in listed if e.end_seconds is None or files[e.path].kind == "still"}
    outcome = gather(Job(duration_seconds, file_tasks(unknown), title="Reading shots", total=len(unknown)), workers)
    skipped += outcome.failures.values()
    shots = []
    for path, start_seconds, end_seconds in (entry for entry in listed if str(entry.path) not in outcome.failures):
        shot = files[path]
        if shot.kind == "video":
            shot = shot._replace(start_seconds=start_seconds, end_seconds=end_seconds or outcome.results[str(path)])
        shots.append(shot)
    return shots


def _screened(
    listed: list[ListedShot], files: Mapping[Path, Shot], workers: int | None, skipped: list[InputError]
) -> dict[Path, list[Shot]]:
    """The clean stretches of each file, from the start that is listed for it."""
    starts = {entry.path: entry.start_seconds for entry in sorted(listed, key=lambda entry: -entry.start_seconds)}
    clean = {}
    for path, mined in screen(starts, workers, skipped).items() if starts else ():
        stretches = ((max(start, starts[path]), end) for start, end in mined.stretches if end > starts[path])
        clean[path] = [files[path]._replace(start_seconds=start, end_seconds=end) for start, end in stretches]
        skipped += _damage_of(path, mined)
    if divided := sum(len(shots) > 1 for shots in clean.values()):
        log.info("Screening found transitions in %d of %d files, and keeps clear of them.", divided, len(starts))
    return clean


def _distinct(shots: Iterable[Shot], skipped: list[InputError]) -> list[Shot]:
    """In order of content, with each copy left out."""
    kept: dict[tuple[str, float, float], Shot] = {}
    for shot in sorted(shots, key=lambda shot: shot.name, reverse=True):
        original = kept.setdefault((shot.fingerprint, shot.start_seconds, shot.end_seconds), shot)
        if original.name != shot.name:
            skipped.append(InputError(str(shot.path), f"a copy of {original.name}"))
    return [kept[key] for key in sorted(kept)]

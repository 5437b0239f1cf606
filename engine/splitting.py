"""`engine split`."""

import math
from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from engine.batch import note_skipped, run_batch
from engine.detection import note_damage
from engine.jobs import on_ray
from engine.journal import Journal, Store
from engine.paths import Paths, as_paths
from trainer.detection import Detection
from trainer.models import ModelChoice
from trainer.splitting import Limits, WrittenClip, split_video
from transitions.config import validate
from transitions.errors import InputError, UsageError
from transitions.folders import claimed
from transitions.sources.listing import videos_by_id
from transitions.storage import local_path
from transitions.tables import write_table
from transitions.video.encoder import Encoding

LIST_FILE, _PROGRESS_FILE = "clips.csv", ".progress"
_ENCODING_PATIENCE = 20


@dataclass(frozen=True)
class SplitResult:
    clips: dict[str, list[WrittenClip]]
    """By the source video's id."""
    skipped: list[InputError]
    complete: bool
    """False if a file was skipped, or a window got no readable answer, so that a clip may hold a transition."""


def _clip_name(video: str, number: int) -> str:
    return f"{video}-{number:04d}.mp4"


class _Contents:
    """What all runs so far have split into a folder."""

    _CLIPS_KEY = "/listed"  # no video's id starts with a slash

    def __init__(self, folder: Path) -> None:
        self._folder, self._store = folder, Store(folder / _PROGRESS_FILE)

    def reserve(self, files: Mapping[str, Path]) -> None:
        """Refuses a video whose clips would replace another's."""
        for name, path in files.items():
            if (earlier := self._store.get(name)) not in (None, str(path.resolve())):
                raise UsageError(
                    f"{self._folder} has clips named '{name}' from {earlier}; choose another --out for {path}"
                )
            self._store.put(name, str(path.resolve()))

    def add(self, clips: Mapping[str, list[WrittenClip]]) -> None:
        listed = self._store.get(self._CLIPS_KEY) or {}
        listed |= {name: [clip[1:] for clip in written] for name, written in clips.items()}
        self._store.put(self._CLIPS_KEY, listed)
        header = ("path", "source", "source_first_frame", "source_last_frame", "source_start", "source_end")
        rows = ((_clip_name(name, n), name, *clip) for name in sorted(listed) for n, clip in enumerate(listed[name], 1))
        write_table(self._folder / LIST_FILE, header, rows)

    def close(self) -> None:
        self._store.close()


@dataclass(frozen=True)
class _Split:
    choice: ModelChoice
    folder: Path
    limits: Limits
    encoding: Encoding

    def clip_path(self, name: str, number: int) -> Path:
        return self.folder / _clip_name(name, number)

    def __call__(self, name: str, path: Path) -> dict[str, Any]:
        clips, detection = split_video(
            path,
            self.choice.detector,
            self.choice.windowing(),
            lambda n: self.clip_path(name, n),
            self.limits,
            self.encoding,
        )
        stale = len(clips) + 1  # from an earlier version of the same file
        while self.clip_path(name, stale).exists():
            self.clip_path(name, stale).unlink()
            stale += 1
        return {"clips": [clip[1:] for clip in clips], "detection": detection.model_dump()}


def split(
    videos: Paths,
    *,
    out: str | Path,
    margin_seconds: float = 0.0,
    min_seconds: float = 0.0,
    max_seconds: float | None = None,
    crf: int = 17,
    x264_preset: str = "veryfast",
    model: str | Path | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> SplitResult:
    """Writes each clean shot as `out/<id>-0001.mp4` and so on, listed in `out/clips.csv`."""
    limits = Limits(margin_seconds, min_seconds, math.inf if max_seconds is None else max_seconds)
    if not (0 <= margin_seconds <= 10 and 0 <= min_seconds <= limits.max_seconds > 0):
        raise UsageError("the margin must lie between 0 and 10 s, and the shortest length between 0 and the longest")
    folder, given, choice = local_path(out), as_paths(videos), ModelChoice(model)
    task = _Split(choice, folder, limits, validate(Encoding, {"crf": crf, "x264_preset": x264_preset}, "encoding"))
    files = videos_by_id(given, without=folder)
    settings = asdict(limits) | {"max_seconds": max_seconds, "model": choice.digest} | task.encoding.model_dump()
    with (
        on_ray(ray, [folder, choice.folder]),
        claimed(folder, "split.json", {"format_version": 1, "settings": settings}),
        closing(_Contents(folder)) as contents,
    ):
        contents.reserve(files)
        journal = Journal(folder / _PROGRESS_FILE, settings)
        patience = choice.patience and _ENCODING_PATIENCE
        outcome = run_batch(task, files, journal, choice.workers(workers), "Splitting", patience=patience)
        for leftover in folder.rglob(".*.partial"):  # of a worker that was killed
            leftover.unlink()
        clips, complete = {}, not outcome.skipped
        for name, result in outcome.results.items():
            note_damage(files[name], detection := Detection.model_validate(result["detection"]))
            complete = complete and not detection.problems
            clips[name] = [
                WrittenClip(str(task.clip_path(name, n)), *clip) for n, clip in enumerate(result["clips"], 1)
            ]
        contents.add(clips)
    note_skipped(outcome.skipped)
    return SplitResult(clips, outcome.skipped, complete)

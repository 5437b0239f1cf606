"""`engine split`."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from engine.batch import Journal, note_skipped, run_batch
from engine.detection import note_damage
from engine.paths import Paths, as_paths
from trainer.detection import Detection
from trainer.models import ModelChoice
from trainer.splitting import Limits, WrittenClip, split_video
from transitions.config import validate
from transitions.errors import InputError, UsageError
from transitions.folders import claimed
from transitions.sources.listing import videos_by_id
from transitions.tables import write_table
from transitions.video.encoder import Encoding

LIST_FILE = "clips.csv"


@dataclass(frozen=True)
class SplitResult:
    clips: dict[str, list[WrittenClip]]
    """By the source video's id."""
    skipped: list[InputError]


@dataclass(frozen=True)
class _Split:
    choice: ModelChoice
    folder: Path
    limits: Limits
    encoding: Encoding

    def clip_path(self, name: str, number: int) -> Path:
        return self.folder / f"{name}-{number:04d}.mp4"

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
) -> SplitResult:
    """Writes each clean shot as `out/<id>-0001.mp4` and so on, listed in `out/clips.csv`."""
    limits = Limits(margin_seconds, min_seconds, math.inf if max_seconds is None else max_seconds)
    if not (0 <= margin_seconds <= 10 and 0 <= min_seconds <= limits.max_seconds > 0):
        raise UsageError("the margin must lie between 0 and 10 s, and the shortest length between 0 and the longest")
    folder = Path(out)
    task = _Split(
        ModelChoice(model), folder, limits, validate(Encoding, {"crf": crf, "x264_preset": x264_preset}, "encoding")
    )
    files = videos_by_id(as_paths(videos), without=folder)
    settings = asdict(limits) | {"max_seconds": max_seconds, "model": task.choice.digest} | task.encoding.model_dump()
    with claimed(folder, "split.json", {"format_version": 1, "settings": settings}):
        sources = Journal(folder / ".progress", "sources")
        for name, path in files.items():
            if (earlier := sources.get(name)) not in (None, str(path.resolve())):
                raise UsageError(f"{folder} has clips named '{name}' from {earlier}; choose another --out for {path}")
            sources.put(name, str(path.resolve()))
        outcome = run_batch(
            task,
            files,
            Journal(folder / ".progress", settings),
            task.choice.workers(workers),
            "Splitting",
            patient=True,
        )
        clips = {}
        for name, result in outcome.results.items():
            note_damage(files[name], Detection.model_validate(result["detection"]))
            clips[name] = [
                WrittenClip(str(task.clip_path(name, n)), *clip) for n, clip in enumerate(result["clips"], 1)
            ]
        # The list also covers videos that earlier runs split into this folder.
        listed = (sources.get("/listed") or {}) | {name: result["clips"] for name, result in outcome.results.items()}
        sources.put("/listed", listed)
        sources.close()
        header = ("path", "source", "source_first_frame", "source_last_frame", "source_start", "source_end")
        rows = (
            (task.clip_path(name, number).relative_to(folder).as_posix(), name, *clip)
            for name in sorted(listed)
            for number, clip in enumerate(listed[name], 1)
        )
        write_table(folder / LIST_FILE, header, rows)
    note_skipped(outcome.skipped)
    return SplitResult(clips, outcome.skipped)

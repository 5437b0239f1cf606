"""`engine split`."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path

from engine.jobs.progress import log_skipped
from engine.jobs.ray import on_ray
from engine.jobs.run import Job, Task
from engine.jobs.state import State
from engine.wiring.detection import gather_with_model, log_faults
from engine.wiring.inputs import Paths, list_videos
from engine.wiring.splitting import (
    LIST_FILE,
    Splitter,
    SplitVideo,
    WrittenClip,
    adopt_listed_clips,
    format_clip_list,
    require_own_names,
)
from trainer.detect.split import Limits
from trainer.models.choice import ModelChoice
from transitions.errors import InputError, UsageError
from transitions.io.config import validate
from transitions.io.folders import SPLIT_FILE, Claim, claimed
from transitions.io.outputs import Outputs
from transitions.io.storage import local_path
from transitions.video.encoder import Encoding


@dataclass(frozen=True)
class SplitResult:
    clips: dict[str, list[WrittenClip]]
    """By the source video's id."""
    skipped: list[InputError]
    complete: bool
    """False if a file was skipped or damaged, or a window got no readable answer."""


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
    overwrite: bool = False,
) -> SplitResult:
    """Writes each clean shot as `out/<id>-0001.mp4` and so on, listed in `out/clips.csv`.

    Args:
        videos: Files, and folders to search.
        out: The folder for the clips. Another run adds to it, and makes only what is missing or out of date.
        margin_seconds: Left out on each side of a transition, since the ends of a slow one are uncertain.
        min_seconds: Shorter clips are dropped.
        max_seconds: A longer shot becomes several clips.
        crf: x264's quality; 0 is lossless, and each 6 more about halves the size.
        x264_preset: A slower one gives smaller files.
        model: A trained model's folder, or "scenedetect"; by default the bundled detector.
        workers: How many videos to split at once; by default one for each core.
        ray: A Ray cluster to run on: "HOST:PORT", "auto" or "local".
        overwrite: Use a folder that holds other files, and replace those that are in the way.
    """
    limits = Limits(margin_seconds, min_seconds, math.inf if max_seconds is None else max_seconds)
    if not (0 <= margin_seconds <= 10 and 0 <= min_seconds <= limits.max_seconds > 0):
        raise UsageError("the margin must lie between 0 and 10 s, and the shortest length between 0 and the longest")
    encoding = validate(Encoding, {"crf": crf, "x264_preset": x264_preset}, "encoding")
    folder, choice, files = local_path(out), ModelChoice(model), list_videos(videos)
    if any(path.resolve().is_relative_to(folder.resolve()) for path in files.values()):
        raise UsageError(f"{folder} holds videos that are to be split; choose another --out")
    settings = asdict(limits) | {"max_seconds": max_seconds} | encoding.model_dump()
    claim = Claim(folder / SPLIT_FILE, {"format_version": 2, "settings": settings}, overwrite)
    outputs = Outputs(folder, "split", overwrite)
    with (
        on_ray(ray, [folder, choice.folder]),
        claimed(claim),
        State(folder / ".progress", overwrite=overwrite) as state,
    ):
        if claim.found_version == 1:
            outputs.adopt(LIST_FILE)
            adopt_listed_clips(state)
        outputs.check(LIST_FILE)
        require_own_names(state, files)
        tasks = (Task(name, (name, path), path) for name, path in files.items())
        work = Splitter(choice, folder, limits, encoding)
        job: Job[tuple[str, Path], SplitVideo] = Job(
            work, tasks, settings, SplitVideo, slowness=20, title="Splitting", total=len(files)
        )
        outcome = gather_with_model(choice, job, workers, state)
        outputs.write(LIST_FILE, format_clip_list(state))
    clips, skipped = {}, list(outcome.failures.values())
    for name, video in outcome.results.items():
        log_faults(files[name], video.faults)
        clips[name] = [clip._replace(path=str(folder / clip.path)) for clip in video.clips]
    log_skipped(skipped)
    return SplitResult(clips, skipped, not skipped and not any(video.faults for video in outcome.results.values()))

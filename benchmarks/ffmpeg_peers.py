"""A plan made with the FFmpeg executable: as the paper's engine does it, and as one plain command.

Both run without sound and write yuv420p, which is less work than the paper's engine does.
"""

from pathlib import Path
from typing import Any

import ffmpeg
from measure import FFMPEG

from transitions.synthesis.plan import Clip, Join, Plan

FPS, WIDTH, HEIGHT = 25, 640, 360
PAPER_ENCODING = {"preset": "fast", "crf": 17}


def _shot(clip: Clip, number: int = 0) -> Any:
    # ffmpeg-python merges equal inputs and then cannot use them twice; `t` is beyond the end and tells them apart.
    start_seconds = clip.shot.start_seconds + clip.first_frame / FPS
    return (
        ffmpeg.input(str(clip.shot.path), ss=start_seconds, t=1000 + number, threads=1)
        .filter("fps", FPS)
        .filter("scale", WIDTH, HEIGHT, force_original_aspect_ratio="increase")
        .filter("crop", WIDTH, HEIGHT)
        .filter("setsar", 1)
        .trim(end_frame=clip.frames)
    )


def _joined(first: Any, second: Any, join: Join, offset_frames: int) -> Any:
    if not join.frames:
        return ffmpeg.concat(first, second).filter("fps", FPS)
    return ffmpeg.filter([first, second], "xfade", join.effect, duration=join.frames / FPS, offset=offset_frames / FPS)


def _write(video: Any, path: Path, encoding: dict[str, Any]) -> None:
    output = video.output(str(path), vcodec="libx264", pix_fmt="yuv420p", threads=1, **encoding)
    output.global_args("-v", "error", "-filter_complex_threads", "1").run(cmd=FFMPEG, overwrite_output=True)


def chained(plan: Plan, path: Path) -> None:
    """Encodes each shot, then runs once per join and encodes everything so far again."""
    parts = [path.with_suffix(f".{number}.mp4") for number in range(len(plan.clips))]
    for clip, part in zip(plan.clips, parts):
        _write(_shot(clip), part, PAPER_ENCODING)
    for part, join, start in zip(parts[1:], plan.joins, plan.clip_starts[1:]):
        so_far, added = (ffmpeg.input(str(file), threads=1).filter("fps", FPS) for file in (parts[0], part))
        _write(_joined(so_far, added, join, start), path, PAPER_ENCODING)
        path.replace(parts[0])
    parts[0].replace(path)


def single_command(plan: Plan, path: Path, encoding: dict[str, Any] = PAPER_ENCODING) -> None:
    video, *shots = (_shot(clip, number) for number, clip in enumerate(plan.clips))
    for shot, join, start in zip(shots, plan.joins, plan.clip_starts[1:]):
        video = _joined(video, shot, join, start)
    _write(video, path, encoding)

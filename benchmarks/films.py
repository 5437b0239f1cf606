"""Long videos to time commands on, and how faithful a copy is."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import ffmpeg
from measure import FFMPEG

from transitions.picture import Picture
from transitions.video.reader import VideoReader


def make_film(singles: Path, work: Path, height: int, seconds: int) -> Path:
    """A minute of the single shots end to end, as ordinary H.264 at 25 fps, repeated to the length wanted."""
    minute, path = work / f"{height}p.mp4", work / f"{height}p-{seconds}s.mp4"
    if not minute.exists():
        parts = (ffmpeg.input(str(file), t=2).filter("fps", 25) for file in sorted(singles.iterdir())[:30])
        scaled = (part.filter("scale", height * 16 // 9, height).filter("setsar", 1) for part in parts)
        ffmpeg.concat(*scaled).output(str(minute), preset="veryfast", crf=23, pix_fmt="yuv420p").run(
            cmd=FFMPEG, quiet=True
        )
    if not path.exists():
        ffmpeg.input(str(minute), stream_loop=-1).output(str(path), t=seconds, c="copy").run(cmd=FFMPEG, quiet=True)
    return path


def pictures_of(path: Path) -> Iterator[Picture]:
    with VideoReader(path) as reader:
        yield from (frame.raw.to_ndarray() for frame in reader.frames())


def psnr_of(pairs: Iterable[tuple[Picture, Picture]]) -> float:
    errors = [cv2.norm(a, b, cv2.NORM_L2SQR) / a.size for a, b in pairs]
    return 10 * math.log10(255**2 * len(errors) / sum(errors))

"""Frames that the caller has decoded already."""

import math
from typing import Any

import cv2
import numpy as np

from trainer.detect.detection import Detection, Detector, Findings
from trainer.detect.windows import Frame
from transitions.errors import UsageError
from transitions.picture import Size, from_rgb


class ArrayFeed:
    """Numbers one video's RGB frames, and brings them to the `detector`'s size. With no `fps`, each needs its time."""

    def __init__(self, detector: Detector, fps: float | None) -> None:
        if fps is not None and not 0 < fps < math.inf:
            raise UsageError(f"fps must be above 0, not {fps}")
        self._detector, self._fps = detector, fps and float(fps)
        self._count, self._origin_seconds, self._last_seconds, self._shown = 0, 0.0, 0.0, Size(0, 0)

    def convert(self, frame: Any, seconds: float | None = None) -> Frame:
        pixels = np.asarray(frame)
        if pixels.ndim != 3 or pixels.shape[2] != 3 or pixels.dtype != np.uint8 or not pixels.size:
            found = f"{pixels.dtype} of shape {pixels.shape}"
            raise UsageError(f"a frame is RGB, uint8 of shape (height, width, 3); frame {self._count} is {found}")
        if seconds is None:
            if not self._fps:
                raise UsageError("frames need their rate: pass fps=")
            seconds = self._origin_seconds + self._count / self._fps
        if not self._count:
            self._origin_seconds, self._shown = seconds, Size(pixels.shape[1], pixels.shape[0])
        elif not self._last_seconds < seconds - self._origin_seconds < math.inf:
            raise UsageError(f"frame {self._count}, at {seconds} s, does not come after the one before")
        self._count, self._last_seconds = self._count + 1, seconds - self._origin_seconds
        small = cv2.resize(
            np.ascontiguousarray(pixels), self._detector.input_size(self._shown), interpolation=cv2.INTER_AREA
        )
        return Frame(self._count - 1, self._last_seconds, from_rgb(small))

    def detection(self, found: Findings, problems: list[str]) -> Detection:
        if not self._count:
            raise UsageError("there are no frames")
        fps = self._fps or ((self._count - 1) / self._last_seconds if self._count > 1 else 25)
        width, height = self._shown
        facts = {"duration": self._last_seconds + 1 / fps, "frames": self._count, "fps": fps, "problems": problems}
        return Detection.of(found, width=width, height=height, **facts)

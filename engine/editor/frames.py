"""Any frame of a video as a JPEG, from our own reader, so that frame numbers are those of every other command."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from transitions.errors import InputError
from transitions.picture import Picture, Size, planes
from transitions.video.normalise import Normaliser, display_size
from transitions.video.reader import NEAR_SECONDS, TimedFrame, VideoReader

_KEPT_PIXELS = 128 * 1920 * 1080
"""Of the frames decoded last, so that a step back costs no decoding."""
_DIFFERENCE_GAIN = 8


class Frames:
    """Reads one video forward from wherever it was last asked for, and seeks only when that is quicker."""

    def __init__(self, path: Path, kept_pixels: int = _KEPT_PIXELS) -> None:
        self._reader, self._lock = VideoReader(path, threads=True), threading.Lock()
        first = next(self._reader.frames())
        self.size, self.times = display_size(first), self._reader.frame_seconds()
        self.duration, self.fps = self._reader.duration_seconds, float(self._reader.fps)
        self._key_times = np.union1d(0, self._reader.frame_seconds(only_key_frames=True))
        self._kept: OrderedDict[int, TimedFrame] = OrderedDict()
        self._most_kept = min(600, max(3, kept_pixels // (first.raw.width * first.raw.height)))
        self._ahead: Iterator[TimedFrame] = iter(())
        self._position_seconds = np.inf
        self._normalisers: dict[Size, Normaliser] = {}

    def close(self) -> None:
        with self._lock:
            self._reader.close()

    def nearest(self, seconds: float) -> int:
        after = int(np.clip(np.searchsorted(self.times, seconds), 1, len(self.times) - 1)) if len(self.times) > 1 else 0
        return after - bool(after and seconds - self.times[after - 1] < self.times[after] - seconds)

    def quickest_near(self, number: int, reach_frames: int) -> int:
        """A key frame within that reach, which takes one decode, or else the frame itself."""
        key = self.nearest(self._key_times[np.abs(self._key_times - self.times[number]).argmin()])
        return key if abs(key - number) <= reach_frames else number

    def jpeg(self, number: int, long_side: int, difference: bool = False) -> bytes:
        """With `difference`, its change from the frame before, amplified: grey is none."""
        size = self.size.scaled(min(1, long_side / max(self.size)))
        with self._lock:
            before = self._picture(max(0, number - 1), size) if difference else None
            picture = self._picture(number, size)
        if before is None:
            image = cv2.cvtColor(picture, cv2.COLOR_YUV2BGR_I420)
        else:
            image = cv2.addWeighted(planes(picture)[0], _DIFFERENCE_GAIN, planes(before)[0], -_DIFFERENCE_GAIN, 128)
        return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 85))[1].tobytes()

    def _picture(self, number: int, size: Size) -> Picture:
        if size not in self._normalisers:
            self._normalisers[size] = Normaliser(size, fit="pad")
        return self._normalisers[size](self._frame(number))

    def _frame(self, number: int) -> TimedFrame:
        if number in self._kept:
            self._kept.move_to_end(number)
            return self._kept[number]
        seconds = float(self.times[number])
        key_seconds = self._key_times[np.searchsorted(self._key_times, seconds + NEAR_SECONDS) - 1]
        if not key_seconds - 0.5 <= self._position_seconds < seconds:
            self._ahead = self._reader.frames(seconds + NEAR_SECONDS)
        for frame in self._ahead:
            self._position_seconds = frame.seconds
            self._kept[self.nearest(frame.seconds)] = frame
            while len(self._kept) > self._most_kept:
                self._kept.popitem(last=False)
            if frame.seconds >= seconds - NEAR_SECONDS:
                return frame
        self._position_seconds = np.inf
        raise InputError(self._reader.name, f"frame {number} cannot be decoded")


class OpenVideos:
    """The few videos that were looked at last. Each has a second reader for thumbnails, which jump about."""

    def __init__(self) -> None:
        self._open: OrderedDict[tuple[Path, bool], Frames] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, path: Path, *, for_thumbnails: bool = False) -> Frames:
        key = (path, for_thumbnails)
        with self._lock:
            if key not in self._open:
                self._open[key] = Frames(path, 0) if for_thumbnails else Frames(path)
            self._open.move_to_end(key)
            if len(self._open) > 4:
                self._open.popitem(last=False)  # it closes once no request holds it
            return self._open[key]

"""A stretch of labelled video, as any model's batcher takes it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from random import Random

import cv2
import numpy as np

from transitions.labels import Segment


@dataclass(frozen=True)
class Example:
    """Spans count from its first frame, and may reach beyond either end."""

    pictures: np.ndarray
    fps: float
    segments: Sequence[Segment]
    ignore: Sequence[Segment] = ()
    complete: bool = True
    """If not, unlabelled stretches are unknown."""
    exact_types: bool = True
    """If not, the labels' types come from people or a detector, who often call a jump cut a cut."""

    def _moved(self, pictures: np.ndarray, origin: int, direction: int) -> Example:
        def move(spans: Sequence[Segment]) -> list[Segment]:
            moved = ((sorted((frame - origin) * direction for frame in span.frames), span) for span in spans)
            return [
                Segment.at_rate(start, end, Fraction(self.fps), span.transition_type)
                for (start, end), span in moved
                if end > 0 and start < len(pictures) - 1
            ]

        return replace(self, pictures=pictures, segments=move(self.segments), ignore=move(self.ignore))

    def part(self, start_frame: int, stop_frame: int) -> Example:
        return self._moved(self.pictures[start_frame:stop_frame], start_frame, 1)

    def thinned(self, max_fps: float, rng: Random) -> Example:
        """With only every second frame, or third, if its rate is above `max_fps`. Spans grow to the frames kept."""
        stride = min(math.ceil(self.fps / max_fps), len(self.pictures))
        if stride <= 1:
            return self
        first, fps = rng.randrange(stride), self.fps / stride

        def move(spans: Sequence[Segment]) -> list[Segment]:
            ends = (([(frame - first) / stride for frame in span.frames], span.transition_type) for span in spans)
            return [Segment.at_rate(math.floor(a), math.ceil(b), Fraction(fps), name) for (a, b), name in ends]

        pictures = self.pictures[first::stride]
        return replace(self, pictures=pictures, fps=fps, segments=move(self.segments), ignore=move(self.ignore))

    def cropped(self, max_frames: int, rng: Random) -> Example:
        spare = len(self.pictures) - max_frames
        if spare <= 0:
            return self
        # Drawn past both ends and pulled back, or the first and last frames would hardly ever be seen.
        start = min(max(0, rng.randint(-max_frames // 3, spare + max_frames // 3)), spare)
        return self.part(start, start + max_frames)

    def varied(self, rng: Random) -> Example:
        """Mirrored, reversed and regraded at random, so that a small set is not memorised."""
        count, rows, width = self.pictures.shape
        luma, chroma = (
            self.pictures[:, : rows * 2 // 3],
            self.pictures[:, rows * 2 // 3 :].reshape(count, 2, -1, width // 2),
        )
        if rng.random() < 0.5:
            luma, chroma = luma[..., ::-1], chroma[..., ::-1]
        levels = np.arange(256.0)
        tones = 16 + 219 * rng.uniform(0.7, 1.15) * (np.maximum(levels - 16, 0) / 219) ** rng.uniform(0.75, 1.3)
        colours = 128 + (levels - 128) * rng.uniform(0.5, 1.3)
        planes = (
            cv2.LUT(np.ascontiguousarray(plane).reshape(count, -1), table.round().clip(0, 255).astype(np.uint8))
            for plane, table in ((luma, tones), (chroma, colours))
        )
        pictures = np.concatenate(list(planes), 1).reshape(count, rows, width)
        return self._moved(pictures[::-1], count - 1, -1) if rng.random() < 0.5 else replace(self, pictures=pictures)

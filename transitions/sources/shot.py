"""A shot: one unbroken stretch of footage."""

from fractions import Fraction
from pathlib import Path
from typing import Literal, NamedTuple

ENDLESS_SECONDS = 3600.0
"""Stills and scenes last as long as they are needed."""


class Shot(NamedTuple):
    kind: Literal["video", "still", "scene", "graphic", "black", "white"]
    name: str
    """What samples record: the path below the folder that all the shots share."""
    fingerprint: str
    """Identifies the file by its content."""
    start_seconds: float = 0.0
    end_seconds: float = ENDLESS_SECONDS
    path: Path | None = None
    cut_from: str = ""
    """If the file is a clip of ours, the fingerprint of its source."""

    @property
    def source(self) -> str:
        return self.cut_from or self.fingerprint

    def frames_at(self, fps: Fraction | float) -> int:
        # The allowance keeps the last frame when a container or a list has rounded the end down.
        return int((self.end_seconds - self.start_seconds) * fps + 0.1)


def scene(name: str) -> Shot:
    return Shot("scene", name, name)

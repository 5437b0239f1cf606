"""The one label type, and the label file that holds it."""

import json
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, field_validator

from transitions.errors import InputError
from transitions.io.config import describe
from transitions.io.files import read_json, write_text


class Segment(BaseModel):
    """A transition, from the last frame that is purely the outgoing shot to the first that is purely the incoming one.

    Frames are 0-based, so a cut is (n, n + 1). Times are those frames' presentation times in seconds, counted from
    the file's first frame.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    start_time: float
    end_time: float
    start_frame: int | None = None
    end_frame: int | None = None
    transition_type: str | None = None
    score: float | None = None

    @classmethod
    def at_rate(cls, start_frame: int, end_frame: int, fps: Fraction, transition_type: str | None = None) -> Segment:
        """For video that we encode ourselves, whose rate is known to be constant."""
        return cls(
            start_time=float(start_frame / fps),
            end_time=float(end_frame / fps),
            start_frame=start_frame,
            end_frame=end_frame,
            transition_type=transition_type,
        )

    @property
    def frames(self) -> tuple[int, int]:
        if self.start_frame is None or self.end_frame is None:
            raise ValueError(f"the segment at {self.start_time} s has no frame numbers")
        return self.start_frame, self.end_frame

    @property
    def is_cut(self) -> bool:
        """By its frames or, if it has none, by lasting under 0.1 s."""
        if self.start_frame is None or self.end_frame is None:
            return abs(self.end_time - self.start_time) < 0.1
        return abs(self.end_frame - self.start_frame) <= 1

    def overlaps(self, other: Segment) -> bool:
        """Whether they share more than an end frame."""
        return max(self.start_time, other.start_time) < min(self.end_time, other.end_time)

    def touches(self, other: Segment) -> bool:
        return max(self.start_time, other.start_time) <= min(self.end_time, other.end_time)


class VideoLabels(BaseModel):
    """One video's entry in a label file. `ignore` spans are neither transitions nor known to be free of one."""

    model_config = ConfigDict(allow_inf_nan=False)

    duration: float | None = Field(default=None, ge=0)
    segments: list[Segment]
    ignore: list[Segment] = Field(default_factory=list)
    complete: bool = True
    """False while nobody has been through the whole video, so that a stretch without a label may hold a transition."""
    damage: list[str] = Field(default_factory=list)
    """What kept a detector from examining all of the video."""

    @field_validator("segments", mode="before")
    @classmethod
    def _drop_open_spans(cls, spans: Any) -> Any:
        """The STD benchmark's scorer drops a span with a null end point."""
        if not isinstance(spans, list):
            return spans
        return [
            s for s in spans if not isinstance(s, dict) or None not in (s.get("start_time", 0), s.get("end_time", 0))
        ]


_LABEL_FILE = TypeAdapter(dict[str, VideoLabels])


def read_label_file(path: Path) -> dict[str, VideoLabels]:
    return as_label_file(read_json(path), path)


def as_label_file(values: Any, path: Path) -> dict[str, VideoLabels]:
    """The labels in the JSON `values` of the file at `path`."""
    try:
        return _LABEL_FILE.validate_python(values)
    except ValidationError as error:
        raise InputError(path, f"not a label file: {describe(error)}") from None


def format_label_file(videos: Mapping[str, VideoLabels]) -> str:
    """One video per line, so that the file can be searched and compared."""
    lines = (f"{json.dumps(name)}: {labels.model_dump_json(exclude_defaults=True)}" for name, labels in videos.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def write_label_file(path: Path, videos: Mapping[str, VideoLabels]) -> None:
    write_text(path, format_label_file(videos))

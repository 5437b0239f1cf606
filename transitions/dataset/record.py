"""A sample: an MP4 and the JSON that describes it."""

import hashlib
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from pydantic import BaseModel

from transitions.labels import Segment, VideoLabels

FORMAT_VERSION = 2
FIRST_RELEASE = "0.1.0"
"""It wrote version 1, which does not say what made a sample."""
TRAINING_SPLITS = ("train", "only_gradual")
TIER_NAMES = {1: "exact", 2: "repaired", 3: "unconfirmed", 4: "disputed"}


class ShotUse(BaseModel):
    """Where some of a sample's pixels came from: a time range of a file, shown from `start_frame` of the sample."""

    file: str
    fingerprint: str
    start_time: float
    end_time: float
    start_frame: int
    frames: int
    role: str = "shot"
    cut_from: str = ""
    """If the file is a clip of ours, the fingerprint of its source."""


class Event(BaseModel):
    """Something that is recorded but is not a label. Both end frames are included.

    All kinds share one list: Hugging Face `datasets` cannot type a list that is empty in a shard's first samples.
    """

    kind: str
    name: str
    detail: str
    start_frame: int
    end_frame: int

    @classmethod
    def over(cls, frames: range, kind: str, name: str, detail: str = "") -> Self:
        return cls(kind=kind, name=name, detail=detail, start_frame=frames[0], end_frame=frames[-1])


class Record(BaseModel):
    """A sample's JSON. Samples have a constant frame rate."""

    format_version: int = FORMAT_VERSION
    fps: float
    frames: int
    duration: float
    width: int
    height: int
    source: str
    split: str
    tier: int
    labels_from: str = "construction"
    """construction, dataset (its own labels are the `given` events), detector, or review (a person has finished it)."""
    complete: bool = True
    """False where a stretch without a label may still hold a transition."""
    segments: list[Segment]
    shots: list[ShotUse]
    events: list[Event]
    mp4_sha256: str = ""
    made_by: str = FIRST_RELEASE
    """The version of the code that made its pixels."""

    def spans(self, kind: str, names: Container[str] | None = None) -> list[Segment]:
        """The events of a kind, or only those with one of these names."""
        return [
            Segment(
                start_time=event.start_frame / self.fps,
                end_time=event.end_frame / self.fps,
                start_frame=event.start_frame,
                end_frame=event.end_frame,
            )
            for event in self.events
            if event.kind == kind and (names is None or event.name in names)
        ]

    @property
    def labels(self) -> VideoLabels:
        return VideoLabels(duration=self.duration, segments=self.segments, ignore=self.spans("ignore"))

    @property
    def answers(self) -> VideoLabels | None:
        """What to score against: labels by construction, a dataset's own or a person's, and never a detector's.

        None if nobody has labelled the clip.
        """
        if self.labels_from in ("construction", "review"):
            return self.labels
        if self.labels_from == "detector":
            return None
        accepted, reviewed = self.spans("case", ["accepted"]), self.spans("given", ["accepted", "rejected"])
        given = [span for span in self.spans("given") if span not in reviewed and not any(map(span.overlaps, accepted))]
        segments = sorted([*given, *accepted], key=lambda span: span.start_time)
        doubts = self.spans("case", ["suspected", "disputed"])
        ignore = [span for span in self.spans("ignore") if span not in doubts]
        return VideoLabels(duration=self.duration, segments=segments, ignore=ignore)


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Sample:
    key: str
    mp4: bytes
    json: bytes

    @classmethod
    def of(cls, key: str, mp4: bytes, record: Record) -> Self:
        record = record.model_copy(update={"mp4_sha256": sha256(mp4)})
        return cls(key, mp4, record.model_dump_json(exclude_none=True).encode())

    @cached_property
    def record(self) -> Record:
        return Record.model_validate_json(self.json)

    def renamed(self, key: str) -> Sample:
        """The same sample under another key, without parsing its JSON again."""
        sample = Sample(key, self.mp4, self.json)
        vars(sample)["record"] = self.record
        return sample

    def is_whole(self) -> bool:
        try:
            return self.record.mp4_sha256 == sha256(self.mp4)
        except ValueError:
            return False

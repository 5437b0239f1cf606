"""The clean shots of videos as lists for editing programs: OpenTimelineIO and CMX 3600."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from trainer.detect.detection import Detection
from trainer.detect.shots import shots_between
from transitions.errors import UsageError

_MAX_EVENT = 999
"""CMX 3600 has three digits for an event's number, so a longer list counts from 001 again."""


class Timecode(NamedTuple):
    """A way to count frames: `rate` to a second, with the first `dropped` numbers of most minutes left out."""

    rate: int
    dropped: int
    first_frame: int

    @classmethod
    def of(cls, detection: Detection) -> Self:
        """The video's own, or else one that counts from zero."""
        rate = max(1, round(detection.fps))
        match = re.fullmatch(r"(\d+)[:;](\d+)[:;](\d+)([:;.,])(\d+)", detection.timecode or "")
        if not match:
            return cls(rate, 0, 0)
        dropped = rate // 15 if match[4] != ":" and rate % 30 == 0 else 0
        minutes = 60 * int(match[1]) + int(match[2])
        counted = (60 * minutes + int(match[3])) * rate + int(match[5])
        return cls(rate, dropped, counted - dropped * (minutes - minutes // 10))

    def format(self, frame: int) -> str:
        """The timecode of the frame with that number from midnight."""
        minute_frames = 60 * self.rate - self.dropped
        tens, rest = divmod(frame, 10 * minute_frames + self.dropped)  # every tenth minute drops nothing
        frame += self.dropped * (9 * tens + max(0, rest - self.dropped) // minute_frames)
        seconds, frames = divmod(frame, self.rate)
        separator = ";" if self.dropped else ":"
        return f"{seconds // 3600 % 24:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d}{separator}{frames:02d}"


def _shot_frames(detection: Detection) -> Iterator[range]:
    """At the video's rate and on its timecode, as editors count."""
    first = Timecode.of(detection).first_frame
    for start_seconds, end_seconds in shots_between(detection):
        start = round(start_seconds * detection.fps)
        yield range(first + start, first + max(start + 1, round(end_seconds * detection.fps)))


def _otio(schema: str, **fields: Any) -> dict[str, Any]:
    return {"OTIO_SCHEMA": schema, **fields}


def _timeline(name: str, detection: Detection, file: Path) -> dict[str, Any]:
    def time_range(start: int, frames: int) -> dict[str, Any]:
        start_time, duration = (_otio("RationalTime.1", rate=detection.fps, value=float(n)) for n in (start, frames))
        return _otio("TimeRange.1", start_time=start_time, duration=duration)

    def item(schema: str, name: str, **fields: Any) -> dict[str, Any]:
        return _otio(schema, name=name, **{"metadata": {}, "effects": [], "markers": [], "source_range": None} | fields)

    position = first = Timecode.of(detection).first_frame
    whole = time_range(first, round(detection.duration * detection.fps))
    media = _otio(
        "ExternalReference.1", name="", metadata={}, target_url=file.resolve().as_uri(), available_range=whole
    )
    children = []
    for number, shot in enumerate(_shot_frames(detection), 1):
        if shot.start > position:  # a gradual transition, or damage
            children.append(item("Gap.1", "", source_range=time_range(0, shot.start - position)))
        used = time_range(shot.start, len(shot))
        children.append(item("Clip.1", f"Shot {number}", media_reference=media, source_range=used))
        position = shot.stop
    tracks = item("Stack.1", "tracks", children=[item("Track.1", "Shots", kind="Video", children=children)])
    metadata = {"damage": detection.faults} if detection.faults else {}
    return _otio("Timeline.1", name=name, metadata=metadata, global_start_time=None, tracks=tracks)


def format_otio(title: str, videos: Mapping[str, Detection], files: Mapping[str, Path]) -> str:
    """A timeline for each of `videos`, whose `files` go by the same ids. Several make a collection called `title`."""
    timelines = [_timeline(name, detection, files[name]) for name, detection in videos.items()]
    collection = _otio("SerializableCollection.1", name=title, metadata={}, children=timelines)
    return json.dumps(timelines[0] if len(timelines) == 1 else collection, indent=1) + "\n"


def require_one_rate(rates: Iterable[tuple[Path, float]]) -> None:
    """Refuses videos, given with their frame `rates`, that cannot share an EDL."""
    examples = {round(fps): path for path, fps in rates}
    if len(examples) > 1:
        found = " and ".join(f"{path} has {rate}" for rate, path in list(examples.items())[:2])
        raise UsageError(f"an EDL has one frame rate, but {found}; use .otio")


def format_edl(title: str, videos: Mapping[str, Detection], files: Mapping[str, Path]) -> str:
    """The shots of all `videos` end to end, under `title`. Their `files` go by the same ids."""
    lines, events, record_frame = [f"TITLE: {' '.join(title.split())}"], 0, 0
    record = Timecode.of(next(iter(videos.values())))
    mode = None
    for name, detection in videos.items():
        source, file_name = Timecode.of(detection), " ".join(files[name].name.splitlines())
        if mode != bool(source.dropped):
            mode = bool(source.dropped)
            lines.append("FCM: DROP FRAME" if mode else "FCM: NON-DROP FRAME")
        for shot in _shot_frames(detection):
            codes = [*map(source.format, (shot.start, shot.stop))]
            codes += map(record.format, (record_frame, record_frame + len(shot)))
            lines += ["", f"{events % _MAX_EVENT + 1:03d}  AX       V     C        {' '.join(codes)}"]
            lines.append(f"* FROM CLIP NAME: {file_name}")
            events, record_frame = events + 1, record_frame + len(shot)
        lines += [f"* DAMAGE IN {file_name}: {' '.join(fault.split())}" for fault in detection.faults]
    return "\n".join(lines) + "\n"

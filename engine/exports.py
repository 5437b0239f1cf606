"""Detections as a table, a label file, CSV, and shot lists for editors."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from trainer.detection import Detection
from trainer.shots import shots_between
from transitions.errors import UsageError
from transitions.files import write_text
from transitions.labels import write_label_file
from transitions.tables import write_table

Detections = Mapping[str, Detection]
Files = Mapping[str, Path]


def format_detections(videos: Detections) -> str:
    lines = []
    for name, detection in videos.items():
        count = len(detection.segments)
        lines.append(f"{name}: {count} transition{'s' * (count != 1)} in {detection.duration:.2f} s")
        lines += [f"{'start s':>11}{'end s':>11}{'frames':>17}  {'type':<10}score"] * bool(count)
        for s in detection.segments:
            frames, score = f"{s.start_frame}-{s.end_frame}", "-" if s.score is None else f"{s.score:.2f}"
            lines.append(f"{s.start_time:11.3f}{s.end_time:11.3f}{frames:>17}  {s.transition_type or '-':<10}{score}")
    return "\n".join(lines)


def _write_labels(path: Path, videos: Detections, files: Files) -> None:
    write_label_file(path, {name: detection.labels for name, detection in videos.items()})


def _write_csv(path: Path, videos: Detections, files: Files) -> None:
    """A video with no transition has a row with only its id, to tell it from one that could not be read."""
    fields = ("start_time", "end_time", "start_frame", "end_frame", "transition_type", "score")
    rows = (
        [name, *(getattr(segment, field, None) for field in fields)]
        for name, detection in videos.items()
        for segment in (detection.segments if detection.segments else [None])
    )
    write_table(path, ("video", *fields), rows)


def _shot_frames(detection: Detection) -> Iterator[tuple[int, int]]:
    """Half-open and at the nominal rate, as editors count."""
    for start_seconds, end_seconds in shots_between(detection):
        start = round(start_seconds * detection.fps)
        yield start, max(start + 1, round(end_seconds * detection.fps))


def _write_otio(path: Path, videos: Detections, files: Files) -> None:
    import opentimelineio as otio

    timelines = []
    for name, detection in videos.items():

        def frames(start: int, stop: int, rate: float = detection.fps) -> object:
            return otio.opentime.TimeRange(
                otio.opentime.RationalTime(start, rate), otio.opentime.RationalTime(stop - start, rate)
            )

        track, position = otio.schema.Track(name="Shots"), 0
        for number, (start, stop) in enumerate(_shot_frames(detection), 1):
            if start > position:  # a gradual transition
                track.append(otio.schema.Gap(source_range=frames(0, start - position)))
            media = otio.schema.ExternalReference(
                files[name].resolve().as_uri(), frames(0, round(detection.duration * detection.fps))
            )
            track.append(otio.schema.Clip(f"Shot {number}", media, frames(start, stop)))
            position = stop
        timelines.append(otio.schema.Timeline(name, [track]))
    whole = timelines[0] if len(timelines) == 1 else otio.schema.SerializableCollection(path.stem, timelines)
    write_text(path, otio.core.serialize_json_to_string(whole))


def _timecode(frame: int, rate: int) -> str:
    seconds, frames = divmod(frame, rate)
    return f"{seconds // 3600:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d}:{frames:02d}"


def _write_edl(path: Path, videos: Detections, files: Files) -> None:
    """CMX 3600, with the clean shots of all videos end to end."""
    if len({round(detection.fps) for detection in videos.values()}) > 1:
        raise UsageError(f"{path}: an EDL has one frame rate, and these videos have several; use .otio")
    lines, events, record = [f"TITLE: {' '.join(path.stem.split())}", "FCM: NON-DROP FRAME"], 0, 0
    for name, detection in videos.items():
        rate = max(1, round(detection.fps))
        for start, stop in _shot_frames(detection):
            events += 1
            codes = " ".join(_timecode(frame, rate) for frame in (start, stop, record, record + stop - start))
            lines += [
                "",
                f"{events:03d}  AX       V     C        {codes}",
                f"* FROM CLIP NAME: {' '.join(files[name].name.splitlines())}",
            ]
            record += stop - start
    write_text(path, "\n".join(lines) + "\n")


WRITERS: dict[str, Callable[[Path, Detections, Files], None]] = {
    ".json": _write_labels,
    ".csv": _write_csv,
    ".otio": _write_otio,
    ".edl": _write_edl,
}

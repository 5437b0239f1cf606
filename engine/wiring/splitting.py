"""What a worker does to cut one video into clips."""

import shutil
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from pydantic import BaseModel

from engine.jobs.run import WithFiles
from trainer.detect.detection import Detection
from trainer.detect.shots import Survey, survey, survey_with
from trainer.detect.split import Limits, PlannedClip, clean_shots, described, is_allowed, pieces
from trainer.models.choice import ModelChoice
from transitions.errors import InputError
from transitions.io.files import digest, scratch_in, shortened
from transitions.io.folders import WORK_FOLDER
from transitions.sources.fingerprint import identify, source_tag
from transitions.sources.places import Place
from transitions.video.clips import ClipFormat, ClipOrder, ClipShape, encode_clips
from transitions.video.copying import Copier
from transitions.video.normalise import display_size
from transitions.video.reader import VideoReader


class WrittenClip(NamedTuple):
    """Both end frames are included; `end_seconds` is where the last one stops showing."""

    path: str
    first_frame: int
    last_frame: int
    start_seconds: float
    end_seconds: float
    fps: float | None = None
    width: int | None = None
    height: int | None = None
    transition_before: str = ""
    transition_after: str = ""
    score: float | None = None
    """The probability that it still holds a transition."""


class SplitVideo(BaseModel):
    """What became of one video. Its clips' paths start at their folder."""

    path: str = ""
    fingerprint: str = ""
    clips: list[WrittenClip]
    faults: list[str] = []
    columns: dict[str, Any] = {}
    """From its manifest."""
    shard: str = ""
    """The tar that holds its clips, once they are in one."""
    seconds: float = 0
    lost_to_copying_seconds: float = 0

    def path_of(self, clip: WrittenClip) -> str:
        """Where the clip is now."""
        return f"{self.shard}/{PurePosixPath(clip.path).name}" if self.shard else clip.path


class Order(NamedTuple):
    """One video to split, with what is known of it already."""

    id: str
    place: Place
    detection: Detection | None


class _Cut(NamedTuple):
    clips: list[range]
    shapes: list[ClipShape]
    suffix: str
    files: list[Path]


@dataclass(frozen=True)
class Splitter:
    """`form` is None to copy. With `for_shards`, clips get generated names in the work folder, to be packed."""

    choice: ModelChoice
    folder: Path
    limits: Limits
    form: ClipFormat | None
    cores: int
    for_shards: bool

    def __call__(self, order: Order) -> WithFiles:
        with order.place.opened() as video:
            if order.detection:
                seen = survey_with(video, order.detection, self.cores)
            else:
                seen = survey(video, self.choice.detector, self.choice.windowing(), self.cores)
            content, shots = identify(video), clean_shots(seen, self.limits)
            wanted = [piece for shot in shots for piece in pieces(shot, seen.times, self.limits)]
            cut = self._cut(video, seen, shots, wanted, source_tag(content.source))
        stem = "/".join(map(shortened, PurePosixPath(order.id).parts))
        if self.for_shards:
            stem = f"{WORK_FOLDER}/{digest(order.id)}"
        planned = zip(described(cut.clips, shots, seen, self.limits), cut.shapes)
        clips = [_written(f"{stem}-{n:04d}{cut.suffix}", *each, seen) for n, each in enumerate(planned, 1)]
        made = SplitVideo(
            path=order.place.full_name,
            fingerprint=content.fingerprint,
            clips=clips,
            faults=seen.detection.faults,
            seconds=seen.detection.duration,
            lost_to_copying_seconds=max(0, _seconds_in(wanted, seen) - _seconds_in(cut.clips, seen)),
        )
        return WithFiles(made, {clip.path: scratch for clip, scratch in zip(clips, cut.files)})

    def _cut(self, video: Path | bytes, seen: Survey, shots: list[range], wanted: list[range], tag: str) -> _Cut:
        is_one_shot = wanted == [range(seen.detection.frames)] and not seen.detection.faults
        if self.form is None or is_one_shot:
            with VideoReader(video) as reader:
                if cut := self._copied(video, reader, seen, shots, is_one_shot, tag):
                    return cut
        assert self.form
        files = self._scratches(len(wanted))
        starts = seen.times[[clip.start for clip in wanted]].tolist()
        orders = list(map(ClipOrder, wanted, starts, files))
        shapes = encode_clips(video, orders, self.form, tag, self.cores, may_seek=not seen.detection.damage)
        return _Cut(wanted, shapes, ".mp4", files)

    def _copied(
        self, video: Path | bytes, reader: VideoReader, seen: Survey, shots: list[range], is_one_shot: bool, tag: str
    ) -> _Cut | None:
        """None if the video is only to be passed through, and cannot stay as it is."""
        first = next(reader.frames())
        if self.form and self.form.changes(first, reader.fps):
            return None
        shape, copier = ClipShape(float(reader.fps), *display_size(first)), Copier(video, reader, seen.times)
        if is_one_shot and copier.suffix == ".mp4" and reader.container.format.name.startswith("mov"):
            (file,) = self._scratches(1)
            if isinstance(video, bytes):
                file.write_bytes(video)
            else:
                shutil.copyfile(video, file)
            return _Cut(shots, [shape], ".mp4", [file])
        runs = copier.runs(shots, self.limits.max_seconds)
        allowed = [run for run in runs if is_allowed(run.frames, seen.times, self.limits)]
        clips = [run.frames for run in allowed]
        if self.form and (clips != shots or copier.suffix != ".mp4" or copier.is_untimed):
            return None
        if copier.is_untimed or seen.detection.shape_changes:
            cause = "its packets lack their times" if copier.is_untimed else "its shape changes midway"
            raise InputError(reader.name, f"cannot be copied, since {cause}; split it without --copy")
        files = self._scratches(len(clips))
        copier.write(allowed, files, tag)
        return _Cut(clips, [shape] * len(clips), copier.suffix, files)

    def _scratches(self, count: int) -> list[Path]:
        return [scratch_in(self.folder) for _ in range(count)]


def _written(path: str, clip: PlannedClip, shape: ClipShape, seen: Survey) -> WrittenClip:
    frames = clip.frames
    start_seconds, end_seconds = seen.times[[frames.start, frames.stop]].tolist()
    place = (frames[0], frames[-1], start_seconds, end_seconds)
    return WrittenClip(path, *place, *shape, clip.transition_before, clip.transition_after, clip.score)


def _seconds_in(clips: list[range], seen: Survey) -> float:
    return float(sum(seen.times[clip.stop] - seen.times[clip.start] for clip in clips))

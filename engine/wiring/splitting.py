"""The job that cuts videos into clips, and the list of what a folder of clips holds."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pydantic import BaseModel

from engine.jobs.run import WithFiles
from engine.jobs.state import Entry, Output, State
from engine.wiring.inputs import fingerprints_of
from trainer.detect.shots import survey
from trainer.detect.split import Limits, plan_clips, write_clips
from trainer.models.choice import ModelChoice
from transitions.dataset.record import FIRST_RELEASE
from transitions.errors import UsageError
from transitions.io.files import printable, scratch_in, shortened
from transitions.io.tables import at_line, format_table, read_table
from transitions.sources.fingerprint import identify, source_tag
from transitions.video.encoder import Encoding

LIST_FILE = "clips.csv"
_COLUMNS = ("path", "source", "source_first_frame", "source_last_frame", "source_start", "source_end")


class WrittenClip(NamedTuple):
    """Both end frames are included; `end_seconds` is where the last one stops showing."""

    path: str
    first_frame: int
    last_frame: int
    start_seconds: float
    end_seconds: float


class SplitVideo(BaseModel):
    """What became of one video. Its clips' paths start at their folder."""

    path: str = ""
    fingerprint: str = ""
    clips: list[WrittenClip]
    faults: list[str] = []


@dataclass(frozen=True)
class Splitter:
    """What runs in each worker. It takes a video's id and path."""

    choice: ModelChoice
    folder: Path
    limits: Limits
    encoding: Encoding

    def __call__(self, video: tuple[str, Path]) -> WithFiles:
        name, path = video
        seen, content = survey(path, self.choice.detector, self.choice.windowing()), identify(path)
        planned, stem = plan_clips(seen, self.limits), "/".join(map(shortened, PurePosixPath(name).parts))
        clips = [
            WrittenClip(f"{stem}-{number:04d}.mp4", clip[0], clip[-1], *seen.times[[clip.start, clip.stop]].tolist())
            for number, clip in enumerate(planned, 1)
        ]
        files = {clip.path: scratch_in(self.folder) for clip in clips}
        write_clips(path, planned, list(files.values()), self.encoding, source_tag(content.source))
        origin = {"path": printable(str(path.resolve())), "fingerprint": content.fingerprint}
        return WithFiles(SplitVideo(**origin, clips=clips, faults=seen.detection.faults), files)


def require_own_names(state: State, files: Mapping[str, Path]) -> None:
    """Refuses any of `files`, by id, whose clips would replace those of another video in `state`."""
    for name, path in files.items():
        earlier = SplitVideo.model_validate(state.get(name).result or {"clips": []})
        is_elsewhere = earlier.path not in ("", printable(str(path.resolve())))
        if is_elsewhere and fingerprints_of([path]) != [earlier.fingerprint]:
            raise UsageError(
                f"{state.folder} has clips named '{name}' from {earlier.path}; choose another --out for {path}"
            )


def format_clip_list(state: State) -> str:
    """All clips that this run and earlier ones have left in `state`'s folder."""

    def rows() -> Iterator[tuple[object, ...]]:
        for name, entry in (each for each in state if each[1].identity):
            video = SplitVideo.model_validate(entry.result)
            for clip, output in zip(video.clips, entry.outputs):
                path = state.folder / clip.path
                if path.is_file() and path.stat().st_size == output.size_bytes:
                    yield clip.path, name, *clip[1:], "; ".join(video.faults)

    return format_table((*_COLUMNS, "source_damage"), rows())


def adopt_listed_clips(state: State) -> None:
    """Enters the clips of a version 1 folder into `state`, to stay listed until their video is split again."""
    path, clips = state.folder / LIST_FILE, defaultdict(list)
    columns = {name: name.replace("_", "") for name in _COLUMNS}
    for line, row in read_table(path, columns, _COLUMNS) if path.exists() else ():
        with at_line(path, line):
            file, source, first, last, start, end = (row[name] for name in _COLUMNS)
            if (state.folder / file).is_file() and (state.folder / file).resolve().is_relative_to(
                state.folder.resolve()
            ):
                clips[source].append(WrittenClip(file, int(first), int(last), float(start), float(end)))
    for source, own in clips.items():
        outputs = [Output.of(clip.path, state.folder / clip.path) for clip in own]
        state.put(source, Entry(FIRST_RELEASE, SplitVideo(clips=own).model_dump(), outputs))

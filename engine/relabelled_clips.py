"""Packs examined videos into shards of clips, encoding only what no earlier run has."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from engine.batch import map_files
from engine.progress import progress_bar
from relabel.clips import Footage, encode_clips, record_of
from relabel.examination import Examination
from relabel.public import PublicVideo
from transitions.dataset.index import Row
from transitions.dataset.reader import Dataset
from transitions.dataset.record import Record, Sample
from transitions.dataset.shard import OpenShard, read_samples
from transitions.dataset.writer import DatasetWriter, shard_name
from transitions.errors import EngineError, InputError
from transitions.files import digest
from transitions.picture import Size
from transitions.video.encoder import Encoding

_SHARD_SECONDS = 2500
_ENCODING_PATIENCE = 4


class Examined(NamedTuple):
    video: PublicVideo
    examination: Examination
    fingerprint: str
    clips: list[range]


class _Task(NamedTuple):
    examined: Examined
    shard: str
    clips: dict[str, range]
    """By key."""
    earlier: list[Row]
    """The video's rows in the shard as it stands."""

    @property
    def path(self) -> Path:
        assert self.examined.video.path
        return self.examined.video.path

    @property
    def has_same_clips(self) -> bool:
        planned = [(key, len(clip)) for key, clip in self.clips.items()]
        return [(row["key"], row["frames"]) for row in self.earlier] == planned


@dataclass(frozen=True)
class _Packer:
    dataset: Dataset
    scratch: Path
    source: str
    max_side: int
    encoding: Encoding

    def task(self, examined: Examined, shard: str, rows_by_prefix: Mapping[str, list[Row]]) -> _Task:
        prefix = f"{examined.video.split}-{digest([self.source, examined.video.name])}"
        clips = {f"{prefix}-{clip.start:07d}": clip for clip in examined.clips}
        return _Task(examined, shard, clips, rows_by_prefix.get(prefix, []))

    def _record(self, examined: Examined, clip: range, footage: Footage) -> Record:
        return record_of(examined.video, examined.examination, clip, footage, self.source, examined.fingerprint)

    def is_current(self, task: _Task) -> bool:
        if not task.has_same_clips:
            return False
        try:
            stored = [self.dataset.record(row) for row in task.earlier]
        except InputError:
            return False
        return all(
            self._record(task.examined, clip, _footage(old, b"")) == old.model_copy(update={"mp4_sha256": ""})
            for clip, old in zip(task.clips.values(), stored)
        )

    def __call__(self, task: _Task) -> Path:
        """Leaves the video's samples in a tar of its own, where a later run also finds them."""
        examined, clips = task.examined, task.clips
        name = digest([examined.video.split, examined.video.name, examined.examination.model_dump_json()])
        tar = OpenShard(self.scratch / f"video-{name}.tar", task.shard)
        if len(tar.rows) == len(clips):
            return tar.path

        def fill(footages: Iterator[Footage]) -> Path:
            tar.keep(0)
            for (key, clip), footage in zip(clips.items(), footages):
                tar.add(Sample.of(key, footage.mp4, self._record(examined, clip, footage)))
            return tar.path

        if task.has_same_clips:
            with suppress(InputError):  # a damaged shard
                return fill(self._stored(task))
        return fill(encode_clips(task.path, list(clips.values()), self.max_side, self.encoding))

    def _stored(self, task: _Task) -> Iterator[Footage]:
        return (_footage(sample.record, sample.mp4) for sample in map(self.dataset.sample, task.earlier))


def _footage(record: Record, mp4: bytes) -> Footage:
    return Footage(mp4, Size(record.width, record.height), record.shots[0].start_time, record.shots[0].end_time)


def _shards(examined: Sequence[Examined]) -> dict[str, list[Examined]]:
    shards: dict[str, list[Examined]] = defaultdict(list)
    seconds: dict[str, float] = defaultdict(float)
    for each in examined:
        shards[shard_name(each.video.split, int(seconds[each.video.split] // _SHARD_SECONDS))].append(each)
        seconds[each.video.split] += min(each.examination.duration, _SHARD_SECONDS)
    return shards


def write_clips(
    writer: DatasetWriter,
    examined: Sequence[Examined],
    source: str,
    max_side: int,
    encoding: Encoding,
    workers: int | None,
    skipped: list[InputError],
) -> Counter[int]:
    """Returns the number of clips in each tier, and adds videos that could not be encoded to `skipped`."""
    packer = _Packer(Dataset(writer.folder), writer.scratch, source, max_side, encoding)
    shards, tasks = _shards(examined), []
    for name, members in shards.items():
        rows = defaultdict(list)
        for row in writer.rows(name):
            rows[row["key"].rpartition("-")[0]].append(row)
        own = [packer.task(each, name, rows) for each in members]
        if not all(map(packer.is_current, own)):
            tasks += own
    made: list[tuple[_Task, Path]] = []
    with progress_bar(len(tasks), "videos", 0, "Cutting clips") as bar:
        for result, task in zip(map_files(packer, tasks, lambda task: task.path, workers, _ENCODING_PATIENCE), tasks):
            if isinstance(result, InputError):
                skipped.append(result)
            else:
                made.append((task, result))
            if task.examined is shards[task.shard][-1]:
                _join(writer, task.shard, made)
                made.clear()
            bar.update()
    return Counter(row["tier"] for name in shards for row in writer.rows(name))


def _join(writer: DatasetWriter, name: str, made: Sequence[tuple[_Task, Path]]) -> None:
    shard = writer.open(name, resume=False)
    for sample, *_ in (found for _, tar in made for found in read_samples(tar)):
        shard.add(sample)
    if len(shard.rows) != sum(len(task.clips) for task, _ in made):
        raise EngineError(f"clips that the workers wrote to {writer.scratch} are missing; the same command resumes")
    writer.finish(name)
    for _, tar in made:
        tar.unlink()

"""Packs examined videos into shards of clips, encoding only what no earlier run has."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from relabel.clips import EncodedClip, Examined, encode_clips, record_of
from relabel.public import PublicVideo
from transitions.dataset.index import Row
from transitions.dataset.reader import Dataset
from transitions.dataset.record import Record, Sample
from transitions.dataset.shard import OpenShard, read_samples
from transitions.dataset.writer import DatasetWriter, shard_name
from transitions.errors import EngineError, InputError
from transitions.io.files import digest
from transitions.picture import Size
from transitions.sources.fingerprint import source_tag
from transitions.version import code_version
from transitions.video.encoder import Encoding

_SHARD_SECONDS = 2500


def key_prefix(source: str, video: PublicVideo) -> str:
    """What the keys of a `video`'s clips start with, in the dataset called `source`."""
    return f"{video.split}-{digest([source, video.name])}"


def rows_by_prefix(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """Index `rows`, by the `key_prefix` of their video."""
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["key"].rpartition("-")[0]].append(row)
    return grouped


class Packing(NamedTuple):
    """One video's part in a shard."""

    examined: Examined
    shard: str
    clips: dict[str, range]
    """By key."""
    stored: list[Row]
    """Its rows in the shard as that stands, if those hold the very pixels that it needs."""


@dataclass(frozen=True)
class Packer:
    """Makes the samples of the dataset called `source`, which are at most `max_side` pixels large."""

    dataset: Dataset
    source: str
    max_side: int
    encoding: Encoding

    def outdated(self, writer: DatasetWriter, examined: Sequence[Examined]) -> dict[str, list[Packing]]:
        """What belongs in each shard that is not as it should be. One that should not exist has nothing."""
        outdated = {}
        shards = _shards(examined)
        for name in sorted({*shards, *writer.finished}):
            rows = writer.rows(name)
            earlier = rows_by_prefix(rows)
            packings = [self._packing(each, name, earlier) for each in shards.get(name, [])]
            if len(rows) != sum(len(each.stored) for each in packings) or not all(map(self._is_current, packings)):
                outdated[name] = packings
        return outdated

    def _packing(self, examined: Examined, shard: str, earlier: dict[str, list[Row]]) -> Packing:
        prefix = key_prefix(self.source, examined.video)
        clips, rows = {f"{prefix}-{clip.start:07d}": clip for clip in examined.clips}, earlier[prefix]
        has_same_clips = [(row["key"], row["frames"]) for row in rows] == [(k, len(c)) for k, c in clips.items()]
        has_same_pixels = all(
            row["made_by"] == code_version() and examined.content.fingerprint in row["fingerprints"] for row in rows
        )
        return Packing(examined, shard, clips, rows if has_same_clips and has_same_pixels else [])

    def _is_current(self, packing: Packing) -> bool:
        with suppress(InputError):
            stored = [self.dataset.record(row).model_copy(update={"mp4_sha256": ""}) for row in packing.stored]
            clips = zip(packing.clips.values(), stored)
            wanted = [record_of(packing.examined, clip, _encoded(old, b""), self.source) for clip, old in clips]
            return bool(stored) and stored == wanted
        return False

    def write(self, packing: Packing, tar_path: Path) -> None:
        """Writes one video's samples as a tar of their own."""
        examined, tar = packing.examined, OpenShard(tar_path, packing.shard)

        def fill(encoded_clips: Iterator[EncodedClip]) -> None:
            tar.keep(0)
            for (key, clip), encoded in zip(packing.clips.items(), encoded_clips):
                tar.add(Sample.of(key, encoded.mp4, record_of(examined, clip, encoded, self.source)))

        with suppress(InputError):  # a damaged shard
            fill(_encoded(sample.record, sample.mp4) for sample in map(self.dataset.sample, packing.stored))
        if len(tar.rows) < len(packing.clips):
            assert examined.video.path
            comment = source_tag(examined.content.source)
            fill(encode_clips(examined.video.path, examined.clips, self.max_side, self.encoding, comment))


def _encoded(record: Record, mp4: bytes) -> EncodedClip:
    size, fps, use = Size(record.width, record.height), Fraction(record.fps).limit_denominator(), record.shots[0]
    return EncodedClip(mp4, size, fps, use.start_time, use.end_time)


def _shards(examined: Sequence[Examined]) -> dict[str, list[Examined]]:
    shards: dict[str, list[Examined]] = defaultdict(list)
    seconds: dict[str, float] = defaultdict(float)
    for each in examined:
        split = each.video.split
        shards[shard_name(split, int(seconds[split] // _SHARD_SECONDS))].append(each)
        seconds[split] += min(each.examination.duration, _SHARD_SECONDS)
    return shards


def join(writer: DatasetWriter, name: str, tars: Sequence[tuple[Packing, Path]]) -> None:
    """Makes the shard `name` of the videos' own `tars`, which then go."""
    shard = writer.open(name, resume=False)
    for _, tar in tars:
        for sample, *_ in read_samples(tar):
            shard.add(sample)
    if len(shard.rows) != sum(len(packing.clips) for packing, _ in tars):
        raise EngineError(f"clips that the workers wrote to {writer.scratch} are missing; the same command resumes")
    writer.finish(name)
    for _, tar in tars:
        tar.unlink()

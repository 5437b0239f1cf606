"""`engine inspect --verify`: checks every shard against the index."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, zip_longest
from pathlib import Path

from engine.jobs import Workers, worker_count
from engine.lanes import Crash
from engine.progress import progress_bar
from transitions.dataset.index import Row, row_of
from transitions.dataset.reader import WORK_FOLDER, Dataset, iterate
from transitions.dataset.shard import read_samples
from transitions.errors import InputError
from transitions.storage import locate


@dataclass(frozen=True)
class Verification:
    samples: int
    damage: list[str]


@dataclass(frozen=True)
class _Check:
    dataset: Dataset

    def __call__(self, rows: list[Row]) -> list[str]:
        return list(self._faults(rows))

    def _faults(self, rows: list[Row]) -> Iterator[str]:
        shard, in_shards = self.dataset.file_of(rows[0], "mp4"), self.dataset.manifest.layout == "shards"
        if in_shards and not shard.is_file():
            yield f"{shard}: missing, with its {len(rows)} samples"
            return
        if in_shards and (size_bytes := shard.stat().st_size) != rows[0]["shard_bytes"]:
            yield f"{shard}: {size_bytes:,} bytes, where the index says {rows[0]['shard_bytes']:,}"
            return
        # A tar is walked as other readers walk it, by its headers; only after a fault are the offsets needed.
        walked = (found[0] for found in read_samples(shard)) if in_shards else iter(())
        for row, sample in zip_longest(rows, walked):
            if row is None:
                yield f"{shard}: holds {sample.key}, which the index does not list"
                continue
            try:
                stored = sample or self.dataset.sample(row)
            except InputError as error:
                yield str(error)
                in_shards = False
                continue
            if in_shards and sample is None:
                yield f"{shard}: the tar is damaged at {row['key']}"
                in_shards = False
            expected = row_of(stored, row["shard"], row["json_offset"], row["mp4_offset"])
            if any(row[column] != expected[column] for column in ("key", "json_sha256", "split", "tier", "frames")):
                yield f"{shard}: {row['key']} is not as the index describes it"


def verify(dataset: str | Path, *, workers: int | None = None) -> Verification:
    """Reads every sample, and names each one that is missing, damaged or not in the index."""
    folder = locate(dataset)
    index, damage = Dataset(folder).index, []
    shards = (list(rows) for _, rows in groupby(iterate(index), lambda row: row["shard"]))
    with Workers(_Check(Dataset(folder)), worker_count(workers)) as pool, progress_bar(len(index), "samples") as bar:
        for rows, faults in pool.map(shards):
            damage += [f"{folder / rows[0]['shard']}: {faults.reason}"] if isinstance(faults, Crash) else faults
            bar.update(len(rows))
    listed = {folder / name for name in index["shard"].unique().to_pylist()}
    damage += [
        f"{path}: not in the index"
        for path in sorted(folder.glob("*/*.tar"))
        if path not in listed and path.parent.name[0] != "."
    ]
    if (folder / WORK_FOLDER).exists():
        damage.append(f"{folder}: its job has not finished; run the same command again")
    return Verification(len(index), damage)

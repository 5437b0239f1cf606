"""Checks a dataset's files against its index."""

from collections.abc import Iterator
from itertools import zip_longest

from transitions.dataset.index import Row, row_of
from transitions.dataset.ledger import is_unfinished
from transitions.dataset.reader import Dataset
from transitions.dataset.shard import read_samples
from transitions.errors import InputError


def shard_faults(dataset: Dataset, rows: list[Row]) -> list[str]:
    """Reads every sample of one shard, given its `rows` of the index, and names each that is missing or damaged."""
    return list(_faults(dataset, rows))


def _faults(dataset: Dataset, rows: list[Row]) -> Iterator[str]:
    shard, in_shards = dataset.file_of(rows[0], "mp4"), dataset.manifest.layout == "shards"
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
            stored = sample or dataset.sample(row)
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


def folder_faults(dataset: Dataset) -> list[str]:
    """Shards that the index does not list, and a job that has not finished."""
    folder = dataset.folder
    listed = {folder / name for name in dataset.index["shard"].unique().to_pylist()}
    strays = (path for path in sorted(folder.glob("*/*.tar")) if path not in listed and path.parent.name[0] != ".")
    faults = [f"{path}: not in the index" for path in strays]
    if is_unfinished(folder):
        faults.append(f"{folder}: its job has not finished; run the same command again")
    return faults

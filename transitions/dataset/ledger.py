"""Which of a dataset's shards are finished. Their rows stay on disk, so memory does not grow with the job."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from transitions.dataset.index import INDEX_FILE, SCHEMA
from transitions.dataset.reader import Layout, read_index
from transitions.errors import InputError
from transitions.io.files import replacing
from transitions.io.folders import WORK_FOLDER
from transitions.io.storage import remove, sizes_in

_WORK_FILE = re.compile(
    r"\w+-\d{6}\.(tar|parquet)|video-[0-9a-f]{16}\.tar|part-\d+-of-\d+(\.csv)?|skipped-(all|part-[-\w]+)\.csv|frame-cache"
    r"|\.[0-9a-f]{16}\.partial"
)


def work_files(folder: Path) -> list[Path]:
    """What we have put in a dataset's work folder. A user may keep other things there."""
    return sorted(path for path in (folder / WORK_FOLDER).glob("*") if _WORK_FILE.fullmatch(path.name))


def remove_work_files(folder: Path) -> None:
    """Removes them from a dataset's folder, and the work folder too unless that holds anything else."""
    for path in work_files(folder):
        remove(path)
    if not any((folder / WORK_FOLDER).glob("*")):
        remove(folder / WORK_FOLDER)


def is_unfinished(folder: Path) -> bool:
    """Whether a job on the dataset in `folder` has begun and not ended."""
    work = folder / WORK_FOLDER
    return work.exists() and bool(work_files(folder) or not any(work.glob("*")))


class _Entry(NamedTuple):
    file: Path
    first_row: int
    samples: int


class Ledger:
    """A shard's rows are in a file of their own until the job ends, and then in the index."""

    def __init__(self, folder: Path, layout: Layout) -> None:
        self._folder = folder
        self._entries: dict[str, _Entry] = {}
        loose = sizes_in(folder) if layout == "files" else None
        # The index comes last: a run that ends writes it before it removes the other files.
        pending = [path for path in work_files(folder) if path.suffix == ".parquet"]
        for path in (*pending, folder / INDEX_FILE):
            with suppress(InputError):  # shards without rows are read again when they are opened
                table = read_index(path, ["shard", "shard_bytes", "key", "mp4_bytes"])
                found = np.unique(table["shard"].to_numpy(), return_index=True, return_counts=True)
                for name, start, count in zip(*(column.tolist() for column in found)):
                    if name not in self._entries and self._is_in_place(table.slice(start, count), loose):
                        self._entries[name] = _Entry(path, start, count)

    def _is_in_place(self, rows: pa.Table, loose: dict[str, int] | None) -> bool:
        """`loose` has the size of each file, for a dataset of loose files."""
        if loose is not None:
            samples = zip(rows["key"].to_pylist(), rows["mp4_bytes"].to_pylist())
            return all(loose.get(f"{key}.mp4") == size and loose.get(f"{key}.json") for key, size in samples)
        path = self._folder / rows["shard"][0].as_py()
        return bool(path.exists() and path.stat().st_size == rows["shard_bytes"][0].as_py())

    @property
    def samples(self) -> dict[str, int]:
        """The number in each finished shard."""
        return {name: entry.samples for name, entry in self._entries.items()}

    @cached_property
    def _index(self) -> pa.Table:
        return read_index(self._folder / INDEX_FILE)

    def rows(self, name: str) -> pa.Table:
        """Empty for a shard that is not finished."""
        if not (entry := self._entries.get(name)):
            return SCHEMA.empty_table()
        table = self._index if entry.file.name == INDEX_FILE else read_index(entry.file)
        return table.slice(entry.first_row, entry.samples).cast(SCHEMA)

    def keys(self) -> set[str]:
        return {key for rows in self for key in rows["key"].to_pylist()}

    def __iter__(self) -> Iterator[pa.Table]:
        return map(self.rows, sorted(self._entries))

    def add(self, name: str, rows: pa.Table) -> None:
        path = self._folder / WORK_FOLDER / f"{Path(name).stem}.parquet"
        with replacing(path) as scratch:
            pq.write_table(rows, scratch)
        self._entries[name] = _Entry(path, 0, len(rows))
        if not len(rows):
            del self._entries[name]

"""The one dataset writer. The index names only finished shards, and the same job can always go on where it stopped."""

import shutil
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from transitions.dataset.card import card
from transitions.dataset.index import INDEX_FILE, SCHEMA, Row
from transitions.dataset.reader import (
    MANIFEST_FILE,
    Dataset,
    Manifest,
    iterate,
    labels_of,
    read_index,
)
from transitions.dataset.shard import OpenShard, read_samples
from transitions.errors import InputError
from transitions.files import replacing, write_text
from transitions.folders import claimed
from transitions.labels import write_label_file
from transitions.tables import read_table, write_table

SKIPPED_FILE = "skipped.csv"


def shard_name(split: str, number: int) -> str:
    return f"{split}/{split}-{number:06d}.tar"


class DatasetWriter:
    """A context manager that holds the folder's lock and publishes the index when it ends, however it ends."""

    def __init__(self, folder: Path, manifest: Manifest, *, lasting: bool = False) -> None:
        """A `lasting` job keeps other files in the folder, so its settings stay even if it fails before any sample."""
        self._lasting = lasting
        self.folder, self._manifest = folder, Manifest.model_validate_json(manifest.model_dump_json())
        self.scratch = folder / ".work"
        """Kept until the job is complete."""
        self.skipped: dict[str, str] = {}
        self._finished: dict[str, pa.Table] = {}
        self._open: dict[str, OpenShard] = {}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(claimed(self.folder, MANIFEST_FILE, self._manifest.model_dump()))
            self.scratch.mkdir(exist_ok=True)
            self._load()
            self._claim = stack.pop_all()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._claim:
            if error_type is None:
                self._publish()
                shutil.rmtree(self.scratch)
            elif self._lasting or self._finished or any(self.scratch.iterdir()):
                with suppress(OSError):  # the disk may be full; the next run publishes instead
                    self._publish()
                    self.scratch.rmdir()  # if the run was refused before it began, nothing is unfinished
            else:  # nothing was made, so leave the folder free for other settings
                self.scratch.rmdir()
                for name in (MANIFEST_FILE, SKIPPED_FILE):
                    (self.folder / name).unlink(missing_ok=True)

    def _load(self) -> None:
        for path in (self.folder / INDEX_FILE, *sorted(self.scratch.glob("*.parquet"))):
            with suppress(InputError):  # shards without rows are read again when they are opened
                table = read_index(path)
                names, starts, counts = np.unique(table["shard"].to_numpy(), return_index=True, return_counts=True)
                self._finished |= {name: table.slice(start, count) for name, start, count in zip(names, starts, counts)}
        self._finished = {name: rows for name, rows in self._finished.items() if self._is_in_place(name, rows)}
        if (self.folder / SKIPPED_FILE).exists():
            table = read_table(self.folder / SKIPPED_FILE, {"file": ["file"], "reason": ["reason"]}, ["file"])
            self.skipped = {row["file"]: row.get("reason", "") for _, row in table}

    def _is_in_place(self, name: str, rows: pa.Table) -> bool:
        if self._manifest.layout == "files":
            return all(
                (self.folder / f"{key}.{m}").exists() for key in rows["key"].to_pylist() for m in ("mp4", "json")
            )
        path = self.folder / name
        return path.exists() and path.stat().st_size == rows["shard_bytes"][0].as_py()

    @property
    def finished(self) -> dict[str, int]:
        """The number of samples in each finished shard."""
        return {name: len(rows) for name, rows in self._finished.items()}

    def rows(self, name: str) -> list[Row]:
        """Of a finished shard; none for any other."""
        return list(iterate(self._finished[name])) if name in self._finished else []

    def open(self, name: str, *, resume: bool = True) -> OpenShard:
        """A shard to add to. With `resume` it starts with whatever earlier runs made for it."""
        if name not in self._open:
            path = self.scratch / Path(name).name
            if not resume:
                path.unlink(missing_ok=True)
            shard = self._open[name] = OpenShard(path, name)
            if resume and not shard.rows:
                self._copy_published(shard)
        return self._open[name]

    def _copy_published(self, shard: OpenShard) -> None:
        if self._manifest.layout == "shards":
            for sample, *_ in read_samples(self.folder / shard.name):
                shard.add(sample)
        elif shard.name in self._finished:
            dataset = Dataset(self.folder)
            with suppress(InputError):
                for row in iterate(self._finished[shard.name]):
                    shard.add(dataset.sample(row))

    def finish(self, name: str) -> None:
        shard = self._open.pop(name)
        rows = pa.Table.from_pylist(shard.close(), SCHEMA)
        if not len(rows):
            shard.path.unlink()
            return
        with replacing(shard.path.with_suffix(".parquet")) as scratch:
            pq.write_table(rows, scratch)
        if self._manifest.layout == "shards":
            (self.folder / name).parent.mkdir(exist_ok=True)
            shard.path.replace(self.folder / name)
        else:
            for sample, *_ in read_samples(shard.path):
                for member, data in (("mp4", sample.mp4), ("json", sample.json)):
                    with replacing(self.folder / f"{sample.key}.{member}") as scratch:
                        scratch.write_bytes(data)
            shard.path.unlink()
            for key in {row["key"] for row in self.rows(name)} - set(rows["key"].to_pylist()):
                for member in ("mp4", "json"):
                    (self.folder / f"{Path(key).name}.{member}").unlink()
        self._finished[name] = rows

    def skip(self, errors: Iterable[InputError]) -> list[InputError]:
        """Lists files that could not be used, and returns those that were not listed before."""
        new = list({error.file: error for error in errors if error.file not in self.skipped}.values())
        if new:
            self.skipped |= {error.file: error.reason for error in new}
            write_table(self.folder / SKIPPED_FILE, ("file", "reason"), sorted(self.skipped.items()))
        return new

    def _publish(self) -> None:
        tables = [self._finished[name].cast(SCHEMA) for name in sorted(self._finished)]
        index = pa.concat_tables(tables or [SCHEMA.empty_table()]).combine_chunks()
        with replacing(self.folder / INDEX_FILE) as scratch:
            pq.write_table(index, scratch, compression="zstd")
        write_text(self.folder / "README.md", card(self._manifest, index))
        if self._manifest.layout == "files":
            write_label_file(self.folder / "labels.json", {row["key"]: labels_of(row) for row in iterate(index)})

"""Reads a dataset folder through its index."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ValidationError

from transitions.dataset.index import INDEX_FILE, PLACE_COLUMNS, SCHEMA, Row
from transitions.dataset.record import FIRST_RELEASE, FORMAT_VERSION, Record, Sample, sha256
from transitions.errors import InputError
from transitions.io.config import describe
from transitions.io.files import read_json
from transitions.io.folders import DATASET_FILE, WORK_FOLDER
from transitions.io.storage import read_range
from transitions.labels import VideoLabels

Layout = Literal["shards", "files"]


class Manifest(BaseModel):
    """What made a dataset. A job may add to a folder only if its own manifest is the same."""

    format_version: int = FORMAT_VERSION
    command: str
    layout: Layout
    settings: dict[str, Any]


def is_dataset(folder: Path) -> bool:
    return (folder / DATASET_FILE).is_file()


def read_manifest(folder: Path) -> Manifest:
    path = folder / DATASET_FILE
    if not is_dataset(folder):
        raise InputError(folder, f"not a dataset: it has no {DATASET_FILE}")
    values = read_json(path)
    if (
        isinstance(values, dict)
        and isinstance(version := values.get("format_version"), int)
        and version > FORMAT_VERSION
    ):
        raise InputError(path, f"format version {version} needs a newer release; this one reads up to {FORMAT_VERSION}")
    try:
        return Manifest.model_validate(values)
    except ValidationError as error:
        raise InputError(path, describe(error)) from None


def read_index(path: Path, columns: list[str] = SCHEMA.names) -> pa.Table:
    try:
        # An Arrow thread that still holds a Python object as the program ends can abort it, so none is started.
        with pq.ParquetFile(pa.BufferReader(path.read_bytes()), pre_buffer=False) as file:
            table = file.read(columns, use_threads=False)
        if "made_by" in columns and "made_by" not in table.column_names:  # version 1
            table = table.append_column("made_by", pa.repeat(FIRST_RELEASE, len(table)))
        return table.select(columns)
    except (OSError, pa.ArrowException, KeyError) as error:
        raise InputError(path, f"the index cannot be read ({error}); the command that made it rebuilds it") from None


def labels_of(row: Row) -> VideoLabels:
    return VideoLabels(duration=row["duration"], segments=row["segments"], ignore=row["ignore"])


def iterate(table: pa.Table) -> Iterator[Row]:
    for batch in table.to_batches(max_chunksize=1000):
        yield from batch.to_pylist()


class Dataset:
    """The dataset in a folder. Its manifest is read from there unless it is given."""

    def __init__(self, folder: Path, manifest: Manifest | None = None) -> None:
        self.folder = folder
        self.manifest = manifest or read_manifest(folder)

    @cached_property
    def index(self) -> pa.Table:
        if not (self.folder / INDEX_FILE).exists() and (self.folder / WORK_FOLDER).exists():
            raise InputError(self.folder, "its job has not finished; wait for it, or run the same command again")
        return read_index(self.folder / INDEX_FILE)

    def row(self, number: int) -> Row:
        return dict(self.index.slice(number, 1).to_pylist()[0])

    @cached_property
    def _places(self) -> pa.Table:
        return self.index.select(PLACE_COLUMNS)

    def sample_at(self, number: int) -> Sample:
        return self.sample(self._places.slice(number, 1).to_pylist()[0])

    def file_of(self, row: Row, member: str) -> Path:
        name = Path(row["shard"] if self.manifest.layout == "shards" else f"{row['key']}.{member}")
        if name.is_absolute() or ".." in name.parts:
            raise InputError(self.folder / INDEX_FILE, f"names a file outside the dataset: {name}")
        return self.folder / name.as_posix()

    def sample(self, row: Row) -> Sample:
        """The sample, checked against the index."""
        sample = Sample(row["key"], self._member(row, "mp4"), self._json(row))
        if not sample.is_whole():
            raise InputError(self.file_of(row, "mp4"), f"{row['key']}.mp4 is damaged")
        return sample

    def record(self, row: Row) -> Record:
        return Record.model_validate_json(self._json(row))

    def _json(self, row: Row) -> bytes:
        if sha256(text := self._member(row, "json")) != row["json_sha256"]:
            raise InputError(self.file_of(row, "json"), f"{row['key']}.json is damaged")
        return text

    def _member(self, row: Row, member: str) -> bytes:
        path = self.file_of(row, member)
        try:
            if self.manifest.layout == "files":
                return path.read_bytes()
            return read_range(path, row[f"{member}_offset"], row[f"{member}_bytes"])
        except OSError as error:
            raise InputError(path, error.strerror or "no such file") from None

"""The one dataset writer. The index names only finished shards, and the same job can always go on where it stopped."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from transitions.dataset.card import Card
from transitions.dataset.index import INDEX_FILE, SCHEMA, Row
from transitions.dataset.ledger import Ledger
from transitions.dataset.part import Part
from transitions.dataset.reader import MANIFEST_FILE, WORK_FOLDER, Dataset, Manifest, iterate, labels_of
from transitions.dataset.shard import OpenShard, read_samples
from transitions.errors import EngineError, InputError
from transitions.files import digest, replacing, write_text
from transitions.folders import LOCK_FILE, claimed
from transitions.labels import VideoLabels, write_label_file
from transitions.storage import is_remote, move_into_place, remove_folder
from transitions.tables import read_table, write_table

SKIPPED_FILE = "skipped.csv"


def shard_name(split: str, number: int) -> str:
    return f"{split}/{split}-{number:06d}.tar"


class DatasetWriter:
    """A context manager that holds the folder's lock and publishes the index when it ends, however it ends.

    Parts need no lock in common: each has its own scratch folder, a shard is the same whoever makes it, and a part
    publishes only if it finds every shard of `expected` finished.
    """

    def __init__(self, folder: Path, manifest: Manifest, part: Part | None = None) -> None:
        self.folder, self._manifest = folder, Manifest.model_validate_json(manifest.model_dump_json())
        self._part = part
        self.home = Path(f".engine-{digest([folder, self._manifest.model_dump()])}") if is_remote(folder) else folder
        """On disk, for what an object store cannot hold. Below the current folder, which Ray's nodes share."""
        self.scratch = self.home / WORK_FOLDER / (part.name if part else "")
        """Kept until the job is complete."""
        self.expected: Mapping[str, int] = {}
        self.skipped: dict[str, str] = {}
        self._skipped_file = folder / WORK_FOLDER / f"{part.name}.csv" if part else folder / SKIPPED_FILE
        self._open: dict[str, OpenShard] = {}

    def __enter__(self) -> Self:
        lock_file = self.home / (f"{LOCK_FILE}-{self._part.name}" if self._part else LOCK_FILE)
        is_usual = lock_file == self.folder / LOCK_FILE
        with ExitStack() as stack:
            if self.home != self.folder:
                stack.callback(self._leave_home)
            self._confirm_claim = stack.enter_context(
                claimed(
                    self.folder, MANIFEST_FILE, self._manifest.model_dump(), "--out", None if is_usual else lock_file
                )
            )
            self.scratch.mkdir(parents=True, exist_ok=True)
            self._load()
            stack.push(self._end)
            self._endings = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._endings.__exit__(*error)

    def _end(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None:
            self._complete()
        else:
            with suppress(OSError, EngineError):  # the disk may be full; the next run publishes instead
                self._break_off()

    def _complete(self) -> None:
        if self._part:
            remove_folder(self.scratch)
            self._load()
            if self.finished != self.expected:
                return
        try:
            self._publish()
        except InputError:  # another part did so first, and took the rows' files away
            self._load()
            self._publish()
        remove_folder(self.folder / WORK_FOLDER)
        remove_folder(self.home / WORK_FOLDER)

    def _break_off(self) -> None:
        if not self.finished and not any(self.scratch.iterdir()):
            self._skipped_file.unlink(missing_ok=True)
        elif not self._part:
            self._load()  # the failure may have come between a shard's rows and the shard
            self._publish()
        self.scratch.rmdir()  # if the run was refused before it began, nothing is unfinished
        (self.home / WORK_FOLDER).rmdir()

    def _leave_home(self) -> None:
        if not any(self.home.glob(f"{WORK_FOLDER}/*")) and all(
            entry.name.startswith((LOCK_FILE, WORK_FOLDER)) for entry in self.home.glob("*")
        ):
            remove_folder(self.home)

    def _load(self) -> None:
        self._ledger = Ledger(self.folder, self._manifest.layout)
        for path in (*sorted((self.folder / WORK_FOLDER).glob("*.csv")), self.folder / SKIPPED_FILE):
            with suppress(InputError):
                table = read_table(path, {"file": ["file"], "reason": ["reason"]}, ["file"])
                self.skipped |= {row["file"]: row.get("reason", "") for _, row in table if "file" in row}

    @property
    def finished(self) -> dict[str, int]:
        """The number of samples in each finished shard."""
        return self._ledger.samples

    def rows(self, name: str) -> list[Row]:
        """Of a finished shard; none for any other."""
        return list(iterate(self._ledger.rows(name)))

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
        elif shard.name in self.finished:
            with suppress(InputError):
                dataset = Dataset(self.folder)
                for row in self.rows(shard.name):
                    shard.add(dataset.sample(row))

    def finish(self, name: str) -> None:
        shard = self._open.pop(name)
        rows = pa.Table.from_pylist(shard.close(), SCHEMA)
        if not len(rows):
            shard.path.unlink()
            return
        self._confirm_claim()
        if self._manifest.layout == "shards":
            self._ledger.add(name, rows)
            move_into_place(shard.path, self.folder / name)
            return
        for sample, *_ in read_samples(shard.path):
            for member, data in (("mp4", sample.mp4), ("json", sample.json)):
                with replacing(self.folder / f"{sample.key}.{member}") as scratch:
                    scratch.write_bytes(data)
        stale = {row["key"] for row in self.rows(name)} - set(rows["key"].to_pylist())
        self._ledger.add(name, rows)
        shard.path.unlink()
        for key in stale:
            for member in ("mp4", "json"):
                (self.folder / f"{Path(key).name}.{member}").unlink()

    def skip(self, errors: Iterable[InputError]) -> list[InputError]:
        """Lists files that could not be used, and returns those that were not listed before."""
        new = list({error.file: error for error in errors if error.file not in self.skipped}.values())
        if new:
            self.skipped |= {error.file: error.reason for error in new}
            self._write_skipped(self._skipped_file)
        return new

    def _write_skipped(self, path: Path) -> None:
        write_table(path, ("file", "reason"), sorted(self.skipped.items()))

    def _publish(self) -> None:
        card, labels = Card(self._manifest), dict[str, VideoLabels]()
        with (
            replacing(self.folder / INDEX_FILE) as scratch,
            pq.ParquetWriter(scratch, SCHEMA, compression="zstd") as index,
        ):
            for rows in self._ledger:
                index.write_table(rows.combine_chunks())
                card.count(rows)
                if self._manifest.layout == "files":
                    labels |= {row["key"]: labels_of(row) for row in iterate(rows)}
        write_text(self.folder / "README.md", card.text())
        if self._manifest.layout == "files":
            write_label_file(self.folder / "labels.json", labels)
        if self.skipped:
            self._write_skipped(self.folder / SKIPPED_FILE)

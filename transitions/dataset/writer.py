"""The one dataset writer. The index names only finished shards, and the same job can always go on where it stopped.

A shard grows as a tar in `scratch`. When it is full, its rows go to a Parquet file in `folder`/.work, and the tar
moves to its place in `folder`. When the job ends, those rows become the index and the work files go. So a later run
finds each sample in a listed shard, in a scratch tar, or nowhere, and makes only the last kind.

- `folder` is the dataset, on disk or in an object store.
- `home` is on disk, for locks and progress: `folder` itself if it can be, else a hidden one below the current folder.
- `scratch` is `home`/.work, or a part's own folder in that.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from transitions.dataset.card import CARD_FILE, Card, Credits, licence_of
from transitions.dataset.index import INDEX_FILE, SCHEMA, Row
from transitions.dataset.ledger import Ledger, remove_work_files, work_files
from transitions.dataset.part import Part
from transitions.dataset.reader import Dataset, Manifest, iterate, labels_of
from transitions.dataset.shard import OpenShard, read_samples
from transitions.errors import EngineError, InputError
from transitions.io.files import digest, replacing
from transitions.io.folders import DATASET_FILE, LOCK_FILE, WORK_FOLDER, Claim, claimed
from transitions.io.outputs import Outputs
from transitions.io.storage import is_remote, move_into_place, remove
from transitions.io.tables import format_table, read_table, write_table
from transitions.labels import VideoLabels, format_label_file

LABEL_FILE, SKIPPED_FILE = "labels.json", "skipped.csv"
_SKIPPED_HEADER = ("file", "reason")


def shard_name(split: str, number: int) -> str:
    return f"{split}/{split}-{number:06d}.tar"


def home_of(folder: Path, manifest: Manifest) -> Path:
    """Where a dataset's local files are: in its folder or, for one in an object store, below the current one."""
    return Path(f".engine-{digest([folder, manifest.model_dump(mode='json')])}") if is_remote(folder) else folder


class DatasetWriter:
    """A context manager that holds the folder's lock and publishes the index when it ends, however it ends.

    Args:
        folder: The dataset's.
        manifest: The job's settings. A folder that was made with others is refused.
        part: Which of several runs this is. They need no lock in common: a shard is the same whoever makes it, and a
            part publishes only if it finds every shard of `expected` finished.
        overwrite: Replace files that this command did not write.
        reports: The files that the command will write through `outputs`.
        credits: For the card.
    """

    def __init__(
        self,
        folder: Path,
        manifest: Manifest,
        part: Part | None = None,
        *,
        overwrite: bool = False,
        reports: Sequence[str] = (),
        credits: Credits | None = None,
    ) -> None:
        self._credits = credits or Credits()
        self.folder, self._manifest, self._part = folder, manifest, part
        self._claim = Claim(folder / DATASET_FILE, manifest.model_dump(mode="json"), overwrite)
        self.home = home_of(folder, manifest)
        self.scratch = self.home / WORK_FOLDER / (part.name if part else "")
        self.outputs = Outputs(folder, manifest.command, overwrite)
        self._reports = [CARD_FILE, SKIPPED_FILE, *reports]
        if manifest.layout == "files":
            self._reports.append(LABEL_FILE)
        self.expected: Mapping[str, int] = {}
        self.skipped: dict[str, str] = {}
        """Reasons by file. They are published as the dataset's list, in place of an earlier run's."""
        self.stays_skipped: Callable[[str], bool] = lambda file: False
        """Which files of the earlier list, and of other parts' lists, are kept."""
        self._open: dict[str, OpenShard] = {}

    def __enter__(self) -> Self:
        lock_file = self.home / (f"{LOCK_FILE}-{self._part.name}" if self._part else LOCK_FILE)
        with ExitStack() as stack:
            stack.callback(self._leave_home)
            stack.enter_context(claimed(self._claim, None if lock_file == self.folder / LOCK_FILE else lock_file))
            if self._claim.found_version is None and not self._part:  # what is here belongs to other settings
                remove_work_files(self.folder)
                (self.folder / INDEX_FILE).unlink(missing_ok=True)
            if self._claim.found_version == 1:
                self.outputs.adopt(*self._reports)
                remove(self.folder / WORK_FOLDER / "cache")  # its frame cache, if it was killed
            self.outputs.check(*self._reports)
            self.scratch.mkdir(parents=True, exist_ok=True)
            self._reload()
            stack.push(self._end)
            self._endings = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._endings.__exit__(*error)

    def _end(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None:
            self._complete()
            return
        with suppress(OSError, EngineError):  # the disk may be full; the next run publishes instead
            self._reload()  # the failure may have come between a shard's rows and the shard
            if self.finished and not self._part:
                self._publish()
            self.scratch.rmdir()  # only if the job was refused before it began
            (self.home / WORK_FOLDER).rmdir()

    def _complete(self) -> None:
        if self._part:
            remove(self.scratch)
            self._reload()
            if self.finished != self.expected:
                return
        try:
            self._publish()
        except InputError:  # another part did so first, and took the rows' files away
            self._reload()
            self._publish()
        for place in {self.folder, self.home}:
            remove_work_files(place)

    def _leave_home(self) -> None:
        if self.home != self.folder and all(path.name.startswith(LOCK_FILE) for path in self.home.glob("*")):
            remove(self.home)

    def _reload(self) -> None:
        self._ledger = Ledger(self.folder, self._manifest.layout)

    @property
    def finished(self) -> dict[str, int]:
        """The number of samples in each finished shard."""
        return self._ledger.samples

    def rows(self, name: str) -> list[Row]:
        """The index's rows for a finished shard; none for any other."""
        return list(iterate(self._ledger.rows(name)))

    def open(self, name: str, *, resume: bool = True) -> OpenShard:
        """A shard to add to. With `resume` it starts with whatever earlier runs made for it."""
        if name not in self._open:
            path = self.scratch / Path(name).name
            if not resume:
                path.unlink(missing_ok=True)
            shard = self._open[name] = OpenShard(path, name)
            if resume and not shard.rows:
                with suppress(InputError):  # the damaged sample and those after it are made again
                    for row in self.rows(name):
                        shard.add(Dataset(self.folder, self._manifest).sample(row))
        return self._open[name]

    def finish(self, name: str) -> None:
        """Puts an open shard in its place. An empty one takes the earlier shard of that name away."""
        shard = self._open.pop(name)
        rows = pa.Table.from_pylist(shard.close(), SCHEMA)
        stale_keys = {row["key"] for row in self.rows(name)} - set(rows["key"].to_pylist())
        self._claim.confirm()
        if self._manifest.layout == "shards":
            self._ledger.add(name, rows)
            if len(rows):
                move_into_place(shard.path, self.folder / name)
            else:
                (self.folder / name).unlink(missing_ok=True)
        else:
            self._unpack(shard)
            self._ledger.add(name, rows)
            for key in stale_keys - self._ledger.keys() if stale_keys else ():
                for member in ("mp4", "json"):
                    (self.folder / f"{Path(key).name}.{member}").unlink(missing_ok=True)
        shard.path.unlink(missing_ok=True)

    def _unpack(self, shard: OpenShard) -> None:
        for sample, *_ in read_samples(shard.path):
            for member, data in (("mp4", sample.mp4), ("json", sample.json)):
                with replacing(self.folder / f"{sample.key}.{member}") as scratch:
                    scratch.write_bytes(data)

    def skip(self, errors: Iterable[InputError], *, save: bool = False) -> list[InputError]:
        """Lists files that could not be used, and returns those that were not listed before.

        With `save` the list is stored at once, in case this run is killed or another part publishes.
        """
        new = list({error.file: error for error in errors if error.file not in self.skipped}.values())
        self.skipped |= {error.file: error.reason for error in new}
        if new and save:
            self._take_earlier_skips()
            name = f"skipped-{self._part.name if self._part else 'all'}.csv"
            write_table(self.folder / WORK_FOLDER / name, _SKIPPED_HEADER, self.skipped.items())
        return new

    def _take_earlier_skips(self) -> None:
        saved = (path for path in work_files(self.folder) if path.suffix == ".csv")
        for path in (*saved, self.folder / SKIPPED_FILE):
            with suppress(InputError):
                for _, row in read_table(path, dict(zip(_SKIPPED_HEADER, _SKIPPED_HEADER)), ["file"]):
                    if self.stays_skipped(row.get("file", "")):
                        self.skipped.setdefault(row["file"], row.get("reason", ""))

    def _publish(self) -> None:
        credits = self._credits._replace(licence=self._credits.licence or licence_of(self.folder))
        card, labels = Card(self._manifest, credits), dict[str, VideoLabels]()
        with (
            replacing(self.folder / INDEX_FILE) as scratch,
            pq.ParquetWriter(scratch, SCHEMA, compression="zstd") as index,
        ):
            for rows in self._ledger:
                index.write_table(rows.combine_chunks())
                card.count(rows)
                if self._manifest.layout == "files":
                    labels |= {row["key"]: labels_of(row) for row in iterate(rows)}
        self.outputs.write(CARD_FILE, card.text())
        if self._manifest.layout == "files":
            self.outputs.write(LABEL_FILE, format_label_file(labels))
        self._take_earlier_skips()
        skipped = format_table(_SKIPPED_HEADER, sorted(self.skipped.items()))
        self.outputs.write(SKIPPED_FILE, skipped if self.skipped else None)

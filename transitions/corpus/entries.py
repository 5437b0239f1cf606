"""The inputs of `detect`, `shots` and `split` as one lazy stream, however many there are."""

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import pyarrow as pa
from braceexpand import braceexpand

from transitions.corpus.manifest import MANIFEST_SUFFIXES, Manifest
from transitions.corpus.tars import TAR_SUFFIXES, videos_in_tar
from transitions.dataset.part import Part
from transitions.dataset.reader import Dataset, is_dataset, iterate
from transitions.errors import UsageError, log
from transitions.io.addresses import fetching, is_address, store_of
from transitions.io.files import digest, printable, read_json, write_json
from transitions.io.folders import DATASET_FILE
from transitions.io.outputs import sidecar
from transitions.io.storage import locate
from transitions.sources.inputs import VIDEO_SUFFIXES, Probe, footage_below, require_own_id, video_id
from transitions.sources.places import Place
from transitions.sources.shot_list import locate_listed

_MOST_NAMES_IN_BRACES = 10**6
_ORIGIN = ".origin"


@dataclass(frozen=True)
class Entry:
    """One input video.

    Attributes:
        id: No other video of the corpus has it.
        place: Where it is.
        path: What results call it: as its manifest wrote it, or else the place's name.
        columns: What its manifest or its sample says besides.
        fault: Why it cannot be read, where the listing alone shows that.
        is_repeat: The same place has come before, under the same id.
    """

    id: str
    place: Place
    path: str
    columns: dict[str, Any] = field(default_factory=dict)
    fault: str = ""
    is_repeat: bool = False


class _File(NamedTuple):
    """Something to read: a video, a tar, a manifest or a dataset."""

    kind: str
    name: str
    id: str


class Corpus:
    """Folders are listed at once, so that a wrong call fails early. Manifests and tars are read as they are needed.

    Args:
        inputs: Videos, folders, manifests, tars and datasets, or their addresses.
        probe: Judges the files of a folder whose names and first bytes leave doubt.
        column: The one that holds the paths in a manifest.
        part: The share of the videos to give.
    """

    def __init__(self, inputs: Iterable[str], probe: Probe, column: str | None = None, part: Part | None = None):
        self.inputs, self._probe, self._column, self._part = list(inputs), probe, column, part
        self.types: dict[str, pa.DataType] = {}
        """Of the entries' columns, as far as the manifests read so far say."""
        self._files: list[_File] = []
        owners: dict[str, str] = {}
        for file in chain.from_iterable(map(self._listed, chain.from_iterable(map(_spelt_out, self.inputs)))):
            if file.kind != "video" or require_own_id(owners, file.id, file.name):
                self._files.append(file)
        if column and all(file.kind != "manifest" for file in self._files):
            raise UsageError("--column names a column of a manifest, and none is given")

    @property
    def files(self) -> list[str]:
        """The videos, tars, manifests and datasets that were given or found."""
        return [file.name for file in self._files]

    @property
    def total(self) -> int | None:
        """The number of entries, if that is known without reading on."""
        are_videos = all(file.kind == "video" for file in self._files)
        return sum(self._is_ours(file.id) for file in self._files) if are_videos else None

    def __iter__(self) -> Iterator[Entry]:
        whole = self._whole_tars()
        with closing(_Ids()) as ids:
            for file in (file for file in self._files if whole.get(file, True)):
                for entry in map(ids.claim, self._entries(file)):
                    if file in whole or self._is_ours(entry.id):
                        yield entry

    def note_origin(self, result: Path) -> None:
        """Records beside a `result` where its relative paths start, so that it can serve as a manifest itself."""
        folder = next((folder_of(file.name) for file in self._files if file.kind == "manifest"), ".")
        write_json(sidecar(result, _ORIGIN), folder if is_address(folder) else str(Path(folder).resolve()))

    def _whole_tars(self) -> dict[_File, bool]:
        """With enough tars each goes to one part whole, so that no part reads the others'. Says which are ours."""
        tars, part = [file for file in self._files if file.kind == "tar"], self._part
        if not part or len(tars) < part.count:
            return {}
        return {tar: number % part.count == part.number for number, tar in enumerate(tars)}

    def _is_ours(self, name: str) -> bool:
        """By its id, so that a video stays in its part when the corpus grows."""
        return not self._part or int(digest(name), 16) % self._part.count == self._part.number

    def _listed(self, name: str) -> list[_File]:
        if is_address(name):
            return _listed_at(name)
        path = Path(name)
        if not path.exists():
            raise UsageError(f"{path}: no such file or folder")
        if not path.is_dir():
            return [_File(_kind_of(name), name, video_id(path, path.parent))]
        if is_dataset(path) and Dataset(path).manifest.layout == "shards":
            return [_File("dataset", name, "")]
        found = footage_below(path, self._probe, also=TAR_SUFFIXES)
        if not found:
            raise UsageError(f"{path}: holds no video files")
        return [
            _File("tar" if _kind_of(str(each)) == "tar" else "video", str(each), video_id(each, path)) for each in found
        ]

    def _entries(self, file: _File) -> Iterator[Entry]:
        if file.kind == "manifest":
            yield from self._in_manifest(file)
        elif file.kind == "dataset":
            yield from _in_dataset(file.name)
        elif file.kind == "tar":
            yield from self._in_tar(file)
        else:
            yield Entry(file.id, _reachable(Place(file.name)), printable(file.name))

    def _in_tar(self, tar: _File) -> Iterator[Entry]:
        stem, is_empty = tar.id.removesuffix(".tar"), True
        self.types |= {"txt": pa.string(), "json": pa.string()}
        for place, notes, fault in videos_in_tar(tar.name):
            name, is_empty = f"{stem}/{_listed_id(place.member)}" if place.member else stem, False
            yield Entry(name, place, printable(place.name), notes, fault)
        if is_empty:
            log.warning("%s holds no member with a video's extension.", tar.name)

    def _in_manifest(self, file: _File) -> Iterator[Entry]:
        manifest = Manifest(file.name, _suffix_of(file.name), self._column)
        folder = folder_of(file.name)
        prefix = f"{os.path.abspath(folder)}{os.sep}"  # noqa: PTH100
        for number, (path, columns, fault) in enumerate(manifest):
            if number == 0:
                self.types |= manifest.types
            if not path:
                yield Entry(f"{file.id}-{number + 1}", Place(file.name), "", columns, fault)
                continue
            if is_address(path):
                place = Place(_without_file_scheme(path))
            elif is_address(folder):
                place = Place(path if path.startswith("/") else f"{folder}/{path}")
            else:
                place = _local_place(path, Path(folder))
            yield Entry(_listed_id(path.removeprefix(prefix)), _reachable(place), path, columns, fault)


def folder_of(manifest: str) -> str:
    """Where its relative paths start: at its own folder or, for a result of ours, that of the manifest it came from."""
    if is_address(manifest):
        return manifest.partition("?")[0].rpartition("/")[0]
    origin = sidecar(Path(manifest), _ORIGIN)
    folder = str(read_json(origin)) if origin.is_file() else ""
    return folder if is_address(folder) or (folder and Path(folder).is_dir()) else str(Path(manifest).parent)


def _local_place(path: str, folder: Path) -> Place:
    tar, divider, member = path.partition(".tar/")
    if divider and (found := locate_listed(f"{tar}.tar", folder)).is_file():
        return Place(str(found), member)
    return Place(str(locate_listed(path, folder)))


def _without_file_scheme(name: str) -> str:
    return store_of(name)[1] if name.lower().startswith("file://") else name


def _reachable(place: Place) -> Place:
    """What is in this process's memory must be carried to the workers."""
    if place.file.startswith("memory://"):
        store, path = store_of(place.file)
        return replace(place, data=store.cat_file(path)) if store.isfile(path) else place
    return place


def _spelt_out(name: str) -> list[str]:
    """WebDataset names its shards as in shard-{000..127}.tar."""
    name = _without_file_scheme(name)
    if not re.search(r"\{[^{}]*(\.\.|,)[^{}]*\}", name) or Path(name).exists():
        return [name]
    names = [each for _, each in zip(range(_MOST_NAMES_IN_BRACES + 1), braceexpand(name, escape=False))]
    if len(names) > _MOST_NAMES_IN_BRACES:
        raise UsageError(f"{name}: names over {_MOST_NAMES_IN_BRACES:,} files")
    return names


def _suffix_of(name: str) -> str:
    return PurePosixPath(name.partition("?")[0] if is_address(name) else name).suffix.lower()


def _kind_of(name: str) -> str:
    if (name.partition("?")[0] if is_address(name) else name).lower().endswith(TAR_SUFFIXES):
        return "tar"
    return "manifest" if _suffix_of(name) in MANIFEST_SUFFIXES else "video"


def _listed_id(path: str) -> str:
    """A listed path without its extension, and without anything that could lead out of an output folder."""
    if is_address(path):
        path = re.sub(r"^\w+://([^/]*@)?|\?.*", "", path)  # a password or a signature has no place in a name
    parts = [part.replace(":", "") for part in re.split(r"[/\\]", path.replace("\0", "")) if part.strip(".")]
    return video_id(Path(*parts), Path()) if parts else "video"


def _listed_at(address: str) -> list[_File]:
    """A file, or what lies below a folder of an object store. There a file's name alone says what it is."""
    if _suffix_of(address) or address.lower().startswith("http"):
        return [_File(_kind_of(address), address, _listed_id(address).rpartition("/")[2])]
    store, folder = store_of(address)
    with fetching(address):
        paths = sorted(path.removeprefix(folder).lstrip("/") for path in store.find(folder))
    if DATASET_FILE in paths and not address.startswith("memory") and any(path.endswith(".tar") for path in paths):
        return [_File("dataset", address, "")]
    wanted = [
        path for path in paths if path.lower().endswith((*VIDEO_SUFFIXES, *TAR_SUFFIXES)) and "/." not in f"/{path}"
    ]
    if not wanted:
        raise UsageError(f"{address}: holds no video files")
    if len(wanted) < len(paths):
        log.info("Left out as not video: %s files below %s", f"{len(paths) - len(wanted):,}", address)
    return [_File(_kind_of(path), f"{address.rstrip('/')}/{path}", _listed_id(path)) for path in wanted]


def _in_dataset(name: str) -> Iterator[Entry]:
    dataset = Dataset(locate(name))
    for row in iterate(dataset.index.select(["key", "split", "shard", "mp4_offset", "mp4_bytes"])):
        place = Place(str(dataset.file_of(row, "mp4")), f"{row['key']}.mp4", (row["mp4_offset"], row["mp4_bytes"]))
        yield Entry(row["key"], place, place.name, {"split": row["split"]})


Entries = Corpus | list[Entry]


class _Ids:
    """The ids given out so far. They spill to disk, since there may be more than memory holds."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE ids (id TEXT PRIMARY KEY, owner TEXT) WITHOUT ROWID")

    def claim(self, entry: Entry) -> Entry:
        """The `entry`, with some digits after its id if another video has that."""
        owner = digest(entry.place.full_name)
        for name in chain([entry.id], (f"{entry.id}~{owner[:length]}" for length in count(6))):
            key = digest(name)
            if self._database.execute("INSERT OR IGNORE INTO ids VALUES (?, ?)", (key, owner)).rowcount:
                return replace(entry, id=name) if name != entry.id else entry
            if self._database.execute("SELECT owner FROM ids WHERE id = ?", (key,)).fetchone()[0] == owner:
                return replace(entry, id=name, is_repeat=True)
        raise AssertionError

    def close(self) -> None:
        self._database.close()


def as_names(inputs: str | Path | Iterable[str | Path]) -> Sequence[str]:
    return [str(each) for each in ([inputs] if isinstance(inputs, str | Path) else inputs)]

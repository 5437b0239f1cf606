"""Where a dataset lives: a local folder, or an object store through fsspec."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

from transitions.errors import EngineError, UsageError

# One slash will do, since pathlib, and so click and pydantic, drop the second.
_ADDRESS = re.compile(r"([a-z][a-z0-9]+):[/\\]+(.*)", re.IGNORECASE)
_DRIVERS = {"s3": "s3fs", "gs": "gcsfs", "az": "adlfs"}


def is_remote(place: str | Path) -> bool:
    return _ADDRESS.match(str(place)) is not None


def local_path(place: str | Path) -> Path:
    """For what only a disk can hold. Without this check, an address would become a folder named "s3:"."""
    if match := _ADDRESS.match(str(place)):
        raise UsageError(f"{match[1]}://{match[2]}: only datasets can be in an object store; give a local path")
    return Path(place)


def nearest_existing(path: Path) -> Path:
    """The path, or the folder that it would be made in."""
    return next(each for each in (path.absolute(), *path.absolute().parents) if each.exists())


def locate(place: str | Path) -> Path:
    """A dataset's folder. For an address it is a `UPath`, which reads as a `Path` does."""
    if not (match := _ADDRESS.match(str(place))):
        return Path(place)
    scheme, rest = match[1].lower(), match[2].replace("\\", "/").strip("/")
    if scheme not in _DRIVERS or not rest:
        raise UsageError(f"{place}: an address is s3://, gs:// or az:// with a bucket and a folder")
    try:
        from upath import UPath

        # Other runs write there too, so no listing may be remembered.
        folder = UPath(f"{scheme}://{rest}", use_listings_cache=False)
        store = folder.fs
    except ImportError:
        raise UsageError(f"{scheme}:// needs more; run: pip install universal-pathlib {_DRIVERS[scheme]}") from None
    # Later, a store that is out of reach would look like one that holds nothing.
    with named_failures(cast(Path, folder)):
        store.ls(folder.path) if store.exists(folder.path) else store.info(rest.partition("/")[0])
    return cast(Path, folder)


def is_store_failure(error: Exception) -> bool:
    """Whether a driver's client library raised it."""
    return type(error).__module__.partition(".")[0] in ("botocore", "aiobotocore", "aiohttp", "gcsfs", "azure")


@contextmanager
def named_failures(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the drivers' errors share no base class
        cause = "no such bucket or file" if isinstance(error, FileNotFoundError) else error
        raise EngineError(f"{path}: the store refused or cannot be reached ({cause})") from error


def sizes_in(folder: Path) -> dict[str, int]:
    """The size in bytes of each entry of a folder, by name, from one listing."""
    if isinstance(folder, Path):
        return {entry.name: entry.stat().st_size for entry in os.scandir(folder) if entry.name[0] != "."}
    with named_failures(folder):
        return {entry["name"].rpartition("/")[2]: entry["size"] for entry in folder.fs.ls(folder.path, detail=True)}


def read_range(path: Path, offset: int, size_bytes: int) -> bytes:
    if isinstance(path, Path):
        with path.open("rb", buffering=0) as file:
            file.seek(offset)
            return file.read(size_bytes)
    with named_failures(path):  # one request; an open file would read 50 MB ahead
        return bytes(path.fs.cat_file(path.path, start=offset, end=offset + size_bytes))


def move_into_place(finished: Path, target: Path) -> None:
    """`target` appears whole or not at all."""
    if isinstance(target, Path):
        target.parent.mkdir(parents=True, exist_ok=True)
        finished.replace(target)
        return
    with named_failures(target):
        target.fs.put_file(str(finished), target.path)
    finished.unlink()


def remove(path: Path) -> None:
    """Removes a file or a folder, if it is there."""
    if not isinstance(path, Path):
        with suppress(FileNotFoundError):
            path.fs.rm(path.path, recursive=True)
    elif path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)

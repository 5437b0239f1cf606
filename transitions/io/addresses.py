"""Reads inputs that may be local files or fsspec addresses."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from transitions.errors import InputError, UsageError
from transitions.io.files import file_stamp, require_file

_ADDRESS = re.compile(r"([a-z][a-z0-9]+)://", re.IGNORECASE)
# A scraped manifest may hold any address, and some of fsspec's drivers run programs or write caches.
_SCHEMES = ("s3", "s3a", "gs", "gcs", "az", "abfs", "abfss", "oss", "hdfs", "hf", "http", "https", "file", "memory")
_STAMP_KEYS = ("ETag", "etag", "md5Hash", "blob_id", "Last-Modified", "LastModified", "last_modified", "mtime")


def is_address(name: str) -> bool:
    return _ADDRESS.match(name) is not None


def store_of(address: str) -> tuple[Any, str]:
    """The fsspec file system of an `address`, and the path in it."""
    import fsspec

    scheme = address.partition("://")[0].lower()
    if scheme not in _SCHEMES or "::" in address:
        raise InputError(address, f"an address begins with one of {', '.join(_SCHEMES)}, and is not chained")
    try:
        store, path = fsspec.url_to_fs(scheme + address[len(scheme) :])
    except ImportError as error:
        raise UsageError(f"{scheme}:// needs more: {error}") from None
    return store, path


@contextmanager
def fetching(address: str) -> Iterator[None]:
    """Makes a driver's error an `InputError`."""
    try:
        yield
    except InputError, UsageError:
        raise
    except Exception as error:  # the drivers' errors share no base class
        cause = error.__cause__ or error
        is_missing = isinstance(cause, FileNotFoundError) or getattr(cause, "status", None) == 404
        raise InputError(address, "no such file" if is_missing else f"cannot be fetched ({cause})") from None


def stamp_of(name: str) -> tuple[Any, ...]:
    """A file's size, and whatever else shows that it has changed."""
    if not is_address(name):
        return file_stamp(Path(name))
    store, path = store_of(name)
    with fetching(name):
        facts = store.info(path)
    return facts.get("size") or 0, *(str(facts.get(key)) for key in _STAMP_KEYS)


class _Part(io.RawIOBase):
    """The next `size_bytes` of a file."""

    def __init__(self, file: IO[bytes], size_bytes: int) -> None:
        self._file, self._left_bytes = file, size_bytes

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(min(len(buffer), self._left_bytes))
        buffer[: len(data)] = data
        self._left_bytes -= len(data)
        return len(data)


@contextmanager
def open_anywhere(name: str, span: tuple[int, int] | None = None, *, seekable: bool = False) -> Iterator[IO[bytes]]:
    """Opens a file or an address for reading: all of it, or the `span` of that offset and size in bytes."""
    if is_address(name):
        store, path = store_of(name)
        # Not every web server can send part of a file.
        is_streamed = name.lower().startswith("http") and not (span or seekable)
        with fetching(name):
            opened = store.open(
                path, "rb", **{"block_size": 0} if is_streamed else {"cache_type": "none"} if span else {}
            )
    else:
        require_file(Path(name))
        opened = Path(name).open("rb")  # noqa: SIM115
    with opened as file:
        if span:
            file.seek(span[0])
        yield io.BufferedReader(_Part(file, span[1])) if span else file

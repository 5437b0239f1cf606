"""Reading users' text files, and writing files whole or not at all."""

import hashlib
import json
import os
import secrets
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from transitions.errors import InputError
from transitions.io.storage import is_remote, move_into_place

MAX_TEXT_BYTES = 512 * 2**20
SCRATCH_PATTERN = f".{'[0-9a-f]' * 16}.partial"
_MAX_STEM_BYTES = 200
"""File systems allow 255 for a name, which leaves room for what we add."""


class NotText(InputError):
    """The file is not UTF-8."""


def require_file(path: Path) -> os.stat_result:
    """The status of a regular, non-empty file. A pipe or a device would block its reader."""
    try:
        status = path.stat()
    except FileNotFoundError, ValueError:  # the second for a name that no file can have
        raise InputError(path, "no such file") from None
    except OSError as error:
        raise InputError(path, str(error.strerror)) from None
    if not stat.S_ISREG(status.st_mode):
        raise InputError(path, "not a regular file")
    if not status.st_size:
        raise InputError(path, "the file is empty (0 bytes)")
    return status


def file_stamp(path: Path) -> tuple[int, int, int]:
    """Changes whenever the file does. `cp -p` can keep the size and the time of change, but not the time of status."""
    status = require_file(path)
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    if require_file(path).st_size > max_bytes:
        raise InputError(path, f"larger than the limit of {max_bytes // 2**20} MiB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise NotText(path, f"not UTF-8 text (byte {error.start}); save it as UTF-8") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """`json` would keep the last of two entries for one video, and drop the other's labels in silence."""
    if len(values := dict(pairs)) < len(pairs):
        for key, value in pairs:
            if values[key] != value:
                raise ValueError(f"'{key}' is given twice, with different values")
    return values


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"not valid JSON: {error}") from None


def scratch_in(folder: Path) -> Path:
    """A new name that matches `SCRATCH_PATTERN`. It is random, since machines may share process numbers."""
    return folder / f".{secrets.token_hex(8)}.partial"


@contextmanager
def writing(path: Path, scratch: Path | None = None) -> Iterator[None]:
    """Makes a failed write name `path`, where the system would name nothing, or only the `scratch` file."""
    try:
        yield
    except OSError as error:
        if error.errno and (not error.filename or (scratch and str(error.filename).endswith(scratch.name))):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path that becomes `path` if the block succeeds."""
    folder = Path(tempfile.gettempdir()) if is_remote(path) else path.parent
    folder.mkdir(parents=True, exist_ok=True)
    scratch = scratch_in(folder)
    try:
        with writing(path, scratch):
            yield scratch
            move_into_place(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1) + "\n")


def digest(value: Any) -> str:
    """A short, stable name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def shortened(stem: str) -> str:
    """The stem itself or, if a file name could not hold it with a suffix, its start and its digest."""
    encoded = os.fsencode(stem)
    if len(encoded) <= _MAX_STEM_BYTES:
        return stem
    return f"{encoded[: _MAX_STEM_BYTES - 17].decode(errors='ignore')}~{digest(stem)}"


def printable(name: str) -> str:
    """JSON cannot hold the bytes of a file name that is not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")

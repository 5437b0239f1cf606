"""Reading users' text files, writing files whole or not at all, and telling files apart."""

import hashlib
import json
import secrets
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from transitions.errors import InputError
from transitions.storage import is_remote, move_into_place

MAX_TEXT_BYTES = 512 * 2**20
_FINGERPRINT_BLOCK_BYTES = 2**14


def require_file(path: Path) -> int:
    """The size in bytes of a regular, non-empty file. A pipe or a device would block its reader."""
    try:
        status = path.stat()
    except (FileNotFoundError, ValueError):  # the second for a name that no file can have
        raise InputError(path, "no such file") from None
    except OSError as error:
        raise InputError(path, str(error.strerror)) from None
    if not stat.S_ISREG(status.st_mode):
        raise InputError(path, "not a regular file")
    if not status.st_size:
        raise InputError(path, "the file is empty (0 bytes)")
    return status.st_size


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    if require_file(path) > max_bytes:
        raise InputError(path, f"larger than the limit of {max_bytes // 2**20} MiB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(path, f"not UTF-8 text (byte {error.start}); save it as UTF-8") from None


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


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path that becomes `path` if the block succeeds."""
    folder = Path(tempfile.gettempdir()) if is_remote(path) else path.parent
    folder.mkdir(parents=True, exist_ok=True)
    scratch = folder / f".{secrets.token_hex(8)}.partial"  # machines that share a folder may share process numbers
    try:
        yield scratch
        move_into_place(scratch, path)
    except OSError as error:
        if error.errno and str(error.filename or scratch).endswith(scratch.name):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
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


def fingerprint(path: Path) -> str:
    """Identifies a file by its size and its first, middle and last 16 KiB, so it survives a copy or a new name."""
    size_bytes = require_file(path)
    summary = hashlib.sha256(str(size_bytes).encode())
    try:
        with path.open("rb", buffering=0) as file:
            for offset in (0, size_bytes // 2, max(0, size_bytes - _FINGERPRINT_BLOCK_BYTES)):
                file.seek(offset)
                summary.update(file.read(_FINGERPRINT_BLOCK_BYTES))
    except OSError as error:
        raise InputError(path, str(error.strerror)) from None
    return summary.hexdigest()[:16]

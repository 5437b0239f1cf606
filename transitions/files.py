"""Reading users' text files, writing files whole or not at all, and telling files apart."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from transitions.errors import InputError

MAX_TEXT_BYTES = 512 * 2**20
_FINGERPRINT_BLOCK_BYTES = 2**14


def require_file(path: Path) -> int:
    """The size in bytes of a regular, non-empty file. A pipe or a device would block its reader."""
    if not path.is_file():
        raise InputError(path, "not a regular file" if path.exists() else "no such file")
    if not (size_bytes := path.stat().st_size):
        raise InputError(path, "the file is empty (0 bytes)")
    return size_bytes


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    if require_file(path) > max_bytes:
        raise InputError(path, f"larger than the limit of {max_bytes // 2**20} MiB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(path, f"not UTF-8 text (byte {error.start}); save it as UTF-8") from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"not valid JSON: {error}") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path that becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}-{digest(path.name)}.partial")
    try:
        yield scratch
        scratch.replace(path)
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

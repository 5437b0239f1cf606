"""Output files that a person may also make or edit. A command replaces only what it wrote itself, as it wrote it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from transitions.errors import InputError, UsageError
from transitions.io.files import read_json, replacing, shortened, write_json

_RECORD = ".engine-written"
"""JSON: for each file, "<command> <SHA-256>" of the last two versions. The older one covers a kill while replacing."""


def sidecar(path: Path, suffix: str) -> Path:
    """A hidden file beside an output."""
    return path.with_name(f".{shortened(path.name)}{suffix}")


class Outputs:
    """What one command writes below a folder. Files are named by their paths below it.

    Args:
        folder: Local, or in an object store.
        command: Its name. One command's output is not another's to replace.
        overwrite: Replace anything.
    """

    def __init__(self, folder: Path, command: str, overwrite: bool) -> None:
        self.folder, self._command, self._overwrite = folder, command, overwrite
        self._record = folder / _RECORD

    @classmethod
    def single(cls, path: Path, command: str, overwrite: bool) -> Self:
        """For one file, which is checked at once. It has a record of its own, so runs can share its folder."""
        outputs = cls(path.parent, command, overwrite)
        outputs._record = sidecar(path, _RECORD)
        outputs.check(path.name)
        return outputs

    def check(self, *names: str) -> None:
        """Refuses files that are in the way. Call it before the work, to spare the user the wait."""
        for name in names:
            self._require_own(name, self._mark_of(name))

    def write(self, name: str, content: str | bytes | None) -> None:
        """Writes the file whole or not at all. With no `content` it goes, if it is as we wrote it."""
        if content is None:
            if (mark := self._mark_of(name)) and mark in _read_record(self._record).get(name, ()):
                (self.folder / name).unlink(missing_ok=True)
            return
        with self.replacing(name) as scratch:
            scratch.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)

    @contextmanager
    def replacing(self, name: str) -> Iterator[Path]:
        """Yields a scratch path that becomes the file if the block succeeds."""
        with replacing(self.folder / name) as scratch:
            yield scratch
            old, new = self._mark_of(name), self._mark(scratch)
            if old != new:
                self._require_own(name, old)
            write_json(self._record, _read_record(self._record) | {name: [new, old]})

    def adopt(self, *names: str) -> None:
        """Takes these files as our own. Release 0.1.0 kept no record."""
        write_json(self._record, _read_record(self._record) | {name: [self._mark_of(name)] for name in names})

    def _mark(self, path: Path) -> str:
        """Empty where there is nothing to lose."""
        return f"{self._command} {_sha256(path)}" if path.is_file() and path.stat().st_size else ""

    def _mark_of(self, name: str) -> str:
        return self._mark(self.folder / name)

    def _require_own(self, name: str, mark: str) -> None:
        if mark and not self._overwrite and mark not in _read_record(self._record).get(name, ()):
            raise UsageError(
                f"{self.folder / name} is not as `engine {self._command}` wrote it, so it is left alone; "
                "move it, choose another --out, or pass --overwrite"
            )


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[arg-type, unused-ignore]


def _read_record(path: Path) -> dict[str, list[str]]:
    with suppress(InputError, ValueError, TypeError):
        return dict(read_json(path))
    return {}


def written_by(path: Path) -> str | None:
    """The command that wrote a file, if it is still as that left it."""
    for record in (sidecar(path, _RECORD), path.with_name(_RECORD)):
        for mark in _read_record(record).get(path.name, ()):
            if mark and mark.endswith(_sha256(path)):
                return mark.split()[0]
    return None

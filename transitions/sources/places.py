"""Where a video's bytes are: in a file, at an address, or inside a tar."""

import hashlib
import os
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO

from transitions.errors import InputError, blamed_on
from transitions.io.addresses import is_address, open_anywhere, stamp_of
from transitions.io.files import digest, printable

MOST_BYTES_IN_MEMORY = 64 * 2**20
"""A larger video that is no file of its own is copied to a temporary one while it is read."""


@dataclass(frozen=True)
class Place:
    """It can be sent to a worker, which then reads the video itself.

    Attributes:
        file: A path or an address.
        member: The video's name in that file, if that is a tar.
        span: The member's offset and size in bytes, if they are known.
        data: The bytes themselves, where only the process that listed them could read them.
    """

    file: str
    member: str = ""
    span: tuple[int, int] | None = None
    data: bytes | None = field(default=None, repr=False, compare=False)

    @property
    def name(self) -> str:
        return f"{self.file}/{self.member}" if self.member else self.file

    @property
    def path(self) -> Path | None:
        """If it is a local file of its own."""
        return None if self.member or self.data is not None or is_address(self.file) else Path(self.file)

    @property
    def full_name(self) -> str:
        """The same from any folder."""
        return printable(self.name if is_address(self.file) else os.path.abspath(self.name))  # noqa: PTH100

    def stamp(self) -> tuple[int, ...]:
        """Its size in bytes, and then numbers that change whenever its content does."""
        if self.data is not None:
            return len(self.data), int(hashlib.sha256(self.data).hexdigest()[:16], 16)
        whole = stamp_of(self.file)
        return (self.span[1] if self.span else whole[0]), int(digest([whole, self.span]), 16)

    @contextmanager
    def opened(self) -> Iterator[Path | bytes]:
        """The video, as a reader takes it. Errors inside the block name this place."""
        if self.path:
            yield self.path
            return
        try:
            with blamed_on(self.name), self._fetched() as video:
                yield video
        except InputError as error:
            raise InputError(self.name, error.reason) from None

    @contextmanager
    def _fetched(self) -> Iterator[Path | bytes]:
        if self.data is not None:
            yield self.data
            return
        span = self.span or (_span_of(self.file, stamp_of(self.file), self.member) if self.member else None)
        with open_anywhere(self.file, span) as file:
            head = file.read(MOST_BYTES_IN_MEMORY + 1)
            if len(head) <= MOST_BYTES_IN_MEMORY:
                if span and len(head) < span[1]:
                    raise InputError(self.name, "its tar ends before it does")
                yield head
                return
            with tempfile.TemporaryDirectory() as folder:
                yield _copied(head, file, Path(folder, "video"))


def _copied(head: bytes, rest: IO[bytes], path: Path) -> Path:
    with path.open("wb") as file:
        file.write(head)
        shutil.copyfileobj(rest, file)
    return path


def _span_of(tar: str, stamp: object, member: str) -> tuple[int, int]:
    if member not in (spans := _spans_in(tar, stamp)):
        raise InputError(tar, "no such file in the tar")
    return spans[member]


@lru_cache(maxsize=4)
def _spans_in(tar: str, stamp: object) -> dict[str, tuple[int, int]]:
    with tarfile.open(tar, "r:") as archive:
        return {member.name.removeprefix("./"): (member.offset_data, member.size) for member in archive}

"""Tells files apart by their content, and knows a clip of ours by its source."""

import hashlib
import io
import re
from pathlib import Path
from typing import IO, NamedTuple

from transitions.io.files import require_file

_SAMPLE_BYTES, _CHUNK_BYTES = 2**14, 2**20
_SHORT_DIGITS = 16
_SOURCE_TAG = "transition-engine source "
_TAGGED = re.compile(f"{_SOURCE_TAG}([0-9a-f]{{32}})".encode())
_TAG_BYTES = len(_SOURCE_TAG) + 32


class Content(NamedTuple):
    fingerprint: str
    """Of the file itself. It survives a copy or a new name."""
    source: str
    """The fingerprint of the video that the file was cut from, or else its own."""

    @property
    def cut_from(self) -> str:
        """Empty unless the file is a clip of ours."""
        return "" if self.source == self.fingerprint else self.source


def source_tag(source: str) -> str:
    """The comment by which a clip remembers the fingerprint of its source. FFmpeg carries it over to a re-encode."""
    return _SOURCE_TAG + source


def identify(video: Path | bytes) -> Content:
    """Reads the whole file. A fingerprint is `short` followed by the start of the file's SHA-256."""
    size_bytes = len(video) if isinstance(video, bytes) else require_file(video).st_size
    whole, tag, tail = hashlib.sha256(), None, b""
    # One system call for a small file: between threads, each costs more than the hashing.
    if isinstance(video, Path) and size_bytes <= _CHUNK_BYTES:
        video = video.read_bytes()
    with io.BytesIO(video) if isinstance(video, bytes) else video.open("rb", buffering=0) as file:
        while chunk := file.read(_CHUNK_BYTES):
            whole.update(chunk)
            tag = tag or _TAGGED.search(tail + chunk[:_TAG_BYTES]) or _TAGGED.search(chunk)
            tail = chunk[-_TAG_BYTES:]
        fingerprint = _sampled(file, size_bytes) + whole.hexdigest()[:16]
    return Content(fingerprint, tag[1].decode() if tag else fingerprint)


def _sampled(file: IO[bytes], size_bytes: int) -> str:
    sampled = hashlib.sha256(str(size_bytes).encode())
    for offset in (0, size_bytes // 2, max(0, size_bytes - _SAMPLE_BYTES)):
        file.seek(offset)
        sampled.update(file.read(_SAMPLE_BYTES))
    return sampled.hexdigest()[:_SHORT_DIGITS]


def quick_fingerprint(path: Path) -> str:
    """The `short` fingerprint, without reading the whole file."""
    size_bytes = require_file(path).st_size
    with path.open("rb") as file:
        return _sampled(file, size_bytes)


def short(fingerprint: str) -> str:
    """Its first half, from the file's size and three samples of it, which is all that version 1 datasets record.

    Shots are ordered and held out by it, so that such a dataset keeps its splits when it is extended.
    """
    return fingerprint[:_SHORT_DIGITS] if re.fullmatch("[0-9a-f]{32}", fingerprint) else fingerprint

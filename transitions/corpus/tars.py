"""Reads WebDataset tars in order, without unpacking them."""

import tarfile
import zlib
from collections.abc import Iterator
from itertools import groupby
from pathlib import PurePosixPath
from typing import NamedTuple

from transitions.errors import InputError
from transitions.io.addresses import fetching, is_address, open_anywhere
from transitions.sources.inputs import VIDEO_SUFFIXES
from transitions.sources.places import Place

TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz")
_NOTE_SUFFIXES = (".txt", ".json")
_MOST_NOTE_BYTES, _MOST_STREAMED_BYTES = 2**20, 2**30


class TarVideo(NamedTuple):
    place: Place
    notes: dict[str, str | None]
    """The text of its sample's `txt` and `json` members."""
    fault: str = ""


class _Member(NamedTuple):
    key: str
    video: TarVideo | None
    note: dict[str, str | None]


def videos_in_tar(name: str) -> Iterator[TarVideo]:
    """The videos of the tar in a file or at an address. If it is damaged, the last item is the tar itself, and why."""
    for _, sample in groupby(_members(name), key=lambda member: member.key):
        members = list(sample)
        notes: dict[str, str | None] = {suffix[1:]: None for suffix in _NOTE_SUFFIXES}
        notes |= {kind: text for member in members for kind, text in member.note.items()}
        yield from (member.video._replace(notes=notes) for member in members if member.video)


def _members(name: str) -> Iterator[_Member]:
    """A plain local tar is only indexed, and workers read from it. Any other passes through this process."""
    is_streamed = is_address(name) or not name.lower().endswith(".tar")
    try:
        with (
            fetching(name),
            open_anywhere(name) as file,
            tarfile.open(mode="r|*" if is_streamed else "r:", fileobj=file, tarinfo=_StrictInfo) as tar,
        ):
            try:
                while info := tar.next():
                    vars(tar)["members"].clear()  # it would keep every header
                    if info.isfile() and not PurePosixPath(info.name).name.startswith("._"):
                        yield _member(name, tar, info, is_streamed)
            except (tarfile.TarError, EOFError, zlib.error) as error:
                raise InputError(name, f"the tar is damaged or cut short ({error})") from None
    except InputError as error:
        reason = (
            error.reason.replace("cannot be fetched", "not a readable tar") if not is_address(name) else error.reason
        )
        yield _Member("/", TarVideo(Place(name), {}, reason), {})


class _StrictInfo(tarfile.TarInfo):
    """`tarfile` takes a broken or missing header for the end of the archive, and the rest would be lost in silence."""

    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> _StrictInfo:
        try:
            return super().fromtarfile(tar)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(str(error)) from None


def _member(name: str, tar: tarfile.TarFile, info: tarfile.TarInfo, is_streamed: bool) -> _Member:
    def read() -> bytes:
        file = tar.extractfile(info)
        assert file
        return file.read()

    member = PurePosixPath(info.name)
    key, suffix = str(member.parent / member.name.partition(".")[0]), member.suffix.lower()
    if suffix in _NOTE_SUFFIXES and info.size <= _MOST_NOTE_BYTES:
        return _Member(key, None, {suffix[1:]: read().decode(errors="replace")})
    if suffix not in VIDEO_SUFFIXES:
        return _Member(key, None, {})
    if is_streamed and info.size > _MOST_STREAMED_BYTES:
        return _Member(
            key, TarVideo(Place(name, str(member)), {}, "over 1 GiB, so its tar must be local and plain"), {}
        )
    place = Place(name, str(member), (info.offset_data, info.size), read() if is_streamed else None)
    return _Member(key, TarVideo(place, {}), {})

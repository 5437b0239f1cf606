"""One WebDataset tar, written so that it can be picked up after any interruption.

This uses `tarfile` as `webdataset.TarWriter` does. That class cannot append or report offsets, and importing it loads
torch wherever torch is installed.
"""

import io
import os
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from transitions.dataset.index import Row, row_of
from transitions.dataset.record import Sample
from transitions.io.files import writing


def _padded(size_bytes: int) -> int:
    return -(-size_bytes // tarfile.BLOCKSIZE) * tarfile.BLOCKSIZE


def read_samples(path: Path) -> Iterator[tuple[Sample, int, int]]:
    """Yields each sample with its JSON's and MP4's offsets, as far as the file is whole."""
    with (
        suppress(tarfile.TarError, FileNotFoundError),
        path.open("rb") as file,
        tarfile.open(mode="r:", fileobj=file) as tar,
    ):
        while (text := tar.next()) and (video := tar.next()):
            key = text.name.removesuffix(".json")
            mp4, json = (tar.extractfile(member) for member in (video, text))
            if not (mp4 and json and video.name == f"{key}.mp4"):
                return
            if not (sample := Sample(key, mp4.read(), json.read())).is_whole():
                return
            yield sample, text.offset_data, video.offset_data


class OpenShard:
    """Keeps the whole samples already in `path`, and adds to them."""

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        self.rows: list[Row] = [row_of(sample, name, *offsets) for sample, *offsets in read_samples(path)]

    @property
    def _end_bytes(self) -> int:
        return int(self.rows[-1]["mp4_offset"]) + _padded(self.rows[-1]["mp4_bytes"]) if self.rows else 0

    def keep(self, samples: int) -> None:
        del self.rows[samples:]

    def add(self, sample: Sample) -> None:
        offsets, block = [], io.BytesIO()
        for member, data in (("json", sample.json), ("mp4", sample.mp4)):
            header = tarfile.TarInfo(f"{sample.key}.{member}")
            header.size = len(data)
            block.write(header.tobuf(tarfile.USTAR_FORMAT))
            offsets.append(self._end_bytes + block.tell())
            block.write(data.ljust(_padded(len(data)), b"\0"))
        self._append(block.getvalue())
        self.rows.append(row_of(sample, self.name, *offsets))

    def close(self) -> list[Row]:
        self._append(bytes(2 * tarfile.BLOCKSIZE), sync=True)
        size_bytes = self.path.stat().st_size
        return [row | {"shard_bytes": size_bytes} for row in self.rows]

    def _append(self, data: bytes, sync: bool = False) -> None:
        # "a" would make a deleted file anew, with zeros where its samples were.
        with writing(self.path), self.path.open("r+b" if self.rows else "wb") as file:
            file.truncate(file.seek(self._end_bytes))
            file.write(data)
            if sync:
                file.flush()
                os.fsync(file.fileno())

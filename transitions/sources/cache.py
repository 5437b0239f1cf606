"""Bounded stores for normalised frames.

They keep raw pixels, so a hit and a miss give the same bytes. They fill up and then stay as they are: shots are drawn
evenly, so evicting one for another would gain nothing.
"""

from contextlib import suppress
from pathlib import Path

import numpy as np

from transitions.io.files import replacing


class MemoryCache:
    def __init__(self, limit_bytes: int) -> None:
        self.limit_bytes = limit_bytes
        self._used_bytes = 0
        self._chunks: dict[str, np.ndarray] = {}

    def get(self, key: str) -> np.ndarray | None:
        return self._chunks.get(key)

    def put(self, key: str, pictures: list[np.ndarray]) -> None:
        size_bytes = len(pictures) * pictures[0].nbytes
        if self._used_bytes + size_bytes <= self.limit_bytes:
            self._used_bytes += size_bytes
            self._store(key, pictures)

    def _store(self, key: str, pictures: list[np.ndarray]) -> None:
        self._chunks[key] = np.stack(pictures)
        self._chunks[key].flags.writeable = False


class DiskCache(MemoryCache):
    """Workers read each other's chunks; the limit is on what this one adds."""

    def __init__(self, folder: Path, limit_bytes: int) -> None:
        super().__init__(limit_bytes)
        self._folder = folder

    def get(self, key: str) -> np.ndarray | None:
        try:
            return np.asarray(np.memmap(self._folder / key, np.uint8, "r"))
        except FileNotFoundError:
            return None

    def _store(self, key: str, pictures: list[np.ndarray]) -> None:
        # A full disk only makes the job slower.
        with suppress(OSError), replacing(self._folder / key) as scratch, scratch.open("wb") as file:
            file.writelines(picture.data for picture in pictures)

"""Packs clips into WebDataset tars as their videos finish.

A video's clips wait in the work folder until there are enough for a shard. Its entry in the job's state then names
that shard. Each shard has an entry too, under "/" and its name, with its size and its number of clips.
"""

import io
import json
import tarfile
from collections import Counter
from contextlib import suppress

from engine.jobs.state import Entry, State
from engine.wiring.clip_list import clip_row, videos_in
from engine.wiring.splitting import SplitVideo
from transitions.errors import UsageError
from transitions.io.files import replacing
from transitions.io.folders import WORK_FOLDER

_MOST_CLIPS = 10_000


class ClipShards:
    """The shards that one run writes in `state`'s folder. Their names begin with `prefix`."""

    def __init__(self, state: State, prefix: str, shard_bytes: int) -> None:
        self._state, self._prefix, self._shard_bytes = state, prefix, shard_bytes
        self._waiting: dict[str, SplitVideo] = {}
        self._waiting_bytes = self._waiting_clips = self._number = 0

    def holds(self, video: SplitVideo) -> bool:
        """Whether the shard that the `video`'s clips went into, if they have, is still as it was written."""
        path = self._state.folder / video.shard
        return not video.shard or (path.is_file() and path.stat().st_size in self._facts(video.shard)["sizes"])

    def _facts(self, shard: str) -> dict[str, list[int]]:
        return dict(self._state.get(f"/{shard}").result or {"sizes": [], "clips": []})

    def add(self, name: str, video: SplitVideo) -> None:
        if video.clips and not video.shard and name not in self._waiting:
            self._waiting[name] = video
            self._waiting_clips += len(video.clips)
            self._waiting_bytes += sum((self._state.folder / clip.path).stat().st_size for clip in video.clips)
            if self._waiting_bytes >= self._shard_bytes or self._waiting_clips >= _MOST_CLIPS:
                self._pack()

    def finish(self) -> None:
        """Packs what is left, and takes the clips of videos that have been split again out of their old shards."""
        live: Counter[str] = Counter()
        for name, entry, video in videos_in(self._state):
            if self._state.is_intact(entry.outputs):
                self.add(name, video)  # an earlier run may have left some waiting
        self._pack()
        for _, _, video in videos_in(self._state):
            live[video.shard] += len(video.clips)
        for shard in (key[1:] for key, _ in self._state if key.startswith("/")):
            if self._facts(shard)["clips"] != [live[shard]] and (self._state.folder / shard).exists():
                self._weed(shard, live[shard])
        with suppress(OSError):  # another part may be at work
            (self._state.folder / WORK_FOLDER).rmdir()

    def _next_name(self) -> str:
        while self._state.get(f"/{self._prefix}-{self._number:06d}.tar").result:
            self._number += 1
        shard = f"{self._prefix}-{self._number:06d}.tar"
        if (self._state.folder / shard).exists():
            raise UsageError(f"{self._state.folder / shard} is not a file that this command wrote; move it")
        return shard

    def _pack(self) -> None:
        if not self._waiting:
            return
        shard, folder = self._next_name(), self._state.folder
        packed = {name: video.model_copy(update={"shard": shard}) for name, video in self._waiting.items()}
        with replacing(folder / shard) as scratch:
            with tarfile.open(scratch, "w", format=tarfile.USTAR_FORMAT) as tar:
                for name, video in packed.items():
                    for clip in video.clips:
                        path, text = folder / clip.path, json.dumps(clip_row(name, video, clip)).encode()
                        tar.addfile(_header(f"{path.stem}.json", len(text)), io.BytesIO(text))
                        with path.open("rb") as file:
                            tar.addfile(_header(path.name, path.stat().st_size), file)
            self._note(shard, [scratch.stat().st_size], [self._waiting_clips])
        for name, video in packed.items():
            self._state.put(name, self._state.get(name)._replace(result=video.model_dump(mode="json"), outputs=[]))
            for clip in video.clips:
                (folder / clip.path).unlink()
        self._waiting, self._waiting_bytes, self._waiting_clips = {}, 0, 0

    def _note(self, shard: str, sizes: list[int], clips: list[int]) -> None:
        self._state.put(f"/{shard}", Entry("shard", {"sizes": sizes, "clips": clips}, []))

    def _weed(self, shard: str, live_clips: int) -> None:
        path = self._state.folder / shard
        if not live_clips:
            path.unlink()
            return
        if path.stat().st_size not in self._facts(shard)["sizes"]:
            return  # damaged; it goes once all its videos have been split again
        with replacing(path) as scratch:
            with tarfile.open(path) as old, tarfile.open(scratch, "w", format=tarfile.USTAR_FORMAT) as new:
                members = old.getmembers()
                for sample in zip(members[::2], members[1::2]):
                    source = json.load(old.extractfile(sample[0]))["source"]  # type: ignore[arg-type]
                    entry = self._state.get(source)
                    if entry.identity and entry.result["shard"] == shard:
                        for member in sample:
                            new.addfile(member, old.extractfile(member))
            size_bytes = scratch.stat().st_size
            self._note(shard, [path.stat().st_size, size_bytes], [])  # either, in case of a kill
        self._note(shard, [size_bytes], [live_clips])


def _header(name: str, size_bytes: int) -> tarfile.TarInfo:
    header = tarfile.TarInfo(name)
    header.size = size_bytes
    return header

"""The list of what a folder of clips holds."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from filelock import FileLock

from engine.jobs.state import Entry, Output, State
from engine.wiring.splitting import SplitVideo, WrittenClip
from transitions.dataset.record import FIRST_RELEASE
from transitions.io.growing import GrowingTable
from transitions.io.outputs import Outputs
from transitions.io.tables import at_line, read_table, table_rows
from transitions.sources.shot_list import beside_shots

LIST_FILE = "clips.csv"
_FIRST_COLUMNS = ("path", "source", "source_first_frame", "source_last_frame", "source_start", "source_end")
_COLUMNS = (*_FIRST_COLUMNS, *WrittenClip._fields[5:], "source_path", "source_damage")


def videos_in(state: State) -> Iterator[tuple[str, Entry, SplitVideo]]:
    """Those that this run and earlier ones have split, by id."""
    for name, entry in state:
        if entry.identity and not name.startswith("/"):  # such a key is a shard's
            yield name, entry, SplitVideo.model_validate(entry.result)


def clip_row(name: str, video: SplitVideo, clip: WrittenClip) -> dict[str, Any]:
    """What is said of a clip of the video with the id `name`, in the list and in a shard."""
    own = dict(zip(_COLUMNS, (video.path_of(clip), name, *clip[1:], video.path, "; ".join(video.faults)), strict=True))
    return own | beside_shots(video.columns, _COLUMNS)


def _clip_table(outputs: Outputs, file_name: str) -> GrowingTable:
    return GrowingTable(outputs, file_name, dict.fromkeys(_COLUMNS, pa.string()), {}, own_first=True, at_end=True)


def write_clip_list(state: State, outputs: Outputs, file_name: str) -> None:
    """Lists all clips that this run and earlier ones have left in `state`'s folder."""
    with _clip_table(outputs, file_name) as table:
        for name, entry, video in videos_in(state):
            sizes = {output.name: output.size_bytes for output in entry.outputs}
            for clip in video.clips:
                path = state.folder / (video.shard or clip.path)
                if path.is_file() and (video.shard or path.stat().st_size == sizes.get(clip.path)):
                    table.add(clip_row(name, video, clip), {})


def merge_clip_lists(outputs: Outputs) -> None:
    """Makes the folder's list of its parts' lists."""
    with (
        FileLock(outputs.folder / ".list-lock"),
        _clip_table(outputs, LIST_FILE) as table,
    ):
        for path in sorted(outputs.folder.glob(".clips.part-*.csv")):
            with path.open(encoding="utf-8", newline="") as file:
                headings, rows = table_rows(path, file, bool)
                for _, cells in rows:
                    table.add(dict(zip(headings, cells)), {})


def adopt_listed_clips(state: State) -> None:
    """Enters the clips of a version 1 folder into `state`, to stay listed until their video is split again."""
    path, clips = state.folder / LIST_FILE, defaultdict(list)
    columns = {name: name.replace("_", "") for name in _FIRST_COLUMNS}
    for line, row in read_table(path, columns, _FIRST_COLUMNS) if path.exists() else ():
        with at_line(path, line):
            file, source, first, last, start, end = (row[name] for name in _FIRST_COLUMNS)
            found = state.folder / file
            if found.is_file() and found.resolve().is_relative_to(state.folder.resolve()):
                clips[source].append(WrittenClip(file, int(first), int(last), float(start), float(end)))
    for source, own in clips.items():
        outputs = [Output.of(clip.path, state.folder / clip.path) for clip in own]
        state.put(source, Entry(FIRST_RELEASE, SplitVideo(clips=own).model_dump(), outputs))

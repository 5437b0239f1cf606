"""Divides the training footage into what recipes/bundled.yaml fits on and what it validates on.

python recipes/prepare_bundled.py SINGLE_SHOTS_FOLDER EDITED_VIDEOS_FOLDER EDITED_LABEL_FILE
"""

import sys
from pathlib import Path

import numpy as np

from trainer.shots import clean_stretches
from transitions.files import digest
from transitions.labels import Segment, VideoLabels, read_label_file, write_label_file
from transitions.sources.listing import ListedShot, videos_by_id, write_shot_list
from transitions.video.reader import VideoReader

OUT = Path("data/bundled")


def hold_out(names: list[str], one_in: int) -> tuple[list[str], list[str]]:
    shuffled = sorted(names, key=digest)
    return sorted(shuffled[len(names) // one_in :]), sorted(shuffled[: len(names) // one_in])


def labelled_shots(path: Path, labels: VideoLabels) -> list[ListedShot]:
    with VideoReader(path, draft=True) as reader:
        starts, ends = zip(*((frame.seconds, frame.end_seconds) for frame in reader.frames()))
    # Frame numbers only tell a cut from a gradual span here; an ignored span gets the wider margin.
    unknown = [Segment(start_time=s.start_time, end_time=s.end_time, start_frame=0, end_frame=2) for s in labels.ignore]
    stretches = clean_stretches(np.array([*starts, ends[-1]]), np.ones(len(starts), bool), [*labels.segments, *unknown])
    return [ListedShot(path, start, end) for start, end in stretches if end - start >= 0.8]


def main(single_folder: Path, edited_folder: Path, label_file: Path) -> None:
    OUT.mkdir(parents=True, exist_ok=True)
    for name, folder in (("single", single_folder), ("edited", edited_folder)):
        (OUT / name).unlink(missing_ok=True)
        (OUT / name).symlink_to(folder.resolve())
    singles, edited, labels = videos_by_id([single_folder]), videos_by_id([edited_folder]), read_label_file(label_file)
    (fit_singles, val_singles), (fit_edited, val_edited) = hold_out(list(singles), 8), hold_out(list(labels), 3)
    write_label_file(OUT / "fit_edited.json", {name: labels[name] for name in fit_edited})
    write_label_file(OUT / "val_edited.json", {name: labels[name] for name in val_edited})
    write_shot_list(OUT / "val_shots.csv", (ListedShot(singles[name]) for name in val_singles))
    from_edits = [shot for name in fit_edited for shot in labelled_shots(edited[name], labels[name])]
    write_shot_list(OUT / "fit_shots.csv", [*(ListedShot(singles[name]) for name in fit_singles), *from_edits])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

"""Divides the training footage into what recipes/bundled.yaml fits on and what it validates on.

python recipes/prepare_bundled.py SINGLE_SHOTS_FOLDER EDITED_VIDEOS_FOLDER EDITED_LABEL_FILE [FIRST_MODEL]

With the first stage's model it also leaves out transitions hidden in the single shots, and lists its false alarms.
"""

import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np

import engine
from trainer.detect.shots import clean_stretches
from transitions.io.files import digest, write_text
from transitions.labels import Segment, VideoLabels, read_label_file, write_label_file
from transitions.sources.inputs import videos_by_id
from transitions.sources.shot_list import ListedShot, format_shot_list
from transitions.video.reader import VideoReader

OUT = Path("data/bundled")
SURE_SCORE, HARD_CONTEXT_SECONDS = 0.95, 1.5


def write_shot_list(path: Path, shots: Iterable[ListedShot]) -> None:
    write_text(path, format_shot_list(path, shots, {}))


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


def mine(paths: list[Path], model: Path) -> tuple[list[ListedShot], list[ListedShot]]:
    """The clean stretches of single shots, and the parts of those in which the model wrongly saw a transition.

    A cut counts as real if PySceneDetect sees it too. Nothing can confirm a dissolve or fade, so only a sure one does.
    """
    ours, theirs = (engine.detect(paths, model=choice).videos for choice in (model, "scenedetect"))
    clean, hard = [], []
    for path in paths:
        found, duration = ours[path.stem].segments, ours[path.stem].duration
        hidden = [
            segment
            for segment in found
            if (segment.score or 0) >= SURE_SCORE
            and (
                segment.transition_type in ("dissolve", "fade") or any(map(segment.touches, theirs[path.stem].segments))
            )
        ]
        stretches = labelled_shots(path, VideoLabels(duration=duration, segments=hidden))
        clean += stretches
        hard += [
            ListedShot(
                path,
                max(start, alarm.start_time - HARD_CONTEXT_SECONDS),
                min(end, alarm.end_time + HARD_CONTEXT_SECONDS),
            )
            for _, start, end in stretches
            for alarm in [alarm for alarm in found if alarm not in hidden][
                :3
            ]  # one restless shot must not crowd out the rest
            if end and start <= alarm.start_time and alarm.end_time <= end
        ]
    return clean, hard


def main(single_folder: Path, edited_folder: Path, label_file: Path, model: Path | None = None) -> None:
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
    from_singles = [ListedShot(singles[name]) for name in fit_singles]
    if model:
        from_singles, hard = mine([shot.path for shot in from_singles], model)
        write_shot_list(OUT / "hard_shots.csv", hard)
    write_shot_list(OUT / "fit_shots.csv", [*from_singles, *from_edits])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

"""Lays out the footage for recipes/bundled.yaml: small copies, divided into what is fitted on and what validates.

python recipes/prepare_bundled.py MODEL SINGLE_SHOTS_FOLDER [NAME VIDEOS_FOLDER LABEL_FILE]...

The MODEL screens the single shots, and its false alarms become hard negatives.
"""

import sys
from itertools import chain
from pathlib import Path

import engine
from engine.jobs.run import Job, Task, results
from engine.wiring.inputs import list_videos
from engine.wiring.labelled import read_labelled
from transitions.io.files import digest, replacing
from transitions.labels import VideoLabels, write_label_file
from transitions.video.encoder import Encoding, VideoWriter
from transitions.video.normalise import Normaliser, display_size
from transitions.video.reader import VideoReader

OUT = Path("data/bundled")
LONG_SIDE_PIXELS = 192
VALIDATE_ONE_IN = 4
# Videos whose names begin alike here share a source video or an editing template, so none may validate the others.
RELATED = ("game", "ucf", "drive", "island_drone", "cn_votatoon", "cn_copa_toon", "cn_cartoon_pop")


def shrink(paths: tuple[Path, Path]) -> None:
    """Training reads each video several times, and large ones decode slowly. Every frame keeps its time."""
    source, target = paths
    target.parent.mkdir(parents=True, exist_ok=True)
    with VideoReader(source, draft=True) as reader, replacing(target) as scratch:
        frames = reader.frames()
        first = next(frames)
        shown = display_size(first)
        size = shown.scaled(min(1, LONG_SIDE_PIXELS / max(shown)))
        normalise = Normaliser(size, fit="stretch", draft=True)
        with VideoWriter(scratch, size, reader.fps, Encoding(crf=10), time_base=reader.time_base) as writer:
            for frame in chain([first], frames):
                writer.write(normalise(frame), frame.seconds, frame.end_seconds)


def part_of(video: str) -> str:
    is_held_out = int(digest(video), 16) % VALIDATE_ONE_IN == 0 and not video.startswith(RELATED)
    return "val" if is_held_out else "fit"


def main(model: str, single_shots: str, *labelled_sets: str) -> None:
    copies = {OUT / f"single_{part_of(video)}" / video: path for video, path in list_videos(single_shots).items()}
    parts: dict[str, dict[str, VideoLabels]] = {"fit": {}, "val": {}}
    for name, folder, label_file in zip(labelled_sets[::3], labelled_sets[1::3], labelled_sets[2::3], strict=True):
        labels, paths = read_labelled(folder, Path(label_file))
        for video, path in paths.items():
            copies[OUT / "videos" / name / video] = path
            parts[part_of(video)][f"{name}/{video}"] = labels[video]
        own = {video: entry for video, entry in parts["fit"].items() if video.startswith(f"{name}/")}
        write_label_file(OUT / f"fit_{name}.json", own)
    for part, entries in parts.items():
        write_label_file(OUT / f"{part}.json", entries)
    targets = {Path(f"{stem}.mp4"): source for stem, source in copies.items()}
    tasks = [Task(str(target), (source, target), source) for target, source in targets.items() if not target.exists()]
    list(results(Job(shrink, tasks, title="Shrinking", total=len(tasks)), None))
    engine.shots(OUT / "single_fit", model=model, out=OUT / "single_shots.csv")
    engine.shots(OUT / "videos", labels=OUT / "fit.json", out=OUT / "labelled_shots.csv")
    engine.shots(OUT / "videos", labels=OUT / "fit.json", false_alarms=True, model=model, out=OUT / "hard_shots.csv")
    options = {"preset": "paper", "seed": 1, "screen": False, "size": "192x108", "format": "files"}
    engine.synth(40, shots=OUT / "single_val", out=OUT / "paper_val", **options)


if __name__ == "__main__":
    main(*sys.argv[1:])

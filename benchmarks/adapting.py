"""What `engine adapt` gains on a kind of video that the bundled detector gets wrong, and what it loses on others.

python benchmarks/adapting.py WORK_FOLDER SHOTS OTHER_SHOTS VIDEOS LABELS [KEY=VALUE]...

The kind is a stage with a large screen. The screen shows an edited film, whose cuts are not the video's, and the stage
lights follow it. Twenty such videos are made from SHOTS to adapt on, and twenty from OTHER_SHOTS to score on, all
without the engine's own synthesis. VIDEOS and LABELS are ordinary edited video.
"""

import sys
from collections.abc import Iterator
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path
from random import Random

import cv2
import numpy as np
from measure import engine as command
from measure import print_table

import engine
from transitions.labels import Segment, VideoLabels, write_label_file
from transitions.picture import Size, from_rgb, to_rgb
from transitions.video.encoder import Encoding, encode
from transitions.video.normalise import Normaliser
from transitions.video.reader import VideoReader, at_constant_rate

SIZE, FPS, VIDEOS, FRAMES, SHOTS = Size(192, 108), Fraction(25), 20, 400, 40


def read_shot(path: Path, start_seconds: float, end_seconds: float) -> list[np.ndarray]:
    with VideoReader(path, draft=True) as reader:
        frames = at_constant_rate(reader.frames(start_seconds), FPS, start_seconds)
        normalise = Normaliser(SIZE, fit="stretch", draft=True)
        return [to_rgb(normalise(frame)) for frame in islice(frames, int(min(end_seconds - start_seconds, 6) * FPS))]


def edited(
    shots: list[list[np.ndarray]], seconds: tuple[float, float], labels: list[Segment], rng: Random
) -> Iterator[tuple[int, np.ndarray]]:
    """Endless frames, each with its shot's number. A quarter of the joins are dissolves. They are added to `labels`."""
    frame, previous = 0, None
    for number, shot in enumerate(cycle(rng.sample(shots, len(shots)))):
        pictures = cycle(shot + shot[-2:0:-1])
        overlap = rng.choice((1, 1, 1, rng.randint(6, 20)))
        if previous and frame + overlap <= FRAMES:
            labels.append(Segment.at_rate(frame - 1, frame + overlap - 1, FPS, "cut" if overlap == 1 else "dissolve"))
        elif previous:
            pictures, number, overlap = previous, number - 1, 1
        for step in range(1, overlap + int(rng.uniform(*seconds) * FPS)):
            picture = next(pictures)
            if previous and step < overlap:
                picture = cv2.addWeighted(picture, step / overlap, next(previous), 1 - step / overlap, 0)
            frame += 1
            yield number, picture
        previous = pictures


def make_videos(footage: Path, folder: Path) -> Path:
    if (folder / "labels.json").exists():
        return folder
    listed = engine.shots(footage, min_seconds=4).shots
    shots, truth = [read_shot(*shot) for shot in Random(0).sample(listed, min(SHOTS, len(listed)))], {}
    folder.mkdir(parents=True, exist_ok=True)
    for video in range(VIDEOS):
        rng, segments, pictures = Random(f"{folder.name}{video}"), list[Segment](), []
        stage, film = edited(shots[::2], (1.5, 5), segments, rng), edited(shots[1::2], (1, 3), [], rng)
        screen = SIZE.scaled(rng.uniform(0.5, 0.62))
        left, top = rng.choice((6, SIZE.width - screen.width - 6)), rng.randint(4, 12)
        for (_, picture), (_, shown) in islice(zip(stage, film), FRAMES):
            lit = cv2.convertScaleAbs(picture, alpha=0.45 + shown.mean() / 400)
            lit[top : top + screen.height, left : left + screen.width] = cv2.resize(
                shown, screen, interpolation=cv2.INTER_AREA
            )
            pictures.append(from_rgb(lit))
        (folder / f"{video}.mp4").write_bytes(encode(pictures, SIZE, FPS, Encoding(crf=23)))
        truth[str(video)] = VideoLabels(duration=float(FRAMES / FPS), segments=segments)
    write_label_file(folder / "labels.json", truth)
    return folder


if __name__ == "__main__":
    work, shots, other_shots, videos, labels = map(Path, sys.argv[1:6])
    own, others = make_videos(shots, work / "own"), make_videos(other_shots, work / "others")
    cost = command("adapt", own, "--labels", own / "labels.json", "--out", work / "adapted", *sys.argv[6:])
    rows = []
    for name, folder, truth in (("Others of the kind", others, others / "labels.json"), ("Ordinary", videos, labels)):
        for report in engine.compare(truth, videos=folder, models=["bundled", work / "adapted"]):
            rows.append(
                (name, report.method_name, round(report.errors), report.ttmean["cl_f1"], report.ttmean["tl_f1"])
            )
    print_table(("Videos", "Model", "Misses and false alarms", "Segment F1", "Frame F1"), rows)
    print(f"\nAdapting took {cost.cpu_seconds / 60:.1f} CPU minutes.")

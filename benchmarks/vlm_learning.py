"""Whether a vision-language model learns: against itself untrained, and against guesses that ignore the video.

python benchmarks/vlm_learning.py tiny|smol TRAINING_SHOTS UNSEEN_SHOTS
"""

import sys
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np
from measure import print_table

import engine
from trainer.detect.windows import Frame, Windowing, windows
from trainer.scoring.report import score
from trainer.training.recipe import load_recipe
from transitions.labels import Segment, VideoLabels, read_label_file

# Training videos have short shots, so that more windows hold a transition.
SHORT = {"seconds": [[0, 0.2], [1, 2.5]], "per_video": [3, 7]}
SHORT_CUTS = {"seconds": [[0, 0.3], [1, 1.6]], "min_gap_seconds": 0.2, "max_seconds": 2, "per_video": [3, 6]}
CUTS: dict[str, Any] = {"preset": "paper", "effects": "cut"}
TASKS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "tiny": ({"n": 3000, "config": {"shots": SHORT}}, {"n": 150}),
    "smol": ({"n": 800, "config": {"shots": SHORT_CUTS}, **CUTS}, {"n": 12, **CUTS}),
}
Labels = dict[str, VideoLabels]


def borrowed(truth: Labels) -> Labels:
    """Each video gets the labels of the next one in length."""
    names = sorted(truth, key=lambda name: truth[name].duration or 0)
    return {name: truth[other] for name, other in zip(names, [*names[1:], names[-2]])}


def tiled(truth: Labels, period_seconds: float, gap_seconds: float) -> Labels:
    """Spans that cover nearly everything. The metric counts any overlap as a hit, so this scores well on segments."""

    def tiles(seconds: float) -> list[Segment]:
        edges = np.linspace(0, seconds, max(1, round(seconds / period_seconds)) + 1)
        return [Segment(start_time=a + gap_seconds / 2, end_time=b - gap_seconds / 2) for a, b in pairwise(edges)]

    return {name: VideoLabels(segments=tiles(labels.duration or 0)) for name, labels in truth.items()}


def window_count(truth: Labels, window_seconds: float) -> int:
    videos = ((Frame(n, n / 25, np.empty(0)) for n in range(round(25 * (v.duration or 0)))) for v in truth.values())
    return sum(1 for frames in videos for _ in windows(frames, Windowing(window_seconds, 0.9 * window_seconds)))


if __name__ == "__main__":
    name, training_shots, unseen_shots = sys.argv[1:]
    recipe, unseen = Path(__file__).with_name("recipes") / f"vlm-{name}.yaml", Path(f"data/vlm/unseen-{name}")
    settings = load_recipe(recipe)
    engine.synth(shots=training_shots, out=settings.data.sources["synthetic"].dataset, size="64x36", **TASKS[name][0])
    engine.synth(shots=unseen_shots, out=unseen, size="64x36", format="files", seed=1, **TASKS[name][1])
    trained = engine.train(recipe, ["evaluation.before=true"]).model
    truth = read_label_file(unseen / "labels.json")
    tilings = (score(truth, tiled(truth, *grid), "") for grid in product((2, 3, 4, 5, 6, 8), (0.1, 0.6, 1.1)))
    reports = {
        "Trained": engine.evaluate(unseen / "labels.json", videos=unseen, model=trained),
        "Untrained": engine.evaluate(unseen / "labels.json", videos=unseen, model=trained.with_name("initial")),
        "Another video's labels": score(truth, borrowed(truth), ""),
        "The best of 18 tilings": max(tilings, key=lambda report: report.ttmean["cl_f1"] or 0),
    }
    answers = window_count(truth, settings.model.window_seconds)
    print(f"{len(truth)} videos, {sum(len(v.segments) for v in truth.values())} transitions, {answers} windows")
    print_table(
        ("", "Readable answers", "Segment F1", "Frame F1"),
        (
            (label, 1 - report.faults / answers, report.ttmean["cl_f1"] or 0.0, report.ttmean["tl_f1"] or 0.0)
            for label, report in reports.items()
        ),
    )

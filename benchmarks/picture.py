"""Draws the README's picture: what the bundled detector finds in a plain video made from built-in scenes.

python benchmarks/picture.py docs/detections.jpg
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import engine
from transitions.synthesis.settings import load_settings

FPS, TILES = 25, 16
CONFIG = {
    "shots": {"per_video": [5, 5], "single_shot_share": 0, "seconds": [[0, 1], [1, 1.6]]},
    "transitions": {
        "shares": {"cut": 2, "fade": 1, "circleopen": 1},
        "seconds": {name: [[0, 0.9], [1, 1.3]] for name in ("default", "dissolve")},
        "similar_share": 0,
    },
    **{
        section: {name: {"share": 0} for name in getattr(load_settings(), section)}
        for section in ("disturbances", "layers", "patterns", "finishes")
    },
}
CONFIG["disturbances"]["flash"] = {"share": 0.2, "amount": [0.9, 1]}
WANTED = {"cut", "fade", "circleopen", "flash"}

if __name__ == "__main__":
    options = {"effects": "cut,effect:fade,circleopen", "config": CONFIG, "seed": 1}
    records = (video.record for video in engine.stream(size="32x18", **options))
    index = next(n for n, record in enumerate(records) if {event.name for event in record.events} >= WANTED)
    (video,) = engine.stream([index], size="256x144", **options)
    found, seconds = engine.Detector()(video.frames, fps=FPS), len(video.frames) / FPS

    figure = Figure((12, 2.5), dpi=130, layout="constrained")
    strip, curve = figure.subplots(2, sharex=True, height_ratios=(1, 1.9))
    shown = ((np.arange(TILES) + 0.5) * len(video.frames) / TILES).astype(int)
    strip.imshow(np.hstack(video.frames[shown, :, 56:200]), extent=(0, seconds, 0, 1), aspect="auto")
    strip.set_axis_off()
    curve.fill_between(found.scores.times, found.scores.change, color="#1c7ed6", alpha=0.3, step="pre")
    for segment in found.segments:
        curve.plot((segment.start_time, segment.end_time), (1.08, 1.08), color="#1c7ed6", linewidth=5)
        middle = (segment.start_time + segment.end_time) / 2
        curve.text(middle, 1.18, f"{segment.transition_type} {segment.score:.2f}", ha="center", color="#1c7ed6")
    for segment in video.segments:
        curve.plot((segment.start_time, segment.end_time), (-0.1, -0.1), color="#e8590c", linewidth=5)
    for event in (event for event in video.record.events if event.name == "flash"):
        curve.text(event.start_frame / FPS, 0.15, "a flash", ha="center", color="grey")
    curve.set(xlabel="Seconds", ylim=(-0.2, 1.4), yticks=(-0.1, 0.5, 1.08), yticklabels=("true", "score", "found"))
    curve.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(sys.argv[1])

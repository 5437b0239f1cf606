"""What the preset, real data and flow each add, at an equal budget. Needs data/bundled, as docs/model-card.md makes it.

python benchmarks/ablation.py [STEPS]

Each model is trained from scratch, calibrated on the validation videos, and scored on those.
"""

import sys
from pathlib import Path

from measure import print_table

import engine


def without(*sources: str) -> list[str]:
    return [f"data.sources.{name}=null" for name in sources]


REAL = ("wild", "clips", "edited")
REALISTIC = (
    "realistic",
    "restless",
    "graphics",
    "worn",
    "drifting",
    "drifting_slow",
    "slow",
    "slideshow_rates",
    "scenes",
)
RUNS = {
    "Paper preset, synthetic only": without(*REAL, *REALISTIC),
    "Realistic preset, synthetic only": without(*REAL, "paper"),
    "Realistic and real": without("paper"),
    "Realistic and real, no flow": [*without("paper"), "model.flow=false"],
}

if __name__ == "__main__":
    steps, rows = sys.argv[1] if sys.argv[1:] else 2000, []
    common = [*without("hard", "mistakes"), f"training.steps={steps}", "training.warmup_share=0.04"]
    for number, (name, changes) in enumerate(RUNS.items()):
        overrides = [*common, *changes, f"out=runs/ablation-{number}"]
        report = engine.train(Path(__file__).parents[1] / "recipes" / "bundled.yaml", overrides).reports["val/after"]
        interval = "{:.3f} to {:.3f}".format(*report.interval_95["cl_f1"])
        rows.append(
            (name, report.ttmean["cl_f1"], interval, report.ttmean["tl_f1"], report.by_type["jump"]["cl_recall"])
        )
    print_table(("Training data", "Segment F1", "95% interval", "Frame F1", "Jump cut recall"), rows)

"""What the preset, real data and flow each add, at an equal budget. Needs data/bundled, as docs/model-card.md makes it.

python benchmarks/ablation.py [STEPS]

Each model is trained from scratch, calibrated on the validation videos, and scored on those.
"""

import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import engine
from trainer.scoring.tables import difference_table, headline_table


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
    steps, reports = sys.argv[1] if sys.argv[1:] else 800, {}
    common = [*without("hard", "mistakes"), f"training.steps={steps}", "training.warmup_share=0.04", "data.cache_gb=10"]
    for number, (name, changes) in enumerate(RUNS.items()):
        overrides = [*common, *changes, f"out=runs/ablation-{number}"]
        report = engine.train(Path(__file__).parents[1] / "recipes" / "bundled.yaml", overrides).reports["val/after"]
        reports[name] = replace(report, method_name=name)
    print(headline_table(reports).markdown())
    for pair in pairwise(reports.values()):
        print(f"\n{difference_table(pair).markdown()}")

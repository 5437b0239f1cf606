"""What the preset, real data and flow each add, at an equal, small budget. Needs recipes/prepare_bundled.py's output.

python benchmarks/ablation.py EDITED_FOLDER EDITED_LABELS [STEPS]
"""

import sys
from pathlib import Path

from measure import print_table

import engine

ONLY_SYNTHESIS = [f"data.sources.{name}=null" for name in ("paper", "scenes", "hard")]
PRESET = "data.sources.realistic.synth={{preset: {}, config: null, size: null}}"
RUNS = {
    "Paper preset, synthetic only": [PRESET.format("paper"), "data.sources.edited=null"],
    "Realistic preset, synthetic only": [PRESET.format("realistic"), "data.sources.edited=null"],
    "Realistic and real": [PRESET.format("realistic")],
    "Realistic and real, no flow": [PRESET.format("realistic"), "model.flow=false"],
}

if __name__ == "__main__":
    steps, rows = sys.argv[3] if len(sys.argv) > 3 else 250, []
    for number, (name, changes) in enumerate(RUNS.items()):
        budget = [
            f"training.steps={steps}",
            "model.init=null",
            "evaluation.sets.edited=null",
            f"out=runs/ablation-{number}",
        ]
        model = engine.train(
            Path(__file__).parents[1] / "recipes" / "bundled.yaml", [*ONLY_SYNTHESIS, *changes, *budget]
        ).model
        report = engine.evaluate(sys.argv[2], videos=sys.argv[1], model=model)
        interval = "{:.3f} to {:.3f}".format(*report.interval_95["cl_f1"])
        rows.append(
            (name, report.ttmean["cl_f1"], interval, report.ttmean["tl_f1"], report.by_type["jump"]["cl_recall"])
        )
    print_table(("Training data", "Segment F1", "95% interval", "Frame F1", "Jump cut recall"), rows)

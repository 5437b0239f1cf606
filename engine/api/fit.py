"""`engine fit`."""

from pathlib import Path
from typing import Any

import yaml

from engine.wiring.inputs import OutputFile, Paths, as_paths
from engine.wiring.label_sets import read_labels
from transitions.synthesis.fit import fit_config
from transitions.synthesis.settings import load_settings


def fit(
    labels: Paths, *, out: str | Path | None = None, preset: str = "realistic", overwrite: bool = False
) -> dict[str, Any]:
    """Fits a preset's shares and lengths to labels. Returns a `config` under which `synth` imitates that editing.

    Args:
        labels: One or more label files. Their videos are not needed.
        out: A YAML file to write the config to.
        preset: The one that the config is to be laid over. It decides what the labels cannot tell.
        overwrite: Replace `out` even if this function did not write it, or it has been edited since.
    """
    output = OutputFile(out, (".yaml", ".yml"), "fit", overwrite) if out else None
    videos = [video for path in as_paths(labels) for video in read_labels(path, preferred=["train"]).labels.values()]
    config = fit_config(videos, load_settings(preset))
    if output:
        output.write(yaml.safe_dump(config, sort_keys=False, default_flow_style=None, width=120))
    return config

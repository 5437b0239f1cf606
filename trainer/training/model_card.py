"""The README in a trained model's folder: its recipe, data and scores. Hugging Face shows it as the model's card."""

from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from trainer.models.compact.settings import CompactModel
from trainer.models.folders import README_FILE
from trainer.scoring.report import Report
from trainer.scoring.tables import Table, headline_table
from trainer.training.adapting import Parts
from trainer.training.recipe import Recipe
from transitions.errors import UsageError
from transitions.io.markup import markdown_text
from transitions.io.outputs import Outputs

_TEXT = """---
{front}---
# Shot transition detector

{origin} Made with transition-engine {version}. To use it, pass this folder to `engine detect --model`.

## Scores

{scores}

## Data

{data}

The footage keeps its own licence, which may limit the use of this model.

## Recipe

Files and folders are given by name only.

{recipe}
"""


def write_readme(model: Path, text: str) -> None:
    """Into the `model`'s folder, unless the user has edited the one that is there."""
    with suppress(UsageError):
        Outputs.single(model / README_FILE, "train", overwrite=False).write(README_FILE, text)


def describe_trained(recipe: Recipe, amounts: Mapping[str, str], reports: Mapping[str, Report]) -> str:
    """`amounts` says how much footage each source has. `reports` go by "<evaluation set>/<stage>"."""
    sources = recipe.data.used_sources
    total = sum(source.weight for source in sources.values())
    rows = [[name, f"{source.weight / total:.0%}", amounts[name]] for name, source in sources.items()]
    note = "".join(f" Scores are calibrated on {markdown_text(name)}." for name in recipe.evaluation.calibrate_on)
    return _text(
        recipe, Table(["Source", "Share of examples", "Footage"], rows, text_columns=3).markdown(), reports, note
    )


def describe_adapted(recipe: Recipe, parts: Parts, share: float, before: Report, after: Report) -> str:
    """The model lies that `share` of the way from its start to the weights that the `recipe` trains."""
    transitions = sum(len(labels.segments) for labels in parts.fitted.values())
    data = f"{len(parts.fitted):,} videos with {transitions:,} labelled transitions, and synthesis from their shots."
    note = f" These videos also chose how much of the training to keep, which was {share:.0%}."
    return _text(recipe, data, {"held back/before": before, "held back/after": after}, note)


def _text(recipe: Recipe, data: str, reports: Mapping[str, Report], note: str) -> str:
    front = {"pipeline_tag": "video-classification", "tags": ["shot-transition-detection"]}
    settings = _without_folders(recipe.model_dump(exclude={"out"}, exclude_defaults=True))
    start = settings.get("model", {}).get("init" if isinstance(recipe.model, CompactModel) else "base")
    origin = f"Fine-tuned from the model {markdown_text(start)}." if start else "Trained from random weights."
    scores = f"The STD metric, averaged over its tolerances.{note}\n\n{headline_table(reports).markdown()}"
    return _TEXT.format(
        front=yaml.safe_dump(front),
        origin=origin,
        version=version("transition-engine"),
        scores=scores if reports else "The recipe names no evaluation set.",
        data=data,
        recipe="\n".join(
            f"    {line}" for line in yaml.safe_dump(settings, sort_keys=False, default_flow_style=None).splitlines()
        ),
    )


def _without_folders(value: Any) -> Any:
    """A card is for publishing, and a whole path may hold a person's name or a private address."""
    if isinstance(value, dict):
        return {key: each if key == "prompt" else _without_folders(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_without_folders(each) for each in value]
    is_path = isinstance(value, Path) or (isinstance(value, str) and Path(value).is_absolute())
    return Path(value).name if is_path else value

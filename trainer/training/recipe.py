"""A recipe: the YAML file that drives `engine train` and `engine mix`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from trainer.models.compact.settings import CompactModel
from trainer.models.vlm.settings import TINY, VlmModel
from transitions.errors import UsageError
from transitions.io.config import Section, merge, parse_yaml, read_yaml, validate
from transitions.io.folders import stored_settings

CHECKPOINT_FILE, RUN_FILE = "checkpoint.safetensors", "run.json"
RECIPES = Path(__file__).parents[2] / "recipes"
"""Those that come with the package."""
_FINE_TUNING_RATE = 2e-4
Weight = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=1)]


class Synthesis(Section):
    """Videos made on the fly. With no `shots`, from the built-in scenes."""

    shots: list[Path] | Path = []
    labels: Path | None = None
    """A label file for the videos in `shots`. Their clean shots are then those between its labels."""
    screen: bool = True
    preset: str = "realistic"
    effects: str = "all"
    config: dict[str, Any] | Path | None = None
    size: str | None = None
    """To render at, before scaling to the model's. By default the model's own."""
    fps: float | str = 25.0


class Videos(Section):
    """A dataset's split, or videos with a label file."""

    dataset: Path | None = None
    split: str = "train"
    videos: Path | None = None
    labels: Path | None = None

    @property
    def given_split(self) -> str | None:
        return self.split if "split" in self.model_fields_set else None

    def _kinds(self) -> list[object]:
        return [self.dataset, self.videos]

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if sum(kind is not None for kind in self._kinds()) != 1 or (self.videos is None) != (self.labels is None):
            kinds = ("dataset", "videos with labels", "synth")[: len(self._kinds())]
            raise ValueError(f"give one of: {', '.join(kinds)}")
        return self


class Source(Videos):
    synth: Synthesis | None = None
    mistakes_of: str | None = None
    """A model. Of `videos`, only the stretches that it gets wrong are used."""
    weight: Weight = 1.0

    def _kinds(self) -> list[object]:
        return [*super()._kinds(), self.synth]

    @model_validator(mode="after")
    def _is_trainable(self) -> Self:
        if self.split == "test":
            raise ValueError("a test split is never trained on")
        if self.mistakes_of and not self.videos:
            raise ValueError("mistakes_of needs videos with labels")
        return self


class Data(Section):
    sources: dict[str, Source | None]
    """Null removes a source that an extended recipe has."""
    tier_weights: dict[Annotated[int, Field(ge=1, le=4)], Weight] = {}
    reuse: Annotated[int, Field(ge=1, le=16)] = 1
    """How often a stored video is used, each time varied, for one decode."""
    cache_gb: Weight = 2.0
    """Decoded frames kept in memory, per loader."""

    @property
    def used_sources(self) -> dict[str, Source]:
        return {name: source for name, source in self.sources.items() if source and source.weight}

    @property
    def weight_of_tier(self) -> dict[int, float]:
        return {1: 1.0, 2: 0.7, 3: 0.3, 4: 0.0} | self.tier_weights

    @model_validator(mode="after")
    def _has_source(self) -> Self:
        if not self.used_sources:
            raise ValueError("sources needs an entry with a weight above 0")
        return self


class Training(Section):
    steps: Count
    batch_size: Count = 12
    """Per process."""
    accumulation: Count = 1
    optimiser: Literal["adamw", "muon"] = "adamw"
    learning_rate: Annotated[float, Field(gt=0)] = 3e-3
    warmup_share: Annotated[float, Field(ge=0, le=1)] = 0.04
    weight_decay: Weight = 0.05
    max_gradient_norm: Annotated[float, Field(gt=0)] = 1.0
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    checkpoint_steps: Count = 200
    loaders: Count | None = None


class Evaluation(Section):
    sets: dict[str, Videos | None] = {}
    before: bool = False
    """Also score the model as it was before training."""
    calibrate_on: list[str] = []
    """Some of the sets. A compact model's scores are fitted to them, so they are no test sets."""
    max_videos: Count = 500
    window_seconds: float | None = None
    stride_seconds: float | None = None


class Recipe(Section):
    out: Path
    seed: Annotated[int, Field(ge=0)] = 0
    model: CompactModel | VlmModel = Field(discriminator="kind")
    data: Data
    training: Training
    evaluation: Evaluation = Evaluation()

    @model_validator(mode="after")
    def _can_calibrate(self) -> Self:
        for name in self.evaluation.calibrate_on:
            videos = self.evaluation.sets.get(name)
            if not videos or videos.split == "test" or not isinstance(self.model, CompactModel):
                raise ValueError("calibrate_on names evaluation sets that are no test splits, for a compact model")
        return self


def _read(path: Path, chain: tuple[Path, ...] = ()) -> dict[str, Any]:
    if not path.exists() and (RECIPES / path.name).is_file() and (chain or path.parent == Path(RECIPES.name)):
        path = RECIPES / path.name
    values = read_yaml(path)
    if path.resolve() in chain:
        raise UsageError(f"{path} extends itself")
    if (parent := values.pop("extends", None)) is None:
        return values
    inherited = _read(path.parent / str(parent), (*chain, path.resolve()))
    if isinstance(values.get("model"), dict) and "kind" in values["model"]:
        inherited.pop("model", None)  # another model's settings do not carry over
    inherited.pop("out", None)
    return merge(inherited, values)


def load_recipe(path: Path, overrides: Iterable[str] = (), filled_in: Mapping[str, Any] | None = None) -> Recipe:
    """The file at `path`, then what a command has `filled_in`, then `overrides`: "dotted.key=value", in YAML.

    Where there is no recipes/NAME, or no NAME beside a recipe that extends it, the package's own is meant.
    """
    values = merge(_read(path), filled_in or {})
    for override in overrides:
        dotted, equals, text = override.partition("=")
        if not equals:
            raise UsageError(f"'{override}' is not key=value, such as training.steps=100")
        change = parse_yaml(text, f"the value in '{override}'")
        for key in reversed(dotted.split(".")):
            change = {int(key) if key.isdecimal() else key: change}
        values = merge(values, change)
    recipe = validate(Recipe, merge({"out": Path("runs") / path.stem, "model": {"kind": "compact"}}, values), path)
    return _with_fine_tuning_rate(recipe)


def _with_fine_tuning_rate(recipe: Recipe) -> Recipe:
    """The rate that suits random weights would wreck trained ones. A run that has begun keeps the rate that it has."""
    is_trained = recipe.model.init if isinstance(recipe.model, CompactModel) else recipe.model.base != TINY
    if not is_trained or "learning_rate" in recipe.training.model_fields_set:
        return recipe
    rate = stored_settings(recipe.out / RUN_FILE).get("training", {}).get("learning_rate", _FINE_TUNING_RATE)
    return recipe.model_copy(update={"training": recipe.training.model_copy(update={"learning_rate": rate})})

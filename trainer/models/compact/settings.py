"""A compact model's settings: in a recipe, and in its saved folder."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from trainer.models.folders import CARD_FILE
from transitions.io.config import Section, validate
from transitions.io.files import read_json

ONNX_FILE, WEIGHTS_FILE = "model.onnx", "model.safetensors"
Threshold = Annotated[float, Field(gt=0, lt=1)]


class CompactModel(Section):
    kind: Literal["compact"] = "compact"
    flow: bool = True
    init: str | None = None
    """`bundled` or a model's folder, to fine-tune."""
    row_frames: Annotated[int, Field(ge=16, le=1000)] = 112
    cut_threshold: Threshold | None = None
    gradual_threshold: Threshold | None = None


class ModelCard(Section):
    format_version: Literal[1] = 1
    kind: Literal["compact"] = "compact"
    flow: bool = True
    cut_threshold: Threshold = 0.5
    gradual_threshold: Threshold = 0.7


def read_card(folder: Path) -> ModelCard:
    return validate(ModelCard, read_json(folder / CARD_FILE), folder / CARD_FILE)

"""A compact model's folder."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from transitions.config import Section, validate
from transitions.files import read_json

BUNDLED = Path(__file__).with_name("bundled")
CARD_FILE, ONNX_FILE, WEIGHTS_FILE = "model.json", "model.onnx", "model.safetensors"
Threshold = Annotated[float, Field(gt=0, lt=1)]


class ModelCard(Section):
    format_version: Literal[1] = 1
    kind: Literal["compact"] = "compact"
    flow: bool = True
    cut_threshold: Threshold = 0.5
    gradual_threshold: Threshold = 0.7


def read_card(folder: Path) -> ModelCard:
    return validate(ModelCard, read_json(folder / CARD_FILE), folder / CARD_FILE)

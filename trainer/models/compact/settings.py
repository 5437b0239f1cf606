"""A compact model's settings: in a recipe, and in its saved folder."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from trainer.detect.calibration import Calibration
from trainer.models.folders import CARD_FILE, model_folder
from transitions.errors import UsageError
from transitions.io.config import Section, validate
from transitions.io.files import read_json
from transitions.picture import Size

ONNX_FILE, WEIGHTS_FILE = "model.onnx", "model.safetensors"
Threshold = Annotated[float, Field(gt=0, lt=1)]
_Side = Annotated[int, Field(ge=32, le=512, multiple_of=4)]
_Rate = Annotated[float, Field(ge=1, le=240)]


class Architecture(Section):
    """All that the network's shape and input depend on."""

    input_size: tuple[_Side, _Side] = (64, 36)
    max_fps: _Rate = 36
    """Of a faster video it sees every second frame, or third."""
    slow_fps: _Rate | None = 4
    """The rate of a second pass, which finds transitions that are too slow for the first."""
    picture_blocks: Annotated[int, Field(ge=0, le=8)] = 1
    """Residual convolutions above the three that halve the picture."""
    motion_features: bool = True
    """Whether it is told the frame rate, and how each step compares with its neighbours."""
    seam_features: bool = True
    """Whether it follows straight edges that cross the whole picture, as those of wipes and slides do."""
    shift_features: bool = True
    """Whether it is told how well each frame matches earlier ones when it is shifted, as in a fast pan."""
    width: Annotated[int, Field(ge=8, le=1024)] = 128
    dilations: tuple[Annotated[int, Field(ge=1, le=256)], ...] = (1, 2, 4, 8, 16, 32, 3, 1, 2, 6, 12, 1)
    """One for each temporal block."""

    @property
    def size(self) -> Size:
        return Size(*self.input_size)


FIRST_ARCHITECTURE = Architecture(
    slow_fps=None,
    picture_blocks=0,
    motion_features=False,
    seam_features=False,
    shift_features=False,
    width=96,
    dilations=(1, 2, 4, 8, 16, 32, 3, 1),
)
"""That of every model of format version 1."""


class ModelCard(Section):
    format_version: Literal[2] = 2
    kind: Literal["compact"] = "compact"
    flow: bool = True
    architecture: Architecture = Architecture()
    calibration: Calibration = Calibration()


class _FirstCard(Section):
    format_version: Literal[1] = 1
    kind: Literal["compact"] = "compact"
    flow: bool = True
    cut_threshold: Threshold = 0.5
    gradual_threshold: Threshold = 0.7


def read_card(folder: Path) -> ModelCard:
    path = folder / CARD_FILE
    values: Any = read_json(path)
    if not isinstance(values, dict) or values.get("format_version", 1) != 1:
        card = validate(ModelCard, values, path)
        if "shift_features" not in card.architecture.model_fields_set:  # written before there were any
            card = card.model_copy(
                update={"architecture": card.architecture.model_copy(update={"shift_features": False})}
            )
        return card
    first = validate(_FirstCard, values, path)
    calibration = Calibration().with_thresholds(first.cut_threshold, first.gradual_threshold)
    return ModelCard(flow=first.flow, architecture=FIRST_ARCHITECTURE, calibration=calibration)


class CompactModel(Section):
    kind: Literal["compact"] = "compact"
    flow: bool = True
    init: str | None = None
    """`bundled` or a model's folder, to fine-tune."""
    architecture: Architecture | None = None
    """By default that of `init`. It may add blocks and features to that, which start out doing nothing."""
    anchor: Annotated[float, Field(ge=0)] | None = None
    """How strongly to stay as sure as `init`, wherever that is right. It keeps fine-tuning from forgetting."""
    row_frames: Annotated[int, Field(ge=16, le=1000)] = 112
    cut_threshold: Threshold | None = None
    gradual_threshold: Threshold | None = None
    """Each replaces the calibration of its kind: a raw score this high becomes 0.5."""

    def card(self) -> ModelCard:
        """Of the model that training starts with."""
        card = read_card(model_folder(self.init)) if self.init else ModelCard(flow=self.flow)
        if card.flow != self.flow:
            raise UsageError(f"model.init was trained with flow={card.flow}; set model.init=null to start afresh")
        calibration = card.calibration.with_thresholds(self.cut_threshold, self.gradual_threshold)
        architecture = self.architecture or card.architecture
        if self.init and "width" not in architecture.model_fields_set:  # trained layers cannot be widened
            architecture = architecture.model_copy(update={"width": card.architecture.width})
        return ModelCard(flow=self.flow, architecture=architecture, calibration=calibration)

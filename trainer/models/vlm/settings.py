"""How a vision-language model is fed: in a recipe, and in its saved folder."""

import math
from typing import Annotated, Literal

from pydantic import Field

from trainer.models.vlm.prompt import PROMPT
from transitions.io.config import Section
from transitions.picture import Size

TINY = "tiny-qwen3vl"
# The released TransVLM fits a 250-frame window into the stock processor's budget for a clip.
_RELEASED_FRAME_PIXELS = 25_165_824 / 250


class Feeding(Section):
    flow: bool = True
    flow_as: Literal["channels", "stream"] = "channels"
    """Fused into the patch embedding, or shown as a second video."""
    size: Annotated[str, Field(pattern=r"^[1-9]\d{1,3}x[1-9]\d{1,3}$")] | None = "416x224"
    """None keeps each video's shape, as the released TransVLM does."""
    fps: Annotated[float, Field(gt=0, le=120)] = 25.0
    window_seconds: Annotated[float, Field(gt=0, le=600)] = 10.0
    time_decimals: Annotated[int, Field(ge=1, le=3)] = 2
    prompt: str = PROMPT
    max_new_tokens: Annotated[int, Field(ge=1)] = 2048
    windows_per_batch: Annotated[int, Field(ge=1)] = 4

    @property
    def channels(self) -> int:
        return 6 if self.flow and self.flow_as == "channels" else 3

    def frame_size(self, shown: Size) -> Size:
        if self.size:
            return Size(*map(int, self.size.split("x")))
        scale = math.sqrt(_RELEASED_FRAME_PIXELS / (shown.width * shown.height))
        return Size(*(max(32, int(side * scale) // 32 * 32) for side in shown))


class VlmCard(Feeding):
    format_version: Literal[1] = 1
    kind: Literal["vlm"] = "vlm"


class Lora(Section):
    rank: Annotated[int, Field(ge=1)] = 32
    alpha: Annotated[int, Field(ge=1)] = 64


class VlmModel(Feeding):
    kind: Literal["vlm"]
    base: str
    """A Hugging Face name, a folder, or `tiny-qwen3vl` for a small one with random weights."""
    size: Annotated[str, Field(pattern=r"^[1-9]\d{1,3}x[1-9]\d{1,3}$")] = "416x224"
    flow_init: Literal["zero", "colour"] = "zero"
    lora: Lora | None = Lora()
    """None trains every weight."""
    gradient_checkpointing: bool = True
    needs_memory_gb: Annotated[float, Field(ge=0)] = 0.0

    @property
    def card(self) -> VlmCard:
        return VlmCard(**self.model_dump(include=set(Feeding.model_fields)))

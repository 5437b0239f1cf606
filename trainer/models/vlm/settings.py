"""How a vision-language model is fed: in a recipe, and in its saved folder."""

import math
from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import Field

from trainer.models.vlm.prompt import PROMPT
from transitions.io.config import Section
from transitions.picture import Size

TINY, FIRST_TINY = "tiny-qwen3vl", "tiny-qwen3vl-0.1.0"
"""The second is the shape that the first release gave it, which that release's checkpoints have."""
# The released TransVLM bounds each frame, and then fits the window into the stock processor's budget for a clip.
_LEAST_FRAME_PIXELS, _MOST_FRAME_PIXELS, _WINDOW_PIXELS = 131_072, 524_288, 25_165_824
_TOKEN_SIDE = 32
_FULL_TRAINING_BYTES = 16
"""For each weight: itself, its gradient and AdamW's two moments, in fp32."""


def _in_tokens(size: Size, scale: float, rounding: Callable[[float], int]) -> Size:
    return Size(*(max(1, rounding(side * scale / _TOKEN_SIDE)) * _TOKEN_SIDE for side in size))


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
        rounded, pixels = _in_tokens(shown, 1, round), shown.width * shown.height
        if rounded.width * rounded.height > _MOST_FRAME_PIXELS:
            return _in_tokens(shown, math.sqrt(_MOST_FRAME_PIXELS / pixels), math.floor)
        if rounded.width * rounded.height < _LEAST_FRAME_PIXELS:
            return _in_tokens(shown, math.sqrt(_LEAST_FRAME_PIXELS / pixels), math.ceil)
        return rounded

    def window_size(self, frame_size: Size, frames: int) -> Size:
        """What a window of that many `frames` is shrunk to. They go in pairs."""
        pixels = max(2, frames - frames % 2) * frame_size.width * frame_size.height
        if self.size or pixels <= _WINDOW_PIXELS:
            return frame_size
        return _in_tokens(frame_size, math.sqrt(_WINDOW_PIXELS / pixels), math.floor)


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
    billion_weights: Annotated[float, Field(ge=0)] = 0.0
    """Of `base`. Without LoRA, they decide how much memory training needs."""

    def memory_gb(self, shards: int) -> float:
        """The least for each process, if FSDP divides the model into that many `shards`."""
        full_gb = 0 if self.lora else _FULL_TRAINING_BYTES * self.billion_weights / shards
        return max(self.needs_memory_gb, round(full_gb))

    @property
    def card(self) -> VlmCard:
        return VlmCard(**self.model_dump(include=set(Feeding.model_fields)))

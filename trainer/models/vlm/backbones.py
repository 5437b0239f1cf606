"""All that differs between the supported models."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from transitions.errors import UsageError
from transitions.picture import Size

Arrays = dict[str, np.ndarray]


class Backbone(Protocol):
    patch_embedding: str
    channels_key: str
    """In the vision config."""
    turn: tuple[str, str]
    """What comes before the video, and between the prompt and the answer."""
    end_token: str
    video_token: str

    def fits(self, size: Size) -> bool: ...
    def show(self, video: np.ndarray, times: Sequence[float], decimals: int) -> tuple[str, Arrays]:
        """A uint8 video of shape (frames, channels, height, width) as prompt text and model inputs."""

    def finish(self, inputs: Arrays, is_video: np.ndarray) -> Arrays:
        """Completes a batch's inputs, given which of its tokens stand for video."""


class Qwen3VL:
    patch_embedding, channels_key = "model.visual.patch_embed.proj", "in_channels"
    turn = ("<|im_start|>user\n", "<|im_end|>\n<|im_start|>assistant\n")
    end_token, video_token = "<|im_end|>", "<|video_pad|>"

    def fits(self, size: Size) -> bool:
        return size.width % 32 == size.height % 32 == 0

    def show(self, video: np.ndarray, times: Sequence[float], decimals: int) -> tuple[str, Arrays]:
        if len(video) % 2:
            video, times = np.concatenate([video, video[-1:]]), [*times, times[-1]]
        frames, channels, height, width = video.shape
        # Patches run by frame pair, 2 x 2 block and place in the block. Each 16-pixel row moves as one 16-byte item.
        rows = video.view(np.complex128).reshape(frames // 2, 2, channels, height // 32, 2, 16, width // 32, 2)
        patches = (
            np.ascontiguousarray(rows.transpose(0, 3, 6, 4, 7, 2, 1, 5)).view(np.uint8).reshape(-1, channels * 512)
        )
        tokens = f"<|vision_start|>{self.video_token * (height * width // 1024)}<|vision_end|>"
        text = "".join(
            f"<{(first + second) / 2:.{decimals}f} seconds>{tokens}" for first, second in zip(times[::2], times[1::2])
        )
        return text, {
            "pixel_values_videos": patches,
            "video_grid_thw": np.array([[frames // 2, height // 16, width // 16]]),
        }

    def finish(self, inputs: Arrays, is_video: np.ndarray) -> Arrays:
        return inputs | {"mm_token_type_ids": 2 * is_video.astype(np.int64)}


class SmolVLM:
    patch_embedding, channels_key = "model.vision_model.embeddings.patch_embedding", "num_channels"
    turn = ("<|im_start|>User:", "<end_of_utterance>\nAssistant:")
    end_token, video_token = "<end_of_utterance>", "<image>"

    def fits(self, size: Size) -> bool:
        return size.width == size.height and size.width % 64 == 0

    def show(self, video: np.ndarray, times: Sequence[float], decimals: int) -> tuple[str, Arrays]:
        tokens = f"<fake_token_around_image>{self.video_token * (video.shape[-1] // 64) ** 2}<fake_token_around_image>"
        return "".join(f"{seconds:.{decimals}f}{tokens}" for seconds in times), {"pixel_values": video}

    def finish(self, inputs: Arrays, is_video: np.ndarray) -> Arrays:
        # Its image features are dealt to the image tokens in order, so all rows' frames can go in as one list.
        return inputs | {"pixel_values": inputs["pixel_values"][None]}


def backbone_of(config: Any, size: Size | None) -> Backbone:
    backbone: Backbone
    if config.model_type == "qwen3_vl":
        backbone = Qwen3VL()
    elif config.model_type == "smolvlm" and config.scale_factor == 4:
        backbone = SmolVLM()
    else:
        raise UsageError(
            f"{config.name_or_path} is a '{config.model_type}' model; Qwen3-VL and the small SmolVLM2s work"
        )
    if size and not backbone.fits(size):
        raise UsageError(f"model.size is {size}; Qwen3-VL needs multiples of 32, and SmolVLM2 a square multiple of 64")
    return backbone

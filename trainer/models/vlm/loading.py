"""Loads a model and its tokenizer, and widens the patch embedding to take flow."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from trainer.models.vlm import tiny
from trainer.models.vlm.backbones import Backbone, backbone_of
from trainer.models.vlm.inputs import Encoder
from trainer.models.vlm.settings import FIRST_TINY, TINY, Feeding
from transitions.errors import InputError, UsageError
from transitions.picture import Size

_TINY_MODELS = (TINY, FIRST_TINY)


@contextmanager
def _naming(base: str) -> Iterator[None]:
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError) as error:
        raise InputError(base, f"the model cannot be loaded: {' '.join(str(error).split())[:300]}") from None


def load_config(base: str) -> Any:
    with _naming(base):
        return (
            tiny.config(base)
            if base in _TINY_MODELS
            else transformers.AutoConfig.from_pretrained(base, trust_remote_code=False)
        )


def load_tokenizer(base: str) -> Any:
    with _naming(base):
        return (
            tiny.tokenizer()
            if base in _TINY_MODELS
            else transformers.AutoTokenizer.from_pretrained(base, trust_remote_code=False)
        )


def load_encoder(base: str, feeding: Feeding) -> Encoder:
    backbone = backbone_of(load_config(base), feeding.frame_size(Size(16, 9)))
    tokenizer = load_tokenizer(base).backend_tokenizer
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return Encoder(feeding, backbone, tokenizer)


def load_model(base: str, dtype: torch.dtype) -> Any:
    models = transformers.AutoModelForImageTextToText
    if base in _TINY_MODELS:
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            return models.from_config(tiny.config(base), dtype=dtype)
    with _naming(base):  # safetensors only: the older format is a pickle
        return models.from_pretrained(base, dtype=dtype, use_safetensors=True, trust_remote_code=False)


class _WholePatchConv3d(nn.Conv3d):
    """Its kernel covers its whole input, so it is a linear layer, which torch runs many times faster."""

    def forward(self, patches: Tensor) -> Tensor:
        return nn.functional.linear(patches.flatten(1), self.weight.flatten(1), self.bias)


def widen(model: Any, backbone: Backbone, channels: int, copy_colour: bool = False) -> nn.Module:
    """Gives the patch embedding that many channels, and returns it. New weights are zero, and change no output."""
    layer = model.get_submodule(backbone.patch_embedding)
    if layer.in_channels > channels:
        raise UsageError("this model has flow fused into it, so it needs flow: true and flow_as: channels")
    if layer.in_channels < channels:
        colour = layer.weight.detach()
        layer.weight = nn.Parameter(torch.cat([colour, colour if copy_colour else torch.zeros_like(colour)], 1))
        layer.in_channels = model.get_submodule(backbone.patch_embedding.rpartition(".")[0]).in_channels = channels
        setattr(model.config.vision_config, backbone.channels_key, channels)
    if isinstance(layer, nn.Conv3d):
        layer.__class__ = _WholePatchConv3d
    assert isinstance(layer, nn.Module)
    return layer


def normalised(inputs: dict[str, Tensor], dtype: torch.dtype) -> dict[str, Tensor]:
    """Pixels travel as bytes, and are scaled to -1..1 on the model's device."""
    return {
        name: value.to(dtype) / 127.5 - 1 if value.dtype == torch.uint8 else value for name, value in inputs.items()
    }

"""A vision-language model's part in the training loop: its loss and its model folder."""

import shutil
from pathlib import Path
from typing import Any

import peft
import torch
from torch import Tensor, nn

from trainer.models.devices import DTYPES
from trainer.models.folders import CARD_FILE
from trainer.models.vlm.backbones import backbone_of
from trainer.models.vlm.inputs import NO_LOSS
from trainer.models.vlm.loading import load_model, load_tokenizer, normalised, widen
from trainer.models.vlm.settings import VlmModel
from transitions.io.files import write_json


def _build(settings: VlmModel, dtype: torch.dtype) -> Any:
    model = load_model(settings.base, dtype)
    patch_embedding = widen(model, backbone_of(model.config, None), settings.channels, settings.flow_init == "colour")
    if settings.lora:
        model = peft.get_peft_model(
            model, peft.LoraConfig(r=settings.lora.rank, lora_alpha=settings.lora.alpha, target_modules="all-linear")
        )
        patch_embedding.requires_grad_(True).float()
    return model


def _count_flow_from_white(layer: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    """Most of a flow picture is white, which is +1. Every flow weight would then step the same way at once, and the sum
    of those steps would drown the motion. Counted from white, a still pixel teaches them nothing.
    """
    return torch.cat([inputs[0][:, :3], inputs[0][:, 3:] - 1], 1)


class VlmLearner(nn.Module):
    saved_files = (CARD_FILE, "config.json", "tokenizer.json", "*.safetensors")

    def __init__(self, settings: VlmModel, precision: str = "no") -> None:
        super().__init__()
        # Only frozen weights can be stored in half precision: small updates would be rounded away.
        self._settings, self._dtype = settings, DTYPES.get(precision, torch.float32) if settings.lora else torch.float32
        self.vlm = _build(settings, self._dtype)
        ending = backbone_of(self.vlm.config, None).patch_embedding
        self._patches = next(name for name, _ in self.named_modules() if name.endswith(ending))
        if settings.channels == 6:
            self.get_submodule(self._patches).register_forward_pre_hook(_count_flow_from_white)
            self.load_state_dict(self._from_plain(self.state_dict()))
        self._no_split_modules = self.vlm._no_split_modules  # what Accelerate wraps for FSDP
        if settings.gradient_checkpointing:
            self.vlm.activation_checkpointing_enable({"use_reentrant": False})

    def tie_weights(self) -> None:
        """Accelerate calls this after it has sharded the model, which parts weights that are one."""
        self.vlm.tie_weights()

    def forward(self, answers: Tensor, **inputs: Tensor) -> Tensor:
        """The loss on the answer alone. Logits are computed only there: for every token they would fill the memory."""
        logits = self.vlm(
            **normalised(inputs, self._dtype), logits_to_keep=answers.shape[1] + 1, use_cache=False
        ).logits
        return nn.functional.cross_entropy(
            logits[:, :-1].flatten(0, 1).float(), answers.flatten(), ignore_index=NO_LOSS
        )

    def _from_plain(self, weights: dict[str, Tensor], direction: int = 1) -> dict[str, Tensor]:
        """The weights that give a stock model's output when flow is counted from white; with -1, the way back."""
        flow, bias = weights[f"{self._patches}.weight"][:, 3:], f"{self._patches}.bias"
        return weights | {bias: weights[bias] + direction * flow.flatten(1).sum(1)}

    def save(self, weights: dict[str, Tensor], folder: Path) -> None:
        """A plain transformers folder, with any adapters merged in."""
        model = _build(self._settings, self._dtype)
        unexpected = model.load_state_dict(
            {name.removeprefix("vlm."): value for name, value in self._from_plain(weights, -1).items()}, strict=False
        ).unexpected_keys
        assert not unexpected, unexpected
        (model.merge_and_unload() if self._settings.lora else model).to(self._dtype).save_pretrained(folder)
        load_tokenizer(self._settings.base).save_pretrained(folder)
        write_json(folder / CARD_FILE, self._settings.card.model_dump())
        for file in folder.glob("*.safetensors"):  # written so that only their owner can read them
            shutil.copymode(folder / CARD_FILE, file)

"""The compact network's part in the training loop: its loss and its model folder."""

import logging
import warnings
from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from trainer.detect.scores import CUTS, GRADUALS
from trainer.models.compact.inputs import network_inputs
from trainer.models.compact.network import Network
from trainer.models.compact.settings import ONNX_FILE, WEIGHTS_FILE, ModelCard, read_card
from trainer.models.folders import CARD_FILE
from transitions.errors import InputError
from transitions.io.files import write_json
from transitions.picture import BLACK, solid

_FAMILY_WEIGHT = 0.2
_SURE_MARGIN, _PLAIN_STEP_WEIGHT = 8.0, 0.1
"""Steps that are no transition are ten times as many as the others."""


def _log_sum(logits: Tensor, mask: Tensor) -> Tensor:
    return logits.masked_fill(~mask, -1e4).logsumexp(-1)


def _margins(logits: Tensor, is_right: Tensor) -> Tensor:
    """The log odds of being right."""
    return _log_sum(logits, is_right) - _log_sum(logits, ~is_right)


class CompactLearner(nn.Module):
    saved_files = (CARD_FILE, ONNX_FILE, WEIGHTS_FILE)

    def __init__(self, card: ModelCard, init: Path | None, *, keeps_statistics: bool = False) -> None:
        super().__init__()
        self.network, self._card, self._keeps_statistics = Network(card), card, keeps_statistics
        self._anchor: tuple[Network, float] | None = None
        if init:
            try:
                surplus = self.network.load_state_dict(load_file(init / WEIGHTS_FILE), strict=False).unexpected_keys
                if surplus:
                    raise RuntimeError(f"model.architecture has no place for {surplus[0]}")
            except (SafetensorError, RuntimeError) as error:
                raise InputError(init / WEIGHTS_FILE, f"not this network's weights: {error}") from None

    def train(self, mode: bool = True) -> Self:
        """Normalising by a few videos' statistics would undo a trained network before it has learnt anything."""
        return super().train(mode and not self._keeps_statistics)

    def anchor_to(self, start: Path, strength: float) -> None:
        """Adds to the loss, at that `strength`, for being less sure than the model in `start` where that is right."""
        network = CompactLearner(self._card, start).network.eval().requires_grad_(False)
        self._anchor = network, strength  # in a tuple, so that it is neither trained nor saved

    def forward(self, allowed: Tensor, weights: Tensor, **inputs: Tensor) -> Tensor:
        """The loss: mostly on none, cut or gradual, and a little on the family."""
        log_probabilities = self.network(**inputs).float().log_softmax(-1)
        same_kind = allowed.clone()
        for kind in (CUTS, GRADUALS):
            same_kind[..., kind] = allowed[..., kind].any(-1, keepdim=True)
        kind_loss, family_loss = (-_log_sum(log_probabilities, mask) for mask in (same_kind, allowed))
        losses = torch.lerp(kind_loss, family_loss, _FAMILY_WEIGHT)
        if self._anchor:
            network, strength = self._anchor
            earlier = _margins(network.to(weights.device)(**inputs).float(), same_kind).clamp(max=_SURE_MARGIN)
            lost = (earlier - _margins(log_probabilities, same_kind)).relu() * (earlier > 0)
            losses = losses + strength * lost * torch.where(allowed[..., 0], _PLAIN_STEP_WEIGHT, 1.0)
        return (losses * weights).mean()

    def save(self, weights: dict[str, Tensor], folder: Path) -> None:
        weights = {name.removeprefix("network."): value.cpu().contiguous() for name, value in weights.items()}
        network = Network(self._card)
        network.load_state_dict(weights)
        (folder / WEIGHTS_FILE).write_bytes(save(weights))  # save_file would let only its owner read it
        _export(network, self._card, folder / ONNX_FILE)
        write_json(folder / CARD_FILE, self._card.model_dump())


def save_blend(start: Path, trained: Path, share: float, folder: Path) -> None:
    """Saves in `folder` the model that lies that `share` of the way from `start` to one that was `trained` from it."""
    learner = CompactLearner(read_card(trained), start)
    weights = learner.network.state_dict()
    for name, value in load_file(trained / WEIGHTS_FILE).items():
        weights[name] = weights[name].lerp(value, share) if value.is_floating_point() else value
    folder.mkdir(parents=True, exist_ok=True)
    learner.save(weights, folder)


class _Probabilities(nn.Module):
    def __init__(self, network: Network, names: list[str]) -> None:
        super().__init__()
        self.network, self._names = network, names

    def forward(self, *inputs: Tensor) -> Tensor:
        probabilities: Tensor = self.network(**dict(zip(self._names, inputs))).softmax(-1)
        return probabilities


def _export(network: Network, card: ModelCard, path: Path) -> None:
    example = network_inputs(solid(card.architecture.size, BLACK)[None].repeat(40, 0), 25, card)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Probabilities(network, list(example)).eval(),
            tuple(torch.from_numpy(value[None].copy()) for value in example.values()),
            input_names=list(example),
            output_names=["probabilities"],
            dynamic_shapes=(({1: torch.export.Dim.DYNAMIC},) * len(example),),
            verbose=False,
        )
    assert program
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of the machine that trained it
    program.save(path, external_data=False)

"""A checkpoint: weights and optimiser state in one safetensors file, so that nothing is ever unpickled."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from accelerate import Accelerator
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch.distributed.checkpoint import state_dict as states

from transitions.errors import EngineError, InputError
from transitions.io.files import replacing, scratch_in, writing

if TYPE_CHECKING:
    from trainer.models.compact.learner import CompactLearner
    from trainer.models.vlm.learner import VlmLearner

_FORMAT_VERSION = "2"
# These read plain, DDP and FSDP models alike. Frozen weights are left out: they come from where they first came from.
_WHOLE = states.StateDictOptions(full_state_dict=True, cpu_offload=True, ignore_frozen_params=True, strict=False)


@contextmanager
def _named_write_failures(path: Path) -> Iterator[None]:
    """safetensors raises no `OSError`, even for a full disk."""
    try:
        yield
    except SafetensorError as error:
        raise EngineError(f"{path} cannot be written ({error}); make room, and the same command resumes") from None


def trained_weights(model: torch.nn.Module) -> dict[str, Any]:
    """Every process must call this; the first gets the weights."""
    weights = states.get_model_state_dict(model, options=_WHOLE)
    # Torch drops a frozen weight only under the first of its names, and tied embeddings have two.
    for name, parameter in model.named_parameters(remove_duplicate=False):
        if not parameter.requires_grad:
            weights.pop(name.removeprefix("module."), None)
    return weights


def save(
    path: Path, step: int, accelerator: Accelerator, model: torch.nn.Module, optimiser: torch.optim.Optimizer
) -> None:
    weights = trained_weights(model)
    moments: Any = states.get_optimizer_state_dict(model, optimiser, options=_WHOLE)
    if accelerator.is_main_process:
        tensors = {f"model/{name}": value for name, value in weights.items()}
        tensors |= {
            f"optimiser/{name}/{key}": value for name, state in moments["state"].items() for key, value in state.items()
        }
        scaler = accelerator.scaler.state_dict() if accelerator.scaler else None
        facts = json.dumps({"step": step, "groups": moments["param_groups"], "scaler": scaler})
        with replacing(path) as scratch:
            copies = {name: value.clone(memory_format=torch.contiguous_format) for name, value in tensors.items()}
            with _named_write_failures(path):
                save_file(copies, scratch, {"format_version": _FORMAT_VERSION, "facts": facts})


def save_model(learner: CompactLearner | VlmLearner, weights: dict[str, Any], folder: Path) -> None:
    """Saves a `learner` with these `weights` in `folder`. Files that are there stay: the card may be edited."""

    def is_there(pattern: str) -> bool:
        return any(path.stat().st_size for path in folder.glob(pattern))

    if all(map(is_there, learner.saved_files)):
        return
    scratch = scratch_in(folder.parent)
    scratch.mkdir()
    with writing(folder), _named_write_failures(folder):
        learner.save(weights, scratch)
    if not folder.exists():
        scratch.rename(folder)  # so that it appears whole
    for path in [path for path in scratch.glob("*") if not is_there(path.name)]:
        path.replace(folder / path.name)


def load(path: Path, accelerator: Accelerator, model: torch.nn.Module, optimiser: torch.optim.Optimizer) -> int:
    """Restores the state, and returns the number of steps done."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        tensors = load_file(path)
    except SafetensorError as error:
        raise InputError(path, f"the checkpoint is damaged ({error}); delete it to start again") from None
    if metadata.get("format_version") != _FORMAT_VERSION:
        raise InputError(path, f"this release reads checkpoints of format version {_FORMAT_VERSION}")
    facts = json.loads(metadata["facts"])
    weights: dict[str, Any] = {}
    moments: dict[str, Any] = {}
    for name, value in tensors.items():
        part, parameter, *key = name.split("/")
        if part == "model":
            weights[parameter] = value
        else:
            moments.setdefault(parameter, {})[key[0]] = value
    states.set_model_state_dict(model, weights, options=_WHOLE)
    states.set_optimizer_state_dict(
        model, optimiser, {"state": moments, "param_groups": facts["groups"]}, options=_WHOLE
    )
    if accelerator.scaler and facts["scaler"]:
        accelerator.scaler.load_state_dict(facts["scaler"])
    return int(facts["step"])

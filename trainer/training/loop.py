"""The one training loop, on Accelerate. A learner is a module whose `forward(**batch)` returns the loss."""

import ctypes
import math
import platform
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState

from trainer.models.devices import usual_precision
from trainer.training import checkpoint
from trainer.training.mix import Batch
from trainer.training.muon import Muon
from trainer.training.recipe import CHECKPOINT_FILE, Training
from transitions.errors import EngineError


class Step(NamedTuple):
    done: int
    loss: float
    waiting_share: float
    """Of the time so far, how much went on waiting for batches."""


def reuse_freed_memory() -> None:
    """By default glibc hands every large tensor back to the system, and a CPU step loses a quarter to page faults."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)


def start_accelerator(settings: Training, out: Path, is_large: bool) -> Accelerator:
    precision = usual_precision(is_large) if settings.precision == "auto" else settings.precision
    AcceleratorState._reset_state()  # it would hold this process to the precision of its first run
    return Accelerator(
        cpu=not torch.accelerator.is_available(),
        mixed_precision="no" if precision == "fp32" else precision,
        log_with="tensorboard",
        project_dir=out,
    )


def learning_rate(settings: Training, step: int) -> float:
    """Linear warm-up, then a cosine to zero."""
    warmed = min(1, (step + 1) / max(1, settings.warmup_share * settings.steps))
    return settings.learning_rate * warmed * (1 + math.cos(math.pi * step / settings.steps)) / 2


def make_optimiser(learner: torch.nn.Module, settings: Training) -> torch.optim.Optimizer:
    trained = [parameter for parameter in learner.parameters() if parameter.requires_grad]
    layers = [parameter for parameter in trained if parameter.ndim > 1]
    others = [parameter for parameter in trained if parameter.ndim <= 1]
    groups = [{"params": layers, "weight_decay": settings.weight_decay}, {"params": others, "weight_decay": 0.0}]
    rule = Muon if settings.optimiser == "muon" else torch.optim.AdamW
    return rule([group for group in groups if group["params"]], betas=(0.9, 0.98))


class Trainer:
    def __init__(
        self, learner: torch.nn.Module, settings: Training, seed: int, accelerator: Accelerator, out: Path
    ) -> None:
        self._settings, self._seed, self._accelerator = settings, seed, accelerator
        self._checkpoint = out / CHECKPOINT_FILE
        self._model, self._optimiser = accelerator.prepare(learner, make_optimiser(learner, settings))
        self._state = (accelerator, self._model, self._optimiser.optimizer)
        self.done = checkpoint.load(self._checkpoint, *self._state) if self._checkpoint.exists() else 0

    def weights(self) -> dict[str, Any]:
        return checkpoint.trained_weights(self._model)

    def run(self, fetch: Callable[[Iterable[int]], Iterator[Batch]]) -> Iterator[Step]:
        """`fetch` turns batch numbers into batches. Each process has its own numbers, and as many as any other."""
        settings, accelerator = self._settings, self._accelerator
        processes, per_step = accelerator.num_processes, settings.accumulation * accelerator.num_processes
        batches = fetch(range(self.done * per_step + accelerator.process_index, settings.steps * per_step, processes))
        accelerator.init_trackers("tensorboard")
        self._model.train()
        started, waited_seconds = None, 0.0
        for step in range(self.done, settings.steps):
            torch.manual_seed((self._seed * settings.steps + step) * processes + accelerator.process_index)
            for group in self._optimiser.param_groups:
                group["lr"] = learning_rate(settings, step)
            loss = 0.0
            for part in range(settings.accumulation):
                asked = time.perf_counter()
                batch = next(batches)
                waited_seconds += time.perf_counter() - asked if started else 0  # the first includes start-up
                started = started or time.perf_counter()
                loss += self._accumulate(batch, last=part == settings.accumulation - 1)
            if not math.isfinite(loss):
                raise EngineError(f"the loss is {loss} at step {step + 1}; try a lower training.learning_rate")
            accelerator.clip_grad_norm_(self._model.parameters(), settings.max_gradient_norm)
            self._optimiser.step()
            self._optimiser.zero_grad()
            self.done = step + 1
            report = Step(self.done, loss, waited_seconds / (time.perf_counter() - (started or 0)))
            logged = {
                "loss": loss,
                "learning_rate": learning_rate(settings, step),
                "waiting_share": report.waiting_share,
            }
            accelerator.log(logged, self.done)
            if self.done % settings.checkpoint_steps == 0 or self.done == settings.steps:
                checkpoint.save(self._checkpoint, self.done, *self._state)
            yield report

    def _accumulate(self, batch: Batch, last: bool) -> float:
        tensors = {name: torch.as_tensor(value, device=self._accelerator.device) for name, value in batch.items()}
        with nullcontext() if last else self._accelerator.no_sync(self._model):
            loss = self._model(**tensors) / self._settings.accumulation
            self._accelerator.backward(loss)
        return float(self._accelerator.reduce(loss.detach(), "mean"))

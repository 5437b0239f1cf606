"""`engine train`: wires a recipe's model and data to the training loop, then evaluates."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engine.jobs import Workers, worker_count
from engine.lanes import Crash
from engine.progress import note, progress_bar
from engine.training_data import TrainingData, open_data
from trainer.detection import Detection, timed_detection
from trainer.models import ModelChoice
from trainer.scoring.report import Report, score
from trainer.training.labelled import LabelledVideos
from trainer.training.learners import make_batcher, make_learner, require_room
from trainer.training.mix import Batch
from trainer.training.recipe import Recipe, load_recipe
from transitions.errors import EngineError
from transitions.files import digest
from transitions.folders import claimed
from transitions.labels import write_label_file
from transitions.storage import local_path

if TYPE_CHECKING:
    from accelerate import Accelerator

# These may change between the runs of one training without changing its result.
_FREE_SETTINGS = {"out": True, "evaluation": True, "training": {"loaders", "checkpoint_steps"}, "data": {"cache_gb"}}
_STARVED_SHARE = 0.25
_SECONDS_BEFORE_GIVING_UP = 1800


@dataclass(frozen=True)
class TrainResult:
    model: Path
    reports: dict[str, Report]
    """By "<evaluation set>/before" and "<evaluation set>/after". Empty in all processes but the first."""


def train(recipe: str | Path, overrides: Iterable[str] = ()) -> TrainResult:
    """Trains, or resumes, the recipe's model. Each override is `dotted.key=value`."""
    settings = load_recipe(Path(recipe), overrides)
    local_path(settings.out)
    require_room(settings)
    data = open_data(settings, make_batcher(settings))
    from trainer.training.loop import start_accelerator

    accelerator = start_accelerator(settings.training, settings.out)
    identity = settings.model_dump(mode="json", exclude=_FREE_SETTINGS)  # type: ignore[arg-type]
    identity |= {"processes": accelerator.num_processes, "footage": digest(data.footage)}
    run = {"format_version": 1, "settings": identity}
    with claimed(settings.out, "run.json", run, "out=") if accelerator.is_main_process else nullcontext():
        accelerator.wait_for_everyone()
        try:
            stages = _fit(settings, data, accelerator)
        finally:
            accelerator.end_training()
            accelerator.free_memory()  # evaluation loads the model again
        reports = {}
        for name, videos in data.evaluation_sets.items() if accelerator.is_main_process else ():
            for stage, model in stages.items():
                reports[f"{name}/{stage}"] = _evaluate(videos, ModelChoice(model), settings, name, stage)
    return TrainResult(settings.out / "model", reports)


def _fit(settings: Recipe, data: TrainingData, accelerator: "Accelerator") -> dict[str, Path]:
    """Returns the model folders to evaluate, by stage."""
    import torch

    from trainer.training.checkpoint import named_write_failures
    from trainer.training.loop import Trainer, reuse_freed_memory

    cores = max(1, worker_count(None) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
    on_cpu = accelerator.device.type == "cpu"
    loaders = settings.training.loaders or max(1, cores // 2 if on_cpu else cores - 1)
    torch.set_num_threads(max(1, cores - loaders))
    if on_cpu:
        reuse_freed_memory()
    torch.manual_seed(settings.seed)
    learner = make_learner(settings, accelerator.mixed_precision == "bf16")

    def save(weights: dict[str, torch.Tensor], folder: Path) -> Path:
        if accelerator.is_main_process and not folder.exists():
            scratch = folder.with_name(f".{folder.name}")
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            with named_write_failures(folder):
                learner.save(weights, scratch)
            scratch.rename(folder)
        return folder

    stages = {"before": save(learner.state_dict(), settings.out / "initial")} if settings.evaluation.before else {}
    trainer = Trainer(learner, settings.training, settings.seed, accelerator, settings.out)
    with Workers(data.mix, loaders, lambda number: _SECONDS_BEFORE_GIVING_UP) as pool:

        def fetch(numbers: Iterable[int]) -> Iterator[Batch]:
            for number, batch in pool.map(numbers):
                if isinstance(batch, Crash):
                    raise EngineError(f"batch {number} could not be made: {batch.reason}; is data.cache_gb too high?")
                yield batch

        with progress_bar(settings.training.steps, "steps", trainer.done, f"Training on {accelerator.device}") as bar:
            bar.disable = not accelerator.is_main_process
            step = None
            for step in trainer.run(fetch):
                bar.set_postfix_str(f"loss {step.loss:.4f}, waiting for data {step.waiting_share:.0%}", refresh=False)
                bar.update()
    if step and step.waiting_share > _STARVED_SHARE and accelerator.is_main_process:
        note(f"The model waited for data {step.waiting_share:.0%} of the time; more training.loaders would help.")
    return stages | {"after": save(trainer.weights(), settings.out / "model")}


def _evaluate(videos: LabelledVideos, choice: ModelChoice, settings: Recipe, name: str, stage: str) -> Report:
    windowing = choice.windowing(settings.evaluation.window_seconds, settings.evaluation.stride_seconds)
    count = len(videos.tiers)
    numbers = np.linspace(0, count - 1, min(count, settings.evaluation.max_videos)).round().astype(int).tolist()
    truth, predicted, run_seconds = {}, {}, 0.0

    def patience_seconds(number: int) -> float:
        return _SECONDS_BEFORE_GIVING_UP + 10 * float(videos.seconds[number])

    def examine(number: int) -> tuple[Detection, float]:
        return timed_detection(videos.video(number), choice.detector, windowing)

    with (
        Workers(examine, worker_count(choice.workers(None)), patience_seconds if choice.patience else None) as pool,
        progress_bar(len(numbers), "videos", 0, f"Evaluating {name}, {stage}") as bar,
    ):
        for number, result in pool.map(numbers):
            video = videos.describe(number)
            if isinstance(result, Crash):
                raise EngineError(f"{video.name} could not be evaluated: {result.reason}")
            truth[video.name], predicted[video.name] = videos.truth(number), result[0].labels
            run_seconds += result[1]
            bar.update()
    report, folder = score(truth, predicted, stage, run_seconds), settings.out / "evaluation" / name / stage
    report.save(folder, name)
    write_label_file(folder / "predictions.json", predicted)
    return report

"""Runs the training loop on a recipe's data, and scores the models that it saves."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch
from accelerate import Accelerator

from engine.jobs.progress import progress_bar
from engine.jobs.run import Job, Task, results, worker_count
from engine.wiring.detection import detect_all
from engine.wiring.inputs import fingerprints_of
from engine.wiring.training_data import TrainingData
from trainer.detect.scores import Scores
from trainer.models.choice import ModelChoice
from trainer.models.compact.settings import CompactModel, read_card
from trainer.models.folders import CARD_FILE, model_files, model_folder
from trainer.scoring.report import Report, score
from trainer.training.calibrating import fit_calibration, scores_of
from trainer.training.checkpoint import save_model
from trainer.training.labelled import LabelledVideos
from trainer.training.learners import START_FOLDER, keep_starting_card, make_learner
from trainer.training.loop import Trainer, reuse_freed_memory
from trainer.training.mix import Batch
from trainer.training.recipe import Recipe
from transitions.errors import EngineError, log
from transitions.io.files import digest, write_json, write_text
from transitions.labels import VideoLabels, write_label_file
from transitions.sources.fingerprint import short

# These may change between the runs of one training without changing its result.
_FREE_SETTINGS: Any = {
    "out": True,
    "evaluation": True,
    "model": {"billion_weights"},
    "training": {"loaders", "checkpoint_steps"},
    "data": {"cache_gb"},
}
_STARVED_SHARE = 0.25
_LOADER_GB = 0.5
"""Besides its cache."""


def run_identity(recipe: Recipe, data: TrainingData, processes: int) -> dict[str, Any]:
    """All that the weights depend on, when that many `processes` train the `recipe` on its `data`."""
    identity = recipe.model_dump(mode="json", exclude=_FREE_SETTINGS)
    if recipe.training.optimiser == "adamw":
        del identity["training"]["optimiser"]  # runs of the first release name none
    footage = {name: sorted(set(map(short, source.fingerprints))) for name, source in data.sources.items()}
    identity |= {"processes": processes, "footage": digest(footage)}
    identity["videos and labels"] = {name: source.identity for name, source in data.sources.items()}
    # A model that is given by name is left out, so that a run can be resumed after an upgrade.
    start = recipe.model.init if isinstance(recipe.model, CompactModel) else recipe.model.base
    if start not in (None, "bundled") and Path(start).is_dir():
        identity["initial weights"] = digest(fingerprints_of(model_files(model_folder(start))))
    return identity


def default_loaders(recipe: Recipe, cores: int) -> int:
    """One for each of these `cores`, as far as their caches fit into half of this process's share of the memory."""
    memory_gb = psutil.virtual_memory().total / 1e9 / int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return max(1, min(cores, int(memory_gb / 2 / (recipe.data.cache_gb + _LOADER_GB))))


def fit(recipe: Recipe, data: TrainingData, accelerator: Accelerator) -> dict[str, Path]:
    """Trains the `recipe`'s model on its `data`. Returns the model folders to evaluate, by stage."""
    cores = max(1, worker_count(None) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
    on_cpu, is_first = accelerator.device.type == "cpu", accelerator.is_main_process
    loaders = recipe.training.loaders or default_loaders(recipe, cores // 2 if on_cpu else cores - 1)
    torch.set_num_threads(max(1, cores - loaders))
    if on_cpu:
        reuse_freed_memory()
    torch.manual_seed(recipe.seed)
    learner = make_learner(recipe, accelerator.mixed_precision)
    if is_first:
        keep_starting_card(recipe)
    stages = {"before": recipe.out / "initial"} if recipe.evaluation.before else {}
    if stages and is_first:
        save_model(learner, learner.state_dict(), stages["before"])
    trainer = Trainer(learner, recipe.training, recipe.seed, accelerator, recipe.out)

    title = f"Training on {accelerator.device}" if is_first else None
    with ExitStack() as stack, progress_bar(recipe.training.steps, title, trainer.done) as bar:

        def fetch(numbers: Iterable[int]) -> Iterator[Batch]:
            tasks = (Task(f"batch {number}", number) for number in numbers)
            job = Job(data.mix, tasks, slowness=2, in_order=True, is_heavy=True)
            return (batch for _, batch in stack.enter_context(closing(results(job, loaders))))

        waiting_share = 0.0
        for _, loss, waiting_share in trainer.run(fetch):
            bar.set_postfix_str(f"loss {loss:.4f}, waiting for data {waiting_share:.0%}", refresh=False)
            bar.update()
    weights = trainer.weights()
    if is_first:
        save_model(learner, weights, recipe.out / "model")
        if waiting_share > _STARVED_SHARE:
            log.info(
                "The model waited for data %.0f%% of the time; more training.loaders would help.", 100 * waiting_share
            )
    return stages | {"after": recipe.out / "model"}


def _tasks(videos: LabelledVideos, numbers: Iterable[int]) -> Iterator[Task[Path | bytes]]:
    for number in numbers:
        video = videos.video(number)
        yield Task(videos.describe(number).name, video, video if isinstance(video, Path) else None)


def _scores_of(choice: ModelChoice, video: Path | bytes) -> Scores:
    return scores_of(video, choice.detector)


def calibrate(recipe: Recipe, sets: Mapping[str, LabelledVideos], model: Path) -> None:
    """Fits the calibration in the `model`'s card to those of the `sets` that the `recipe` names, unless it is done."""
    names, card = [name for name in recipe.evaluation.calibrate_on if name in sets], read_card(model)
    if not names or card.calibration != read_card(recipe.out / START_FOLDER).calibration:
        return
    scored = []
    for name in names:
        videos, answers = sets[name], _answers(recipe, name, sets[name])
        tasks = _tasks(videos, answers)
        job = Job(
            partial(_scores_of, ModelChoice(model)), tasks, title="Calibrating", total=len(answers), in_order=True
        )
        scored += [(scores, labels) for (_, scores), labels in zip(results(job, None), answers.values(), strict=True)]
    calibration = fit_calibration(scored, card.calibration)
    write_json(model / CARD_FILE, card.model_copy(update={"calibration": calibration}).model_dump())


def _answers(recipe: Recipe, name: str, videos: LabelledVideos) -> dict[int, VideoLabels]:
    """The labels of as many `videos` as the `recipe` evaluates, by their number."""
    count = len(videos.tiers)
    numbers = np.linspace(0, count - 1, min(count, recipe.evaluation.max_videos)).round().astype(int).tolist()
    answers = {number: labels for number in numbers if (labels := videos.answers(number))}
    if len(answers) < len(numbers):
        log.warning(
            "%d videos of the evaluation set '%s' are left out: nobody has labelled them.",
            len(numbers) - len(answers),
            name,
        )
    return answers


def evaluate_stages(recipe: Recipe, name: str, videos: LabelledVideos, stages: dict[str, Path]) -> dict[str, Report]:
    """Scores each of the models in `stages` on the `recipe`'s evaluation set of that `name`, and saves the scores."""
    settings, answers = recipe.evaluation, _answers(recipe, name, videos)
    truth = {videos.describe(number).name: labels for number, labels in answers.items()}
    reports = {}
    for stage, model in stages.items() if truth else ():
        choice, tasks = ModelChoice(model), _tasks(videos, answers)
        windowing = choice.windowing(settings.window_seconds, settings.stride_seconds)
        result = detect_all(tasks, len(truth), choice, windowing, None, None)
        if result.skipped:
            raise EngineError(f"{len(result.skipped)} videos of '{name}' could not be read, so there is no fair score")
        predicted = {key: detection.labels for key, detection in result.videos.items()}
        report, folder = score(truth, predicted, stage, result.run_seconds), recipe.out / "evaluation" / name / stage
        for file, text in report.files(name).items():
            write_text(folder / file, text)
        write_label_file(folder / "predictions.json", predicted)
        reports[f"{name}/{stage}"] = report
    return reports

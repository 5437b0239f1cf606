"""`engine train`."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from engine.wiring.training_data import open_data
from trainer.scoring.report import Report
from trainer.training.learners import make_batcher, require_room
from trainer.training.model_card import describe_trained, write_readme
from trainer.training.recipe import RUN_FILE, Recipe, load_recipe
from transitions.errors import EngineError, log
from transitions.io.folders import Claim, claimed
from transitions.io.storage import local_path


@dataclass(frozen=True)
class TrainResult:
    model: Path
    reports: dict[str, Report]
    """By "<evaluation set>/before" and "<evaluation set>/after". Empty in all processes but the first."""


def train(recipe: str | Path, overrides: Iterable[str] = ()) -> TrainResult:
    """Trains a model, or resumes its training, and then evaluates it.

    Args:
        recipe: The YAML file that names the model, the data and the run's folder.
        overrides: Changes to it, each "dotted.key=value" with the value in YAML.
    """
    return train_by(load_recipe(Path(recipe), overrides))


def train_by(settings: Recipe) -> TrainResult:
    """`train`, for a recipe that is loaded."""
    folder = local_path(settings.out)
    require_room(settings)
    data = open_data(settings, make_batcher(settings))
    # These need torch, and `require_room` has only now seen that it is there.
    from torch import OutOfMemoryError

    from engine.wiring.training import calibrate, evaluate_stages, fit, run_identity
    from trainer.training.loop import start_accelerator

    accelerator = start_accelerator(settings.training, folder, is_large=settings.model.kind == "vlm")
    identity = run_identity(settings, data, accelerator.num_processes)
    claim = Claim(folder / RUN_FILE, {"format_version": 2, "settings": identity}, option="out=")
    reports: dict[str, Report] = {}
    with claimed(claim) if accelerator.is_main_process else nullcontext():
        if claim.found_version == 1:
            log.warning("%s does not record its labels or initial weights, so they are taken to be unchanged.", folder)
        accelerator.wait_for_everyone()
        try:
            stages = fit(settings, data, accelerator)
        except OutOfMemoryError:
            advice = "lower training.batch_size and raise training.accumulation, in another out="
            raise EngineError(f"{accelerator.device} ran out of memory; {advice}") from None
        finally:
            accelerator.end_training()
            accelerator.free_memory()  # evaluation loads the model again
        if accelerator.is_main_process and settings.evaluation.calibrate_on:
            calibrate(settings, data.evaluation_sets, stages["after"])
        for name, videos in data.evaluation_sets.items() if accelerator.is_main_process else ():
            reports |= evaluate_stages(settings, name, videos, stages)
        if accelerator.is_main_process:
            amounts = {name: source.amount for name, source in data.sources.items()}
            write_readme(stages["after"], describe_trained(settings, amounts, reports))
    return TrainResult(folder / "model", reports)

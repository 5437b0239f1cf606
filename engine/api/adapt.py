"""`engine adapt`."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from engine.api.train import train_by
from engine.jobs.run import Job, results
from engine.wiring.detection import file_tasks
from engine.wiring.inputs import contents_of, fingerprints_of, list_videos
from engine.wiring.labelled import Labelled, find_mistakes, read_labelled, with_durations
from trainer.extras import require_extra
from trainer.models.choice import ModelChoice
from trainer.models.folders import model_files, model_folder
from trainer.scoring.report import Report, score
from trainer.training.adapting import SHARES, Parts, choose, hold_back, segments_by_model
from trainer.training.model_card import describe_adapted, write_readme
from trainer.training.recipe import RECIPES, Recipe, load_recipe
from transitions.errors import InputError, UsageError, log
from transitions.io.files import digest, replacing
from transitions.io.folders import Claim, claimed
from transitions.io.storage import local_path, remove
from transitions.labels import VideoLabels, write_label_file


@dataclass(frozen=True)
class AdaptResult:
    model: Path
    share: float
    """How far it lies from the starting weights towards the trained ones. At 0 it is the model that it began with."""
    before: Report
    after: Report
    """Both on what was held back."""


def adapt(
    videos: str | Path,
    overrides: Iterable[str] = (),
    *,
    labels: str | Path = "labels.json",
    out: str | Path = "runs/adapted",
    model: str | Path | None = None,
) -> AdaptResult:
    """Fine-tunes a detector on your own labelled videos. The result is never worse on those that it holds back.

    Args:
        videos: A video, or a folder of them.
        overrides: Changes to recipes/adapt.yaml, each "dotted.key=value".
        labels: Their labels, in any format that `compare` reads.
        out: The run's folder. The same call resumes.
        model: The compact model to start from; by default the bundled detector.
    """
    folder, choice, overrides = local_path(out), ModelChoice(model), list(overrides)
    if not choice.scores_frames:
        raise UsageError("only a compact model can be adapted; `engine train` takes the other kinds")
    require_extra("train")
    labelled = with_durations(_by_own_ids(read_labelled(videos, Path(labels)), videos))
    contents = contents_of(labelled.paths.values())
    parts = hold_back(labelled.labels, {name: contents[path].source for name, path in labelled.paths.items()})
    if not parts.held_back:
        raise InputError(labels, "no video is complete, so none can judge the result; finish some in `engine label`")
    start = model_folder(model)
    identity = {
        "videos and labels": digest([(contents[path], labelled.labels[name]) for name, path in labelled.paths.items()]),
        "model": digest(fingerprints_of(model_files(start))),
        "overrides": overrides,
    }
    with claimed(Claim(folder / "adapt.json", {"format_version": 1, "settings": identity})):
        recipe = _recipe(Path(videos), Labelled(parts.fitted, labelled.paths), choice, folder, overrides)
        write_label_file(folder / "fitted.json", parts.fitted)
        write_label_file(folder / "held_back.json", parts.held_back)
        candidates = _candidates(start, train_by(recipe).model, folder / "candidates")
        reports = _judge(candidates, parts, labelled.paths)
        best = choose(reports)
        result = AdaptResult(folder / "model", SHARES[best], reports[0], reports[best])
        for path in model_files(candidates[best]):
            with replacing(result.model / path.name) as scratch:
                shutil.copyfile(path, scratch)
        write_readme(result.model, describe_adapted(recipe, parts, result.share, result.before, result.after))
        remove(folder / "candidates")
    return result


def _by_own_ids(labelled: Labelled, videos: str | Path) -> Labelled:
    """A public dataset names its videos otherwise than the label files that are written here."""
    ids = {path: name for name, path in list_videos(videos).items()}
    labels = {ids[path]: labelled.labels[name] for name, path in labelled.paths.items()}
    return Labelled(labels, {ids[path]: path for path in labelled.paths.values()})


def _recipe(videos: Path, fitted: Labelled, choice: ModelChoice, folder: Path, overrides: list[str]) -> Recipe:
    start, label_file = str(choice.model or "bundled"), folder / "fitted.json"
    own = {"videos": videos, "labels": label_file}
    mistakes = find_mistakes(fitted._replace(paths={name: fitted.paths[name] for name in fitted.labels}), choice, None)
    count = sum(len(each.misses) + len(each.false_alarms) for each in mistakes.values())
    log.info("The model makes %d mistakes in the %d videos that it will train on.", count, len(fitted.labels))
    sources: dict[str, Any] = {
        "labelled": own,
        "mistakes": own | {"mistakes_of": start} if count else None,
        "own_shots": {"synth": {"shots": videos, "labels": label_file}},
    }
    filled_in = {"out": folder / "training", "model": {"init": start}, "data": {"sources": sources}}
    return load_recipe(RECIPES / "adapt.yaml", overrides, filled_in)


def _candidates(start: Path, trained: Path, folder: Path) -> list[Path]:
    """A model for each of `SHARES`."""
    from trainer.models.compact.learner import save_blend  # needs torch

    for share in SHARES[1:-1]:
        save_blend(start, trained, share, folder / str(share))
    return [start, *(folder / str(share) for share in SHARES[1:-1]), trained]


def _judge(models: list[Path], parts: Parts, paths: dict[str, Path]) -> list[Report]:
    files = {name: paths[name] for name in parts.held_back}
    work = partial(segments_by_model, models)
    job = Job(work, file_tasks(files), slowness=len(models), title="Validating", total=len(files))
    found = {task.key: segments for task, segments in results(job, None)}
    return [
        score(parts.held_back, {name: VideoLabels(segments=found[name][number]) for name in files}, name)
        for number, name in enumerate(["before", *["after"] * len(models[1:])])
    ]

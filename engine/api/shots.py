"""`engine shots`."""

from dataclasses import dataclass
from pathlib import Path

from engine.jobs.progress import log_skipped
from engine.jobs.ray import on_ray
from engine.wiring.detection import log_faults, screen
from engine.wiring.inputs import OutputFile, Paths, as_paths, probe
from engine.wiring.labelled import clean_shots, find_mistakes, read_labelled
from trainer.models.choice import ModelChoice
from trainer.training.hard_examples import around_false_alarms
from transitions.errors import EngineError, InputError, UsageError
from transitions.sources.inputs import expand
from transitions.sources.shot_list import ListedShot, format_shot_list


@dataclass(frozen=True)
class ShotsResult:
    shots: list[ListedShot]
    skipped: list[InputError]
    damage: dict[Path, str]
    """What is wrong with each damaged file. No shot holds any of that."""

    @property
    def complete(self) -> bool:
        return not self.skipped and not self.damage


def shots(
    footage: Paths,
    *,
    out: str | Path | None = None,
    labels: str | Path | None = None,
    false_alarms: bool = False,
    min_seconds: float = 1.0,
    model: str | Path | None = None,
    workers: int | None = None,
    ray: str | None = None,
    overwrite: bool = False,
) -> ShotsResult:
    """Mines raw footage for clean shots to synthesise from.

    Args:
        footage: Videos, and folders to search.
        out: A shot list to write: .csv or .jsonl.
        labels: A label file for the footage. The shots are then those between its labels, whatever a detector says.
        false_alarms: With `labels`, keep only the surroundings of what the model wrongly takes for a transition.
        min_seconds: Shorter shots are dropped.
        model: A trained model's folder, or "scenedetect"; by default the bundled detector.
        workers: How many videos to examine at once; by default one for each core.
        ray: A Ray cluster to run on: "HOST:PORT", "auto" or "local".
        overwrite: Replace `out` even if this function did not write it, or it has been edited since.
    """
    output, choice = OutputFile(out, (".csv", ".jsonl"), "shots", overwrite) if out else None, ModelChoice(model)
    if (false_alarms and not labels) or (model and labels and not false_alarms):
        raise UsageError("--false-alarms needs --labels, and with --labels alone no --model is used")
    skipped: list[InputError] = []
    with on_ray(ray, [choice.folder]):
        if labels:
            videos = read_labelled(footage, Path(labels))
            screened = clean_shots(videos, workers, skipped)
            if false_alarms:
                screened = around_false_alarms(screened, find_mistakes(videos, choice, workers))
        else:
            screened = screen(
                [file for each in as_paths(footage) for file in expand(each, probe)], choice, workers, skipped
            )
    log_skipped(skipped)
    kept, damage = [], {}
    for path, mined in screened.items():
        kept += [ListedShot(path, start, end) for start, end in mined.stretches if end - start >= min_seconds]
        log_faults(path, mined.damage)
        if mined.damage:
            damage[path] = "; ".join(mined.damage)
    if not kept:
        wanted = "false alarm in a clean stretch" if false_alarms else "clean shot"
        raise EngineError(f"found no {wanted} of {min_seconds:g} s or more")
    if output:
        output.write(format_shot_list(output.path, kept, damage))
    return ShotsResult(kept, skipped, damage)

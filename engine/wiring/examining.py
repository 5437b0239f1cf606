"""What a worker does for `detect`. It stands apart so that a worker need not import what reads and writes tables."""

from pathlib import Path, PurePosixPath

from engine.jobs.run import WithFiles
from trainer.detect.detection import timed_detection
from trainer.detect.windows import Windowing
from trainer.models.choice import ModelChoice
from transitions.io.files import scratch_in, shortened
from transitions.sources.places import Place


def examine_place(
    choice: ModelChoice, windowing: Windowing, scores_folder: Path | None, cores: int, id_and_place: tuple[str, Place]
) -> WithFiles:
    name, place = id_and_place
    with place.opened() as video:
        detection, seconds = timed_detection(video, choice.detector, windowing, cores)
    files = {}
    if scores_folder and name and detection.scores:
        target = scores_folder.joinpath(*map(shortened, PurePosixPath(name).parts))
        detection.scores.save(scratch := scratch_in(scores_folder))
        files[f"{target}.npz"] = scratch
    return WithFiles((detection.without_scores(), seconds), files)

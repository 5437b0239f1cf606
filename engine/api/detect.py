"""`engine detect`."""

from pathlib import Path

from engine.jobs.ray import on_ray
from engine.jobs.run import Job, gather
from engine.jobs.state import State
from engine.reports.edit_lists import require_one_rate
from engine.reports.exports import FORMATS
from engine.wiring.detection import DetectResult, detect_all, file_tasks
from engine.wiring.inputs import OutputFile, Paths, list_videos
from trainer.models.choice import ModelChoice
from transitions.io.outputs import sidecar
from transitions.video.reader import frame_rate


def detect(
    videos: Paths,
    *,
    out: str | Path | None = None,
    model: str | Path | None = None,
    prompt_file: str | Path | None = None,
    window_seconds: float | None = None,
    stride_seconds: float | None = None,
    workers: int | None = None,
    ray: str | None = None,
    overwrite: bool = False,
) -> DetectResult:
    """Finds the transitions in videos.

    Args:
        videos: Files, and folders to search.
        out: A file to write: .json, .csv, .otio or .edl. With it, another run examines only new and changed videos.
        model: A trained model's folder, or "scenedetect"; by default the bundled detector.
        prompt_file: The prompt for a vision-language checkpoint that has none of its own.
        window_seconds: How much the model sees at once; by default 10, or a vision-language model's own.
        stride_seconds: From one window to the next; by default 90% of one. Less costs more, and gives more context.
        workers: How many videos to examine at once; by default one for each core.
        ray: A Ray cluster to run on: "HOST:PORT", "auto" or "local".
        overwrite: Replace `out` even if this function did not write it, or it has been edited since.
    """
    output = OutputFile(out, FORMATS, "detect", overwrite) if out else None
    choice = ModelChoice(model, prompt_file)
    files, windowing = list_videos(videos), choice.windowing(window_seconds, stride_seconds)
    with on_ray(ray, [choice.folder]):
        if output and output.path.suffix.lower() == ".edl":
            rates = gather(Job(frame_rate, file_tasks(files)), workers).results
            require_one_rate((files[name], fps) for name, fps in rates.items())
        with State(sidecar(output.path, ".progress") if output else None) as state:
            result = detect_all(file_tasks(files), len(files), choice, windowing, workers, state)
    if output and result.videos:
        output.write(FORMATS[output.path.suffix.lower()](output.path.stem, result.videos, files))
    return result

"""`engine detect`."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

from engine.jobs.ray import on_ray
from engine.jobs.run import Job, Task, gather
from engine.jobs.state import State
from engine.reports import rows
from engine.reports.edit_lists import require_one_rate
from engine.reports.exports import FORMATS
from engine.wiring.corpus import Tally, command_name, cores_per_video, files_of, open_corpus, run_over, task_of
from engine.wiring.detection import DetectResult, check_threshold, file_tasks
from engine.wiring.examining import examine_place
from engine.wiring.inputs import OutputFile, Paths
from trainer.detect.detection import Detection
from trainer.detect.segments import THRESHOLD
from trainer.models.choice import ModelChoice
from transitions.corpus.entries import Corpus, Entry
from transitions.errors import InputError, UsageError
from transitions.io.growing import GrowingTable, beside
from transitions.io.outputs import sidecar
from transitions.io.storage import local_path
from transitions.sources.places import Place
from transitions.video.reader import frame_rate


def detect(
    videos: Paths,
    *,
    out: str | Path | None = None,
    column: str | None = None,
    threshold: float = THRESHOLD,
    scores: str | Path | None = None,
    model: str | Path | None = None,
    prompt_file: str | Path | None = None,
    windows_per_batch: int | None = None,
    window_seconds: float | None = None,
    stride_seconds: float | None = None,
    workers: int | None = None,
    ray: str | None = None,
    part: str | None = None,
    collect: bool = True,
    overwrite: bool = False,
) -> DetectResult:
    """Finds the transitions in videos.

    Args:
        videos: Files, folders, manifests, WebDataset tars and our datasets, or fsspec addresses of any of those.
        out: A file to write. A .parquet or .jsonl has a row for every input, and grows as the job goes; a .json, .csv,
            .otio or .edl is written at the end. With it, another run examines only new and changed videos.
        column: The one that holds the paths in a manifest; by default `path`.
        threshold: The least score of a segment. Lower finds more, and more that are false. Another run with the same
            `out` decodes nothing.
        scores: A folder for each video's per-frame scores, as `<id>.npz`.
        model: A trained model's folder, "scenedetect" or "transnetv2"; by default the bundled detector.
        prompt_file: The prompt for a vision-language checkpoint that has none of its own.
        windows_per_batch: For a vision-language model; by default its own, or fewer if memory runs out.
        window_seconds: How much the model sees at once; by default 10, or a vision-language model's own.
        stride_seconds: From one window to the next; by default 90% of one. Less costs more, and gives more context.
        workers: How many cores to use; by default all. Each takes a video, or a share of one if they are few.
        ray: A Ray cluster to run on: "HOST:PORT", "auto" or "local".
        part: Such as "3/8", to examine only that share of the videos. Each part needs an `out` of its own.
        collect: Return every detection. With False and an `out` of rows, memory does not grow with the corpus.
        overwrite: Replace `out` even if this function did not write it, or it has been edited since.
    """
    output = OutputFile(out, (*FORMATS, *rows.ROW_SUFFIXES), command_name("detect", part), overwrite) if out else None
    choice, suffix = ModelChoice(model, prompt_file, windows_per_batch), output.path.suffix.lower() if output else ""
    check_threshold(threshold)
    corpus, windowing = open_corpus(videos, column, part), choice.windowing(window_seconds, stride_seconds)
    if output:
        output.require_apart_from(corpus.inputs)
    scores_folder = local_path(scores).absolute() if scores else None
    if scores_folder and not choice.scores_frames:
        raise UsageError("only a compact model, such as the bundled one, has per-frame scores")
    progress = sidecar(output.path, ".progress") if output else scores_folder and scores_folder / ".progress"
    found, files, tally, run_seconds = dict[str, Detection](), dict[str, Path](), Tally(), 0.0
    with ExitStack() as stack:
        stack.enter_context(on_ray(ray, [choice.folder, scores_folder]))
        work = partial(examine_place, choice, windowing, scores_folder, cores_per_video(corpus, workers))
        job: Job[tuple[str, Place], tuple[Detection, float]] = Job(
            work, (), [windowing, scores_folder], tuple[Detection, float], title="Detecting"
        )
        if suffix in (".edl", ".otio"):
            _require_editable(corpus, suffix, workers)
        state = stack.enter_context(State(progress, overwrite=overwrite))
        table = None
        if output and suffix in rows.ROW_SUFFIXES:
            corpus.note_origin(output.path)
            table = stack.enter_context(GrowingTable(output.outputs, output.path.name, rows.COLUMNS, corpus.types))
        for entry, outcome in run_over(corpus, _task_for, job, choice, workers, state):
            if not isinstance(outcome, InputError):
                outcome, run_seconds = outcome[0].at(threshold), run_seconds + outcome[1]
                tally.counts.update(transitions=len(outcome.segments), flagged=bool(outcome.segments))
                if collect or not table:
                    found[entry.id], files[entry.id] = outcome, Path(entry.place.name)
            status = tally.note(entry, outcome if isinstance(outcome, InputError) else outcome.faults)
            if table:
                table.add(rows.row_of(entry, status, outcome), beside(entry.columns, rows.COLUMNS))
    if output and not table and (found or (part and not tally.skipped and suffix != ".edl")):
        output.write(FORMATS[suffix](output.path.stem, found, files))
    return DetectResult(found, tally.skipped, run_seconds, tally.counts)


def _task_for(entry: Entry) -> Task[tuple[str, Place]]:
    """A video that is listed again has a key of its own and no scores, so that two tasks never write one file."""
    key, name = (f"/again/{entry.id}", "") if entry.is_repeat else (entry.id, entry.id)
    return task_of(entry, (name, entry.place), key, entry.place.full_name)


def _require_editable(corpus: Corpus, suffix: str, workers: int | None) -> None:
    if other := next((entry for entry in corpus if not entry.place.path), None):
        raise UsageError(f"an editing program needs local files, and {other.place.name} is none")
    if suffix == ".edl":
        files = files_of(corpus)
        rates = gather(Job(frame_rate, file_tasks(files)), workers).results
        require_one_rate((files[name], fps) for name, fps in rates.items())

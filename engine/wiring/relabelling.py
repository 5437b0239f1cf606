"""The jobs of `engine relabel`: examining the videos, and cutting their clips."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from engine.jobs.run import Job, Task, WithFiles, run
from engine.jobs.state import State
from engine.wiring.detection import gather_with_model
from relabel.clips import Examined, divide
from relabel.corrections import Decision
from relabel.edits import EditLog
from relabel.examination import Examination, examine
from relabel.leaks import Identified
from relabel.packing import Packer, Packing, join
from relabel.public import PublicVideo
from relabel.review import with_review
from trainer.models.choice import ModelChoice
from trainer.models.compact.detector import CompactDetector
from transitions.dataset.writer import DatasetWriter
from transitions.errors import InputError, UsageError
from transitions.io.files import digest, scratch_in
from transitions.io.folders import WORK_FOLDER


def _examine(choice: ModelChoice, video_and_decisions: tuple[PublicVideo, Sequence[Decision]]) -> Examination:
    if not isinstance(choice.detector, CompactDetector):
        raise UsageError("relabelling weighs per-frame scores, which only a compact model gives")
    return examine(*video_and_decisions, choice.detector)


def examine_all(
    videos: Sequence[Identified],
    decisions: Mapping[str, Sequence[Decision]],
    choice: ModelChoice,
    workers: int | None,
    state: State,
) -> tuple[list[Examined], list[InputError]]:
    """Examines the `videos`, with the `decisions` for their keys. Also returns the failures."""

    def task(video: PublicVideo) -> Task[tuple[PublicVideo, Sequence[Decision]]]:
        own = decisions.get(video.key, [])
        identity = [asdict(video) | {"path": None}, [decision.model_dump() for decision in own]]
        return Task(video.key, (video, own), video.path, identity)

    tasks = (task(video) for video, _ in videos)
    job = Job(partial(_examine, choice), tasks, result_type=Examination, title="Examining", total=len(videos))
    outcome = gather_with_model(choice, job, workers, state)
    examined = [
        Examined(video, content, outcome.results[video.key], [])
        for video, content in videos
        if video.key in outcome.results
    ]
    return examined, list(outcome.failures.values())


def with_edits(examined: Examined, edits_folder: Path, clip_seconds: float) -> Examined:
    """With what a person has done to it in the editor, and its clips planned."""
    review = EditLog(edits_folder, examined.video.key).read(examined.content.fingerprint)
    examination = with_review(examined.examination, review)
    return examined._replace(examination=examination, clips=divide(examination, clip_seconds))


def _cut(packer: Packer, scratch: Path, packing: Packing) -> WithFiles:
    name, tar = f"{WORK_FOLDER}/video-{digest(packing.examined.video.key)}.tar", scratch_in(scratch)
    packer.write(packing, tar)
    return WithFiles(name, {name: tar})


def pack_all(
    examined: Sequence[Examined], packer: Packer, writer: DatasetWriter, workers: int | None, state: State
) -> list[InputError]:
    """Brings every shard of `writer` up to date with the `examined` videos. Returns the failures."""
    shards = packer.outdated(writer, examined)

    def task(packing: Packing) -> Task[Packing]:
        video, _, examination, clips = packing.examined
        identity = [examination.model_dump(), clips, video.spans is None, video.complete]
        return Task(f"clips of {video.key}", packing, video.path, identity)

    tasks = [task(packing) for packings in shards.values() for packing in packings]
    identity = [packer.source, packer.max_side, packer.encoding]
    job: Job[Packing, str] = Job(
        partial(_cut, packer, writer.scratch), tasks, identity, slowness=4, title="Cutting clips", total=len(tasks)
    )
    tars: dict[str, Path] = {}
    failures, waiting = [], {name: len(packings) for name, packings in shards.items()}
    for done, outcome in run(job, workers, state):
        name = done.argument.shard
        if isinstance(outcome, InputError):
            failures.append(outcome)
        else:
            tars[done.argument.examined.video.key] = state.folder / outcome
        waiting[name] -= 1
        if not waiting[name]:
            made = (each for each in shards[name] if each.examined.video.key in tars)
            join(writer, name, [(each, tars[each.examined.video.key]) for each in made])
    for name in (name for name, packings in shards.items() if not packings):
        join(writer, name, [])
    return failures

"""`engine split`."""

import json
import math
from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from fractions import Fraction
from functools import partial
from pathlib import Path

from engine.jobs.ray import on_ray
from engine.jobs.run import Job, Task
from engine.jobs.state import State
from engine.wiring.clip_list import LIST_FILE, adopt_listed_clips, merge_clip_lists, write_clip_list
from engine.wiring.clip_shards import ClipShards
from engine.wiring.corpus import Tally, cores_per_video, open_corpus, run_over, task_of
from engine.wiring.detection import check_threshold
from engine.wiring.earlier import EarlierDetections
from engine.wiring.inputs import Paths, fingerprints_of
from engine.wiring.splitting import Order, Splitter, SplitVideo, WrittenClip
from trainer.detect.clean import CAUTION
from trainer.detect.split import Limits
from trainer.models.choice import ModelChoice
from transitions.corpus.entries import Corpus, Entry
from transitions.dataset.part import Part
from transitions.dataset.reader import Layout
from transitions.errors import InputError, UsageError
from transitions.io.config import validate
from transitions.io.folders import SPLIT_FILE, Claim, claimed, stored_settings
from transitions.io.outputs import Outputs
from transitions.io.storage import local_path
from transitions.synthesis.synthesiser import parse_fps
from transitions.video.clips import ClipFormat, parse_max_size
from transitions.video.encoder import Encoding


@dataclass(frozen=True)
class SplitResult:
    clips: dict[str, list[WrittenClip]]
    """By the source video's id. In shards, a clip's path is its tar's, a slash, and its name there."""
    skipped: list[InputError]
    """The first 10,000."""
    complete: bool
    """False if a file was skipped or damaged, or a window got no readable answer."""
    counts: Counter[str] = field(default_factory=Counter)
    """Of the videos that are ok, damaged and failed, and of the clips and the scored_clips."""
    totals: dict[str, float] = field(default_factory=dict)
    """The seconds of the sources, those kept and those lost_to_copying, and the clips that are expected_dirty."""


def split(
    videos: Paths,
    *,
    out: str | Path,
    column: str | None = None,
    detections: str | Path | None = None,
    threshold: float = CAUTION,
    margin_seconds: float = 0.0,
    min_seconds: float = 0.0,
    max_seconds: float | None = None,
    copy: bool = False,
    max_size: str | int | None = None,
    fps: str | float | Fraction | None = None,
    sdr: bool = False,
    crf: int | None = None,
    x264_preset: str | None = None,
    format: Layout = "files",
    shard_mb: float = 1000,
    model: str | Path | None = None,
    prompt_file: str | Path | None = None,
    windows_per_batch: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    part: str | None = None,
    collect: bool = True,
    overwrite: bool = False,
) -> SplitResult:
    """Writes each clean shot as `out/<id>-0001.mp4` and so on, listed in `out/clips.csv`.

    Args:
        videos: Files, folders, manifests, WebDataset tars and our datasets, or fsspec addresses of any of those.
        out: The folder for the clips. Another run adds to it, and makes only what is missing or out of date.
        column: The one that holds the paths in a manifest; by default `path`.
        detections: What `detect` wrote, or a person's label file, to use instead of a model.
        threshold: Whatever is a transition with this probability is kept out. Lower gives cleaner and shorter clips.
        margin_seconds: Left out on each side of a transition, besides what a gradual one is trimmed by anyway.
        min_seconds: Shorter clips are dropped.
        max_seconds: A longer shot becomes several clips.
        copy: Encode nothing, and keep only the whole GOPs inside each shot. It is much faster, and loses footage.
        max_size: Shrink larger video: to that shorter side, such as 720, or into a box, such as "1280x720".
        fps: Give the clips this constant rate, by dropping or repeating frames.
        sdr: Make 10-bit video 8-bit, and tone-map HDR.
        crf: x264's quality; 0 is lossless, and each 6 more about halves the size. By default a constant
            quantiser, which is as faithful as 17 and twice as fast, for somewhat larger files.
        x264_preset: A slower one gives smaller files. Where only one of these two is given, the other is 17 or
            "veryfast".
        format: "files" for loose clips, or "shards" for WebDataset tars.
        shard_mb: The size at which a shard is closed.
        model: A trained model's folder, "scenedetect" or "transnetv2"; by default the bundled detector.
        prompt_file: The prompt for a vision-language checkpoint that has none of its own.
        windows_per_batch: For a vision-language model; by default its own, or fewer if memory runs out.
        workers: How many cores to use; by default all. Each takes a video, or a share of one if they are few.
        ray: A Ray cluster to run on: "HOST:PORT", "auto" or "local".
        part: Such as "3/8", to split only that share of the videos. All parts may write to the same `out` at once.
        collect: Return every clip. With False, memory does not grow with the corpus.
        overwrite: Use a folder that holds other files, and replace those that are in the way.
    """
    limits = Limits(
        margin_seconds, min_seconds, math.inf if max_seconds is None else max_seconds, check_threshold(threshold)
    )
    if not (0 <= margin_seconds <= 10 and 0 <= min_seconds <= limits.max_seconds > 0):
        raise UsageError("the margin must lie between 0 and 10 s, and the shortest length between 0 and the longest")
    if format not in ("files", "shards") or not 0 < shard_mb < math.inf:
        raise UsageError("the format is files or shards, and a shard's size is above 0")
    if (copy and (max_size or fps or sdr)) or (detections and model):
        raise UsageError("--copy takes no --max-size, --fps or --sdr, and --detections takes no --model")
    encoding = _encoding_for(local_path(out), crf, x264_preset)
    form = ClipFormat(encoding, parse_max_size(max_size), None if fps is None else parse_fps(fps), sdr)
    folder, choice, share = (
        local_path(out),
        ModelChoice(model, prompt_file, windows_per_batch),
        Part.parse(part) if part else None,
    )
    corpus = open_corpus(videos, column, part)
    settings = asdict(limits) | {"max_seconds": max_seconds} | encoding.model_dump()
    settings |= {"copy": copy, "max_size": form.max_size, "fps": form.fps, "sdr": sdr, "format": format}
    claim = Claim(
        folder / SPLIT_FILE, {"format_version": 2, "settings": settings | {"parts": share and share.count}}, overwrite
    )
    own = f".{share.name}" if share else ""
    outputs, tally, totals = Outputs(folder, "split", overwrite), Tally(), defaultdict[str, float](float)
    done: list[str] = []
    with ExitStack() as stack:
        earlier = stack.enter_context(EarlierDetections(local_path(detections))) if detections else None
        stack.enter_context(on_ray(ray, [folder, choice.folder]))
        _require_outside(corpus, folder)
        stack.enter_context(claimed(claim, folder / f".lock{own}" if share else None))
        state = stack.enter_context(State(folder / f".progress{own}", overwrite=overwrite))
        if claim.found_version == 1:
            outputs.adopt(LIST_FILE)
            adopt_listed_clips(state)
        outputs.check(LIST_FILE)
        for entry in corpus if corpus.total is not None else ():
            if clash := _clash(state, entry):
                raise UsageError(f"{entry.place.name}: {clash}")
        shards = ClipShards(state, f"clips{own.replace('.', '-')}", int(shard_mb * 1e6)) if format == "shards" else None
        cores = cores_per_video(corpus, workers)
        work = Splitter(choice, folder, limits, None if copy else form, cores, for_shards=bool(shards))
        job: Job[Order, SplitVideo] = Job(
            work, (), settings, SplitVideo, slowness=20, title="Splitting", is_kept=shards.holds if shards else None
        )
        task_for = partial(_task_for, state, earlier)
        for entry, video in run_over(corpus, task_for, job, None if earlier else choice, workers, state):
            if tally.note(entry, video if isinstance(video, InputError) else video.faults) != "failed":
                video = _with_columns(state, entry, video)
                _count(video, tally.counts, totals)
                done += [entry.id] if collect else []
                if shards:
                    shards.add(entry.id, video)
        if shards:
            shards.finish()
        _write_list(state, outputs, own)
        found = {name: _located(state, name) for name in done}
    is_complete = not tally.counts["failed"] and not tally.counts["damaged"]
    return SplitResult(found, tally.skipped, is_complete, tally.counts, dict(totals))


def _encoding_for(folder: Path, crf: int | None, x264_preset: str | None) -> Encoding:
    """With neither given, a `folder` of clips goes on as it began."""
    if crf is None and x264_preset is None:
        stored = stored_settings(folder / SPLIT_FILE)
        values = {name: stored.get(name) for name in Encoding.model_fields}
    else:
        values = {"crf": 17 if crf is None else crf, "x264_preset": x264_preset or "veryfast"}
    return validate(Encoding, values, "encoding")


def _require_outside(corpus: Corpus, folder: Path) -> None:
    if any(Path(name).resolve().is_relative_to(folder.resolve()) for name in corpus.files):
        raise UsageError(f"{folder} holds what is to be split; choose another --out")


def _clash(state: State, entry: Entry) -> str:
    """Says so if the `entry`'s clips would replace those of another video."""
    stored = state.get(entry.id).result or {}
    if stored.get("path", "") in ("", entry.place.full_name):
        return ""
    if (path := entry.place.path) and path.is_file() and fingerprints_of([path]) == [stored["fingerprint"]]:
        return ""  # it has only moved
    return f"{state.folder} has clips named '{entry.id}' from {stored['path']}; choose another --out"


def _task_for(state: State, earlier: EarlierDetections | None, entry: Entry) -> Task[Order] | None:
    if entry.is_repeat and not entry.fault:
        return None
    detection = earlier.of(entry) if earlier else None
    is_unknown = earlier and not detection
    fault = entry.fault or ("the detections lack it, or are not complete" if is_unknown else _clash(state, entry))
    identity = [entry.place.full_name, detection and detection.model_dump()]
    return task_of(replace(entry, fault=fault), Order(entry.id, entry.place, detection), identity=identity)


def _with_columns(state: State, entry: Entry, video: SplitVideo) -> SplitVideo:
    """A manifest's columns are stored beside the result, so that a new caption costs no encoding."""
    columns = json.loads(json.dumps(entry.columns, default=str))
    if columns != video.columns:
        video = video.model_copy(update={"columns": columns})
        state.put(entry.id, state.get(entry.id)._replace(result=video.model_dump(mode="json")))
    return video


def _count(video: SplitVideo, counts: Counter[str], totals: dict[str, float]) -> None:
    scores = [clip.score for clip in video.clips if clip.score is not None]
    counts.update(clips=len(video.clips), scored_clips=len(scores))
    totals["seconds"] += video.seconds
    totals["kept"] += sum(clip.end_seconds - clip.start_seconds for clip in video.clips)
    totals["lost_to_copying"] += video.lost_to_copying_seconds
    totals["expected_dirty"] += sum(scores)


def _write_list(state: State, outputs: Outputs, own_suffix: str) -> None:
    if not own_suffix:
        write_clip_list(state, outputs, LIST_FILE)
        return
    name = f".clips{own_suffix}.csv"
    write_clip_list(state, Outputs.single(outputs.folder / name, "split", overwrite=True), name)
    merge_clip_lists(outputs)


def _located(state: State, name: str) -> list[WrittenClip]:
    video = SplitVideo.model_validate(state.get(name).result)
    return [clip._replace(path=str(state.folder / video.path_of(clip))) for clip in video.clips]

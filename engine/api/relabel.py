"""`engine relabel`."""

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from engine.jobs.progress import log_skipped
from engine.jobs.ray import on_ray
from engine.jobs.state import State
from engine.wiring.inputs import contents_of, probe
from engine.wiring.relabelling import examine_all, pack_all, with_edits
from relabel.audit import audit, format_audit
from relabel.formats import read_dataset
from relabel.leaks import without_leaks
from relabel.packing import Packer
from relabel.public import NOT_READ, Folder
from relabel.results import RESULT_NAMES, result_files
from relabel.review import EDITS_FOLDER, QUEUE_FILE, queued
from relabel.store import DecisionStore
from trainer.models.choice import ModelChoice
from transitions.dataset.card import Credits
from transitions.dataset.reader import Dataset, Layout, Manifest
from transitions.dataset.writer import DatasetWriter
from transitions.errors import InputError, UsageError
from transitions.io.config import validate
from transitions.io.files import printable, read_json, write_text
from transitions.io.storage import is_remote, locate
from transitions.sources.inputs import footage_below
from transitions.video.encoder import Encoding

CALL_FILE = ".call.json"


@dataclass(frozen=True)
class RelabelResult:
    audit: dict[str, dict[str, int]]
    """Counts of the labels as given, by split."""
    report: str
    expected_videos: str
    videos: int = 0
    """Relabelled. With none, nothing was written."""
    skipped: list[InputError] = field(default_factory=list)
    actions: Counter[str] = field(default_factory=Counter)
    tiers: Counter[int] = field(default_factory=Counter)
    """Of the clips."""


def relabel(
    dataset: str | Path | None = None,
    *,
    out: str | Path = "data/relabel",
    videos: str | Path | None = None,
    corrections: str | Path | None = None,
    format: Layout = "shards",
    model: str | Path | None = None,
    clip_seconds: float = 10.0,
    max_side: int = 640,
    crf: int | None = None,
    license: str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    overwrite: bool = False,
) -> RelabelResult:
    """Repairs a dataset's labels from the pixels, and writes it as clips in four tiers.

    Args:
        dataset: The folder with the labels. With None, the run that made `out` is repeated, with any new edits.
        out: The relabelled dataset's folder or address. Another run redoes only the videos for which anything changed.
        videos: Where the videos are, if not in `dataset`.
        corrections: A file of decisions saved from the review page of release 0.1.0.
        format: "shards" for WebDataset tars, or "files" for loose MP4 and JSON files.
        model: A compact model's folder; by default the bundled detector.
        clip_seconds: About how long a clip is.
        max_side: Larger videos are scaled down to this many pixels.
        crf: x264's quality, where 0 is lossless; by default a constant quantiser, which is faster.
        license: For the dataset's card, such as "cc-by-4.0". It stays until another is given.
        workers: How many videos to work on at once; by default one for each core.
        ray: A Ray cluster to run on: "HOST:PORT", "auto" or "local".
        overwrite: Use a folder that holds other files, and replace those that are in the way or have been edited.
    """
    folder = locate(out)
    if dataset is None:
        if not (folder / CALL_FILE).is_file():
            raise UsageError(f"name the dataset, or give a relabelled --out ({folder} is not one)")
        call = read_json(folder / CALL_FILE) | {"corrections": corrections}
        return relabel(**call, out=out, license=license, workers=workers, ray=ray, overwrite=overwrite)
    root, video_root = Path(dataset), Path(videos or dataset)
    _check_folders(folder, root, video_root)
    if not (1 <= clip_seconds <= 600 and 16 <= max_side <= 8192):
        raise UsageError("clips last from 1 to 600 s, and their longer side is from 16 to 8192 pixels")
    encoding, choice = validate(Encoding, {"crf": crf}, "encoding"), ModelChoice(model)
    if not choice.scores_frames:
        raise UsageError("relabelling weighs per-frame scores, which only a compact model gives")
    source, settings = printable(root.resolve().name), {"clip_seconds": clip_seconds, "max_side": max_side, "crf": crf}
    identity = {"command": "relabel", "layout": format, "settings": settings | {"source": source}}
    manifest = validate(Manifest, identity, "format")

    public = read_dataset(Folder(root, video_root, list(footage_below(video_root, probe))))
    log_skipped([InputError(place, detail) for place, kind, detail in public.findings if kind == NOT_READ], 10)
    if not any(video.path for video in public.videos):
        return RelabelResult(audit(public), format_audit(public, public.findings), public.expected_videos)
    skipped = [InputError(v.key, f"missing; expected at {public.expected_videos}") for v in public.videos if not v.path]
    contents = contents_of((video.path for video in public.videos if video.path), skipped)
    present = without_leaks([(v, contents[v.path]) for v in public.videos if v.path in contents], public.findings)
    store = DecisionStore(folder, source, public.videos, present, Path(corrections) if corrections else None)

    credits = Credits([f"{source}, with labels in the format: {public.format}", *(v.key for v, _ in present)], license)
    reports = [CALL_FILE, *RESULT_NAMES]
    with (
        on_ray(ray, [folder, choice.folder]),
        DatasetWriter(folder, manifest, overwrite=overwrite, reports=reports, credits=credits) as writer,
        State(writer.home / ".progress", overwrite=True) as state,
    ):
        decisions = store.save()
        places = {"dataset": root, "videos": video_root, "model": choice.folder}
        call = settings | {"format": format} | {key: str(path.resolve()) for key, path in places.items() if path}
        writer.outputs.write(CALL_FILE, json.dumps(call))
        examined, failures = examine_all(present, decisions, choice, workers, state)
        write_text(writer.home / QUEUE_FILE, "".join(f"{queued(each).model_dump_json()}\n" for each in examined))
        examined = [with_edits(each, writer.home / EDITS_FOLDER, clip_seconds) for each in examined]
        packer = Packer(Dataset(folder, manifest), source, max_side, encoding)
        skipped += failures + pack_all(examined, packer, writer, workers, state)
        writer.skip(skipped)
        findings = [*public.findings, *(finding for each in examined for finding in each.examination.findings)]
        files = dict(result_files(examined, findings))
        for name in RESULT_NAMES:
            writer.outputs.write(name, files.get(name))
        tiers = Counter(row["tier"] for name in writer.finished for row in writer.rows(name))
    log_skipped(skipped, 10)
    actions = Counter(str(case.action) for each in examined for case in each.examination.cases)
    report = format_audit(public, findings)
    return RelabelResult(audit(public), report, public.expected_videos, len(examined), skipped, actions, tiers)


def _check_folders(out: Path, *inputs: Path) -> None:
    for given in inputs:
        if not given.is_dir():
            raise UsageError(f"{given} is not a folder")
        if not is_remote(out) and out.resolve().is_relative_to(given.resolve()):
            raise UsageError(f"{out} lies inside {given}, which is never changed; choose another --out")

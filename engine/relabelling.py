"""`engine relabel`: wires the dataset readers, the examination, the clips and the review page together."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from engine.batch import note_skipped, run_batch
from engine.jobs import on_ray
from engine.journal import Journal
from engine.progress import note
from engine.relabelled_clips import Examined, write_clips
from engine.review import write_review_page
from relabel.audit import audit, format_audit
from relabel.clips import divide
from relabel.corrections import Corrections, Decision
from relabel.examination import Examination, examine
from relabel.formats import read_dataset
from relabel.public import Finding, Folder, PublicDataset, PublicVideo
from trainer.compact.detector import CompactDetector
from trainer.models import ModelChoice
from transitions.config import validate
from transitions.dataset.reader import Layout, Manifest
from transitions.dataset.record import TRAINING_SPLITS
from transitions.dataset.writer import DatasetWriter
from transitions.errors import InputError, UsageError
from transitions.files import digest, fingerprint, read_json, write_json
from transitions.labels import write_label_file
from transitions.sources.listing import printable
from transitions.storage import is_remote, locate
from transitions.tables import write_table
from transitions.video.encoder import Encoding

CORRECTIONS_FILE, REVIEW_FILE = "corrections.json", "review.html"
_CALL_FILE = ".call.json"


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


@dataclass(frozen=True)
class _Examine:
    choice: ModelChoice
    work: Mapping[str, tuple[PublicVideo, list[Decision]]]

    def __call__(self, name: str, path: Path) -> str:
        if not isinstance(self.choice.detector, CompactDetector):
            raise UsageError("relabelling weighs per-frame scores, which only a compact model gives")
        return examine(*self.work[name], self.choice.detector).model_dump_json()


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
    review_cases: int = 300,
    workers: int | None = None,
    ray: str | None = None,
) -> RelabelResult:
    """Repairs a dataset's labels from the pixels, and writes it to `out` as tiered clips.

    With `corrections` and no `dataset`, the run that made `out` is repeated with its own settings.
    """
    folder = locate(out)
    if dataset is None:
        if not corrections or not (folder / _CALL_FILE).is_file():
            raise UsageError(f"name the dataset, or give --corrections and a relabelled --out ({folder} is not one)")
        return relabel(
            **read_json(folder / _CALL_FILE),
            out=out,
            corrections=corrections,
            review_cases=review_cases,
            workers=workers,
            ray=ray,
        )
    root, video_root = Path(dataset), Path(videos or dataset)
    for given in (root, video_root):
        if not given.is_dir():
            raise UsageError(f"{given} is not a folder")
        if not is_remote(folder) and folder.resolve().is_relative_to(given.resolve()):
            raise UsageError(f"{folder} lies inside {given}, which is never changed; choose another --out")
    if not (1 <= clip_seconds <= 600 and 16 <= max_side <= 8192):
        raise UsageError("clips last from 1 to 600 s, and their longer side is from 16 to 8192 pixels")
    encoding, choice = validate(Encoding, {"crf": crf}, "encoding"), ModelChoice(model)
    public = read_dataset(Folder(root, video_root))
    if not any(video.path for video in public.videos):
        return RelabelResult(audit(public), format_audit(public, public.findings), public.expected_videos)
    usable, skipped = _usable(public)
    inputs = digest([(v.split, v.name, v.spans, v.unit, v.frame_count, print_) for v, print_ in usable])
    settings = {"clip_seconds": clip_seconds, "max_side": max_side, "crf": crf}
    source = printable(root.resolve().name)
    identity = settings | {"source": source, "inputs": f"{len(usable)} videos, digest {inputs}", "model": choice.digest}
    newer = Corrections.read(Path(corrections), inputs).decisions if corrections else []
    if strays := {(each.split, each.video) for each in newer} - {(video.split, video.name) for video, _ in usable}:
        raise InputError(str(corrections), "the {} split has no video '{}'".format(*min(strays)))
    manifest = validate(Manifest, {"command": "relabel", "layout": format, "settings": identity}, "format")
    with on_ray(ray, [folder, choice.folder]), DatasetWriter(folder, manifest) as writer:
        where = {"dataset": root, "videos": video_root, "model": model}
        write_json(
            folder / _CALL_FILE,
            settings
            | {"format": format}
            | {k: str(Path(v).resolve()) for k, v in where.items() if v and v != "bundled"},
        )
        decided = _decisions(folder / CORRECTIONS_FILE, inputs, newer).by_video()
        # A video's decisions are part of its name here, so that new ones have it examined again.
        work = {digest([v.split, v.name, repr(own := decided.get((v.split, v.name), []))]): (v, own) for v, _ in usable}
        files = {name: video.path for name, (video, _) in work.items() if video.path}
        outcome = run_batch(
            _Examine(choice, work), files, Journal(writer.home / ".progress", identity), workers, "Examining"
        )
        examinations = {name: Examination.model_validate_json(text) for name, text in outcome.results.items()}
        examined = [
            Examined(video, examinations[name], print_, divide(examinations[name], clip_seconds))
            for name, (video, print_) in zip(work, usable)
            if name in examinations
        ]
        skipped += outcome.skipped
        tiers = write_clips(writer, examined, source, max_side, encoding, workers, skipped)
        writer.skip(skipped)
        findings = [*public.findings, *(finding for each in examined for finding in each.examination.findings)]
        _write_labels(folder, examined, findings)
        write_review_page(folder / REVIEW_FILE, source, inputs, examined, review_cases, workers)
    note_skipped(skipped, 10)
    actions = Counter(str(case.action) for each in examined for case in each.examination.cases)
    return RelabelResult(
        audit(public), format_audit(public, findings), public.expected_videos, len(examined), skipped, actions, tiers
    )


def _usable(public: PublicDataset) -> tuple[list[tuple[PublicVideo, str]], list[InputError]]:
    """The videos that are there, with their fingerprints, and the reasons for the rest."""
    present, skipped = [], []
    for video in public.videos:
        try:
            if video.path is None:
                raise InputError(f"{video.split}/{video.name}", f"missing; expected at {public.expected_videos}")
            present.append((video, fingerprint(video.path)))
        except InputError as error:
            skipped.append(error)
    held_out = {print_ for video, print_ in present if video.split not in TRAINING_SPLITS}
    leaks = {id(video): video for video, print_ in present if video.split in TRAINING_SPLITS and print_ in held_out}
    public.findings += [
        Finding(video.name, "training video that is also a test video", "left out of training")
        for video in leaks.values()
    ]
    return [(video, print_) for video, print_ in present if id(video) not in leaks], skipped


def _decisions(path: Path, inputs: str, newer: list[Decision]) -> Corrections:
    """All corrections so far. They are kept with the dataset, so a later run never undoes them."""
    corrections = (Corrections.read(path, inputs) if path.exists() else Corrections(dataset=inputs)).updated(newer)
    if newer:
        corrections.write(path)
        note(f"Applying {len(newer):,} decisions; {path} now holds {len(corrections.decisions):,}.")
    return corrections


def _write_labels(folder: Path, examined: list[Examined], findings: list[Finding]) -> None:
    for split in {each.video.split for each in examined}:
        members = [each for each in examined if each.video.split == split]
        write_label_file(folder / "relabelled" / f"{split}.json", {m.video.name: m.examination.labels for m in members})
        if given := {m.video.name: m.examination.given_labels for m in members if m.video.spans is not None}:
            write_label_file(folder / "given" / f"{split}.json", given)
    header = (
        "split",
        "video",
        "action",
        "given_start_frame",
        "given_end_frame",
        "start_frame",
        "end_frame",
        "type",
        "reason",
    )
    rows = (
        (
            each.video.split,
            each.video.name,
            case.action,
            *(case.given or ("", "")),
            *case.span,
            case.family,
            case.reason,
        )
        for each in examined
        for case in each.examination.cases
    )
    write_table(folder / "changes.csv", header, rows)
    write_table(folder / "findings.csv", Finding._fields, findings)

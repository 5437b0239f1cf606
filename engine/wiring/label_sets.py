"""Labels in any format that we read, with the videos that they speak of."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from engine.jobs.run import Job, Task, results
from engine.reports.answers import answer_lines, are_answers, chat_file, read_answers
from engine.reports.exports import read_detection_table
from engine.reports.rows import read_row_labels
from engine.wiring.inputs import probe
from relabel.formats import read_dataset
from relabel.public import Folder, PublicDataset, PublicVideo, split_named, without_extension
from relabel.timing import in_seconds, timed_labels
from transitions.dataset.index import Row
from transitions.dataset.reader import Dataset, is_dataset, iterate, labels_of
from transitions.errors import InputError, UsageError, log
from transitions.io.files import read_json, read_text
from transitions.io.storage import locate
from transitions.io.tables import NoHeader
from transitions.labels import VideoLabels, as_label_file
from transitions.sources.inputs import expand

HELD_OUT_SPLITS = ("test", "val")


@dataclass(frozen=True)
class LabelSet:
    """Mappings go by id."""

    name: str
    labels: dict[str, VideoLabels]
    videos: Mapping[str, Path | Row] = field(default_factory=dict)
    """As far as the format says where they are: files, or rows of `dataset`."""
    folder: Path | None = None
    """Below which the files lie."""
    dataset: Dataset | None = None
    split: str | None = None
    left_out: Mapping[str, Path | None] = field(default_factory=dict)
    """The videos of other splits, and those that nobody has labelled."""


def read_labels(
    source: str | Path,
    videos: Path | None = None,
    split: str | None = None,
    *,
    preferred: Collection[str] = HELD_OUT_SPLITS,
    truth: LabelSet | None = None,
) -> LabelSet:
    """Reads a label file, a table that `detect` wrote, raw answers, one of our datasets, or what `relabel` reads.

    Args:
        source: The file or folder.
        videos: Where its videos are, if not with it.
        split: The one to take. By default the first of `preferred` that there is, or the only one.
        preferred: Splits.
        truth: If these are predictions, what they are scored against.
    """
    path = locate(source)
    if is_dataset(path):
        return _of_dataset(path, split, preferred)
    if not path.exists():
        raise InputError(path, "no such file or folder")
    labels = _in_own_format(path, truth) if path.is_file() else None
    if labels is None:
        return _of_public(path, videos, split, preferred, takes_all=bool(truth))
    if split and not truth:
        raise UsageError(f"{path} is not divided into splits, so it has no '{split}'")
    # The STD package calls every subset's file ground_truth.json, and names the folder.
    return LabelSet(path.resolve().parent.name if path.stem == "ground_truth" else path.stem, labels, folder=videos)


def _in_own_format(path: Path, truth: LabelSet | None) -> dict[str, VideoLabels] | None:
    suffix = path.suffix.lower()
    questions = truth.dataset.folder / chat_file(truth.split) if truth and truth.dataset and truth.split else None
    if suffix in (".csv", ".tsv"):
        with suppress(NoHeader):
            return read_detection_table(path, with_scores=True)
        return None
    if suffix == ".jsonl" and are_answers(list(islice(answer_lines(path), 1))):
        return read_answers(path, list(answer_lines(path)), questions)
    if suffix in (".jsonl", ".parquet"):
        return {name: labels for name, _, labels in read_row_labels(path) if labels}
    if suffix == ".txt" and not read_text(path).lstrip().startswith("{"):
        return None
    values = read_json(path)
    if (
        isinstance(values, list)
        and all(isinstance(row, dict) for row in values)
        and are_answers(rows := list(enumerate(values, 1)))
    ):
        return read_answers(path, rows, questions)
    first = next(iter(values.values()), None) if isinstance(values, dict) else None
    if isinstance(first, str):  # from each video's id to its answer
        return read_answers(path, [(1, {"id": name, "answer": text}) for name, text in values.items()], None)
    return None if isinstance(first, dict) and "transitions" in first else as_label_file(values, path)


def _chosen(source: Path, splits: Collection[str], wanted: str | None, preferred: Collection[str]) -> str:
    only = splits if len(splits) == 1 else ()
    names = [wanted, split_named(wanted)] if wanted else [*preferred, *only]
    if not (chosen := next((name for name in names if name in splits), None)):
        problem = f"has no '{wanted}' split" if wanted else "has several splits; name one"
        raise UsageError(f"{source} {problem}. It has: {', '.join(sorted(splits)) or 'no labels'}")
    if len(splits) > 1 and not wanted:
        log.info("Taking the %s split of %s.", chosen, source)
    return chosen


def _of_dataset(folder: Path, split: str | None, preferred: Collection[str]) -> LabelSet:
    dataset, labels, rows, left_out = Dataset(folder), {}, {}, dict[str, Path | None]()
    split = _chosen(folder, dataset.index["split"].unique().to_pylist(), split, preferred)
    unlabelled = 0
    for row in iterate(dataset.index.drop_columns(["disturbances", "fingerprints"])):
        answers = None
        if row["split"] == split:
            answers = labels_of(row) if row["source"] == "synth" else dataset.record(row).answers
            unlabelled += not answers
        if answers:
            answers.complete = row["complete"]
            labels[row["key"]], rows[row["key"]] = answers, row
        else:
            left_out[row["key"]] = None
    if unlabelled:
        log.warning("%d videos of %s are left out: nobody has labelled them.", unlabelled, folder)
    return LabelSet(f"{folder.resolve().name}-{split}", labels, rows, None, dataset, split, left_out)


def _read_public(path: Path, videos: Path | None, *, looks_for_videos: bool) -> tuple[Folder, PublicDataset]:
    root = path if path.is_dir() else path.parent
    if path.is_file() and root.resolve().name.lower() in ("annotations", "labels", "fixed", "shots"):
        root = root.resolve().parent
    video_root = videos if videos and videos.is_dir() else videos.parent if videos else root
    files = []
    with suppress(UsageError):  # labels in seconds need none
        files = expand(videos or root, probe) if looks_for_videos else []
    folder = Folder(root, video_root, files, only=path if path.is_file() else None)
    try:
        return folder, read_dataset(folder)
    except UsageError:
        for reason in folder.unread.values() if path.is_file() else ():
            raise InputError(path, reason) from None
        raise


def _of_public(
    path: Path, videos: Path | None, split: str | None, preferred: Collection[str], *, takes_all: bool
) -> LabelSet:
    folder, public = _read_public(path, videos, looks_for_videos=path.is_dir() or bool(videos))
    if not folder.videos and any(video.unit == "frames" for video in public.videos):
        folder, public = _read_public(path, videos, looks_for_videos=True)
    labelled = [video for video in public.videos if video.spans is not None]
    if not labelled:
        file, reason = next(iter(folder.unread.items()), (path, "holds no labels in a known format"))
        raise InputError(file, reason)
    if not takes_all:
        split = _chosen(path, {video.split for video in labelled}, split, preferred)
    taken = _with_videos(path, [video for video in labelled if takes_all or video.split == split])
    counts = Counter(video.name for video in taken)
    named = {video.name if counts[video.name] == 1 else video.key: video for video in taken}
    labels = {name: in_seconds(video) for name, video in named.items() if video.unit == "seconds"}
    tasks = [Task(name, video, video.path) for name, video in named.items() if name not in labels]
    job = Job(timed_labels, tasks, title="Timing frames", total=len(tasks))
    labels |= {task.key: timed for task, timed in results(job, None)}
    keys = {video.key for video in taken}
    left_out = {video.name: video.path for video in public.videos if video.key not in keys}
    paths = {name: video.path for name, video in named.items() if video.path}
    name = path.stem if path.is_file() else f"{path.resolve().name}{'' if takes_all else f'-{split}'}"
    return LabelSet(name, dict(sorted(labels.items())), paths, folder.video_root, None, split, left_out)


def _with_videos(source: Path, videos: list[PublicVideo]) -> list[PublicVideo]:
    """Only a video says when its frames are shown."""
    missing = [video for video in videos if video.unit == "frames" and not video.path]
    if len(missing) == len(videos):
        advice = "give their folder with --videos"
        raise UsageError(
            f"{source} counts in frames, and its videos, such as '{missing[0].name}', are missing; {advice}"
        )
    if missing:
        log.warning("%d videos of %s are missing and left out, such as '%s'.", len(missing), source, missing[0].name)
    return [video for video in videos if video.unit == "seconds" or video.path]


def aligned(predicted: LabelSet, truth: LabelSet) -> dict[str, str]:
    """From the truth's id of each video to the predictions' own. Those for what the truth leaves out are dropped.

    An id depends on the folder that was given, so where the truth knows its files, any ending of a path will do.
    """
    meant: dict[str, set[str]] = defaultdict(set)
    for name, video in truth.videos.items():
        for ending in _endings(video) if isinstance(video, Path) else ():
            meant[ending].add(name)
    unwanted = {*truth.left_out, *(each for path in truth.left_out.values() if path for each in _endings(path))}
    own_ids: dict[str, str] = {}
    for name in predicted.labels:
        file = predicted.videos.get(name)
        spelling = without_extension(name).lstrip("/")
        if isinstance(file, Path):
            spelling = next((ending for ending in _endings(file) if meant or ending in truth.labels), spelling)
        if len(meant.get(spelling, ())) == 1:
            wanted = min(meant[spelling])
        elif spelling in unwanted and spelling not in truth.labels:
            continue
        else:
            wanted = spelling if name not in truth.labels and spelling in truth.labels else name
        if wanted in own_ids:
            raise UsageError(f"the predictions '{own_ids[wanted]}' and '{name}' are both for the video '{wanted}'")
        own_ids[wanted] = name
    return own_ids


def _endings(path: Path) -> list[str]:
    """The whole path first."""
    parts = path.absolute().with_suffix("").parts[1:]
    return ["/".join(parts[first:]) for first in range(len(parts))]


def with_files(labels: LabelSet, files: Mapping[str, Path]) -> LabelSet:
    """For a format that does not say where its videos are, those of `files` that have its ids."""
    return replace(labels, videos={name: files[name] for name in labels.labels if name in files})

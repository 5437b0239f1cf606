"""Recognises a dataset from its folder, and reads it."""

from collections import Counter, defaultdict
from pathlib import Path

from relabel.formats import autoshot, clipshots, shot_rows, std, tables
from relabel.public import NOT_READ, Finding, Folder, PublicDataset, PublicVideo
from transitions.errors import UsageError

# Each returns None for a folder that is not its kind. These name their own videos; others in the folder are left out.
_PUBLISHED = (clipshots.read, autoshot.read, std.read, shot_rows.read_bbc, shot_rows.read_rai)
_LOOSE = (tables.read_label_files, tables.read_plain, tables.read_pyscenedetect, shot_rows.read_scenes_text)


def read_dataset(folder: Folder) -> PublicDataset:
    """Every video and every label file in `folder` is either read or named in a finding."""
    dataset = next((found for read in _PUBLISHED if (found := read(folder))), None) or _read_loose(folder)
    claims = defaultdict(list)
    for video in dataset.videos:
        claims[video.path].append(video)
    for path in folder.videos:
        if not claims[path]:
            dataset.findings.append(Finding(str(path), "video without labels", "left out"))
        elif len(claims[path]) > 1:
            _settle(folder, path, claims[path])
    dataset.findings += [Finding(str(path), NOT_READ, reason) for path, reason in folder.unread.items()]
    for (split, name), count in Counter((video.split, video.name) for video in dataset.videos).items():
        if count > 1:
            raise UsageError(f"{folder.root}: {count} videos or label files of the {split} split have the id '{name}'")
    return dataset


def _settle(folder: Folder, path: Path, claimants: list[PublicVideo]) -> None:
    """Several sets of labels fit this video. If its folder names the split of one, the others' are missing."""
    losers = [video for video in claimants if video.split != folder.named_split(path)]
    if len(losers) != len(claimants) - 1:
        raise UsageError(
            f"{path} is labelled {len(claimants)} times, in several files or splits or under several names; "
            "keep one, or add the videos that the others mean"
        )
    for video in losers:
        video.path, video.name = None, path.stem


def _read_loose(folder: Folder) -> PublicDataset:
    parts = [found for read in _LOOSE if (found := read(folder))]
    videos = [video for part in parts for video in part.videos]
    claimed = {video.path for video in videos}
    videos += [PublicVideo(folder.id_of(p), folder.split_of(p), p, None) for p in folder.videos if p not in claimed]
    if not videos:
        raise UsageError(f"{folder.root} holds no videos and no labels in a known format; docs/relabel.md lists them")
    kinds = " and ".join(part.format for part in parts) or "unlabelled videos"
    return PublicDataset(kinds, videos, f"{folder.video_root}, under the names that the labels give")

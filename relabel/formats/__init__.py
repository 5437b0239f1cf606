"""Recognises a dataset from its folder, and reads it."""

from collections import Counter

from relabel.formats import autoshot, clipshots, shot_rows, std, tables
from relabel.public import Finding, Folder, PublicDataset, PublicVideo
from transitions.errors import UsageError

# Each returns None for a folder that is not its kind. These name their own videos; others in the folder are left out.
_PUBLISHED = (clipshots.read, autoshot.read, std.read, shot_rows.read_bbc, shot_rows.read_rai)
_LOOSE = (tables.read_label_files, tables.read_plain, tables.read_pyscenedetect, shot_rows.read_scenes_text)


def read_dataset(folder: Folder) -> PublicDataset:
    dataset = next((found for read in _PUBLISHED if (found := read(folder))), None) or _read_loose(folder)
    claimed = {video.path for video in dataset.videos}
    dataset.findings += [
        Finding(str(path), "video without labels", "left out") for path in folder.videos if path not in claimed
    ]
    for (split, name), count in Counter((video.split, video.name) for video in dataset.videos).items():
        if count > 1:
            raise UsageError(f"{folder.root}: {count} videos or label files of the {split} split have the id '{name}'")
    return dataset


def _read_loose(folder: Folder) -> PublicDataset:
    parts = [found for read in _LOOSE if (found := read(folder))]
    videos = [video for part in parts for video in part.videos]
    findings = [finding for part in parts for finding in part.findings]
    claimed = {video.path for video in videos}
    videos += [PublicVideo(folder.id_of(p), folder.split_of(p), p, None) for p in folder.videos if p not in claimed]
    if not videos:
        raise UsageError(f"{folder.root} holds no videos and no labels in a known format; docs/relabel.md lists them")
    if not parts:
        unread = (path for pattern in ("*.csv", "*.tsv", "*.txt") for path in folder.files(pattern))
        findings += [Finding(str(path), "file in no known label format", "not read") for path in unread]
    kinds = " and ".join(part.format for part in parts) or "unlabelled videos"
    return PublicDataset(kinds, videos, f"{folder.video_root}, under the names that the labels give", findings)

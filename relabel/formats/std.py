"""The STD benchmark's label package: labels/<subset>/ground_truth.json, in seconds."""

import hashlib
import os

from relabel.public import Folder, PublicDataset, PublicVideo
from transitions.labels import read_label_file


def std_id(stem: str) -> str:
    return hashlib.sha256(os.fsencode(f"{stem}.mp4")).hexdigest()[:16]


def read(folder: Folder) -> PublicDataset | None:
    if not (files := folder.files("ground_truth.json")):
        return None
    by_hash = {std_id(path.stem): path for path in folder.videos}
    videos = [
        PublicVideo(
            name,
            "val" if file.parent.name.endswith("_val") else "test",
            by_hash.get(name) or folder.video(name, file.parent),
            [(segment.start_time, segment.end_time) for segment in labels.segments],
            "seconds",
        )
        for file in files
        for name, labels in read_label_file(file).items()
    ]
    return PublicDataset(
        "STD", videos, f"{folder.video_root}, in any subfolder, under their original names or their ids"
    )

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
    stems = {std_id(path.stem): path.stem for path in folder.videos}
    videos = []
    for file in files:
        split = "val" if file.parent.name.endswith("_val") else "test"
        for name, labels in read_label_file(file).items():
            videos.append(PublicVideo(name, split, folder.video(stems.get(name, name), file), []).take(labels))
    for unneeded in ("windows.json", "videos.json", "sources.json"):  # the rest of the package
        folder.files(unneeded)
    return PublicDataset(
        "STD", videos, f"{folder.video_root}, in any subfolder, under their original names or their ids"
    )

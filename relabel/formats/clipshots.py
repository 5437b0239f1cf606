"""ClipShots: annotations/<split>.json, video_lists/<split>.txt and videos/<split>/."""

from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from relabel.public import Finding, Folder, PublicDataset, PublicVideo, split_named, without_extension
from transitions.errors import InputError
from transitions.io.config import describe
from transitions.io.files import read_json, read_text

_SPLITS = ("train", "val", "test", "only_gradual")
_Frame = Annotated[int, Field(gt=-(2**31), lt=2**31)]


class _Entry(BaseModel):
    transitions: list[tuple[_Frame, _Frame]]
    frame_num: _Frame = 0


def read(folder: Folder) -> PublicDataset | None:
    files = [(split, path) for split in _SPLITS for path in folder.files(f"annotations/{split}.json")]
    if not files and folder.only:  # whatever its name; a label file of ours does not come here
        files = [(split_named(path.stem) or "", path) for path in folder.files("*.json")]
    if not files:
        return None
    dataset = PublicDataset("ClipShots", [], str(folder.video_root / "videos" / "<split>" / "<name>.mp4"))
    for split, path in files:
        try:
            entries = TypeAdapter(dict[str, _Entry]).validate_python(read_json(path))
        except ValidationError as error:
            raise InputError(path, f"not ClipShots annotations: {describe(error)}") from None
        for name, entry in entries.items():
            file = folder.video(name, path, split)
            video = PublicVideo(without_extension(name), split or folder.split_of(file), file, list(entry.transitions))
            video.frame_count = entry.frame_num or None
            # That split was searched for gradual transitions only.
            video.complete = split != "only_gradual"
            dataset.videos.append(video)
        for listing in folder.files(f"video_lists/{split}.txt"):
            names = read_text(listing).splitlines() if listing.stat().st_size else []
            unlabelled = sorted({name.strip() for name in names} - {"", *entries})
            dataset.findings += [
                Finding(f"{listing}: {name}", "listed without labels", "left out") for name in unlabelled
            ]
    return dataset

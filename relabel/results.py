"""The label files and tables beside a relabelled dataset's shards."""

from collections.abc import Iterable, Iterator, Sequence

from relabel.clips import Examined
from relabel.public import Finding
from transitions.io.tables import format_table
from transitions.labels import format_label_file

_CHANGES_FILE, _FINDINGS_FILE = "changes.csv", "findings.csv"
_CHANGES_HEADER = "split video action given_start_frame given_end_frame start_frame end_frame type reason"
_SPLITS = ("train", "val", "test", "only_gradual", "unsplit")
_LABEL_FILES = [f"{kind}/{split}.json" for split in _SPLITS for kind in ("relabelled", "given", "proposed")]
RESULT_NAMES = [*_LABEL_FILES, _CHANGES_FILE, _FINDINGS_FILE]
"""All the files that a dataset may get."""


def result_files(examined: Sequence[Examined], findings: Iterable[Finding]) -> Iterator[tuple[str, str]]:
    """The name and text of each file for the `examined` videos and the `findings`."""
    for split in sorted({each.video.split for each in examined}):
        members = [(each.video, each.examination) for each in examined if each.video.split == split]
        label_files = {
            "relabelled": {video.name: seen.entry(seen.published(video)) for video, seen in members},
            "given": {video.name: seen.entry(seen.given) for video, seen in members if video.spans is not None},
            "proposed": {video.name: seen.entry(seen.repaired) for video, seen in members if video.is_held_out},
        }
        yield from (
            (f"{kind}/{split}.json", format_label_file(labels)) for kind, labels in label_files.items() if labels
        )
    changes = (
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
    yield _CHANGES_FILE, format_table(_CHANGES_HEADER.split(), changes)
    yield _FINDINGS_FILE, format_table(Finding._fields, findings)

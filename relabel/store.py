"""The decisions that a relabelled dataset has collected, so that no later run undoes them."""

from collections.abc import Sequence
from pathlib import Path

from relabel.corrections import Corrections, Decision, Snapshot, by_video, latest, read_decisions, snapshot_id
from relabel.leaks import Identified
from relabel.packing import key_prefix, rows_by_prefix
from relabel.public import PublicVideo
from transitions.dataset.index import INDEX_FILE
from transitions.dataset.reader import Dataset, is_dataset, iterate, read_index
from transitions.errors import UsageError, log
from transitions.io.files import read_json, write_json

CORRECTIONS_FILE = "corrections.json"
_SNAPSHOTS_FILE = ".engine-snapshots.json"
"""Every set of videos that the review page has shown, by the id that a corrections file gives."""


class DecisionStore:
    """Reads and checks the stored decisions and any new ones. Nothing is written before `save`.

    Args:
        folder: The relabelled dataset's, which need not exist yet.
        source: The input dataset's name.
        named: All videos that the input names, missing ones too.
        present: Those that are relabelled now.
        corrections: A file of new decisions.
    """

    def __init__(
        self,
        folder: Path,
        source: str,
        named: Sequence[PublicVideo],
        present: Sequence[Identified],
        corrections: Path | None,
    ) -> None:
        self._path, self._snapshots_path = folder / CORRECTIONS_FILE, folder / _SNAPSHOTS_FILE
        self.snapshot_id = snapshot_id((video, content.fingerprint) for video, content in present)
        self._videos = {video.key: content.fingerprint for video, content in present}
        self._snapshots = _earlier_snapshots(folder, source, named) | {self.snapshot_id: self._videos}
        keys = {video.key for video in named}
        is_stored = is_dataset(folder) and self._path.exists()
        stored = read_decisions(self._path, self._snapshots, keys) if is_stored else []
        self._newer = read_decisions(corrections, self._snapshots, keys) if corrections else []
        self._decisions = latest([*stored, *self._newer])

    def save(self) -> dict[str, list[Decision]]:
        """Stores all decisions, and returns those that hold for each present video, by its key."""
        write_json(self._snapshots_path, self._snapshots)
        if self._decisions:
            write_json(self._path, Corrections(dataset=self.snapshot_id, decisions=self._decisions).model_dump())
        if self._newer:
            log.info("Applying %d decisions; %s now holds %d.", len(self._newer), self._path, len(self._decisions))
        holding = by_video(self._decisions, self._videos)
        if waiting := len(self._decisions) - sum(map(len, holding.values())):
            log.warning("%d decisions in %s are kept for videos that are missing or replaced.", waiting, self._path)
        return holding


def _earlier_snapshots(folder: Path, source: str, named: Sequence[PublicVideo]) -> dict[str, Snapshot]:
    """Also refuses a dataset that was made from other videos altogether, since all its clips would go."""
    if not is_dataset(folder):
        return {}
    manifest, held = Dataset(folder).manifest, {}
    snapshots = read_json(folder / _SNAPSHOTS_FILE) if (folder / _SNAPSHOTS_FILE).exists() else {}
    if manifest.settings.get("source") == source and (folder / INDEX_FILE).exists():
        rows = rows_by_prefix(iterate(read_index(folder / INDEX_FILE, ["key", "fingerprints"])))
        held = {v.key: rows[prefix][0]["fingerprints"][0] for v in named if (prefix := key_prefix(source, v)) in rows}
        if rows and not held:
            raise UsageError(f"{folder} was made from other videos; delete it, or choose another --out")
    if manifest.format_version == 1 and held:  # it names its one snapshot in its settings
        snapshots[manifest.settings["inputs"].split()[-1]] = held
    return dict(snapshots)

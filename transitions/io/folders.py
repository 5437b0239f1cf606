"""An output folder belongs to one job's settings, and to one run at a time."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from transitions.errors import InputError, UsageError
from transitions.io.files import SCRATCH_PATTERN, read_json, write_json
from transitions.io.storage import remove

LOCK_FILE = ".engine-lock"
WORK_FOLDER = ".work"
"""Holds what an unfinished job has made so far."""
DATASET_FILE, SPLIT_FILE = "dataset.json", "split.json"


@dataclass
class Claim:
    """A job's right to a folder.

    Attributes:
        path: The settings file that marks the folder as the job's.
        settings: What that holds: a `format_version`, and under `settings` all that the folder's content depends on.
        overwrite: Take the folder even if it holds other files.
        option: What the user gave the folder with.
        found_version: The format version that the folder had, or None if it was not ours.
    """

    path: Path
    settings: dict[str, Any]
    overwrite: bool = False
    option: str = "--out"
    found_version: int | None = None

    def check(self) -> int | None:
        """Refuses a folder that holds anything but this same job's output. Returns its format version."""
        folder = self.path.parent
        if folder.is_file():
            raise UsageError(f"{folder} is a file; {self.option} must be a folder")
        names = [] if self.path.exists() else [entry.name for entry in folder.glob("*")]
        if not self.path.exists():  # asked again, since another run may have begun during the listing
            if not self.overwrite and any(not name.startswith(".") for name in names):
                raise UsageError(f"{folder} already holds other files; choose another {self.option}")
            return None
        old, new = read_json(self.path), json.loads(json.dumps(self.settings, default=str))
        if not _are_settings(old):
            raise UsageError(f"{self.path} was not written by this command; choose another {self.option}")
        version = int(old["format_version"])
        if version < new["format_version"]:  # only what both versions record can be compared
            shared = [key for key in new["settings"] if key in old["settings"]]
            old, new = (
                each | {"format_version": version, "settings": {key: each["settings"][key] for key in shared}}
                for each in (old, new)
            )
        if change := _difference(old, new):
            advice = f"delete it, or choose another {self.option}"
            raise UsageError(f"{folder} was made with other settings or inputs ({change}); {advice}")
        return version

    def confirm(self) -> None:
        """Checks, and records the settings in today's format."""
        if self.check() != self.settings["format_version"]:
            write_json(self.path, json.loads(json.dumps(self.settings, default=str)))


@contextmanager
def claimed(claim: Claim, lock_file: Path | None = None) -> Iterator[Claim]:
    """Holds the folder, and clears away the half-written files of killed runs and workers.

    Runs with a `lock_file` each may share the folder. Two of them could claim it in the same instant, so they call
    `Claim.confirm` before each thing that they add.
    """
    folder, is_alone = claim.path.parent, lock_file is None
    claim.found_version = claim.check()
    with _locked(lock_file or folder / LOCK_FILE, folder):
        claim.confirm()
        try:
            yield claim
        finally:
            for leftover in list(folder.rglob(SCRATCH_PATTERN)) if is_alone else ():
                remove(leftover)
            contents = (entry.name for entry in folder.glob("*") if entry.name[0] != "." or entry.name == WORK_FOLDER)
            if all(name == claim.path.name for name in contents):
                claim.path.unlink(missing_ok=True)  # nothing was made, so the folder is free for other settings


def stored_settings(path: Path) -> dict[str, Any]:
    """What the settings file at `path` says that its folder depends on; nothing if it is not one of ours."""
    with suppress(InputError):
        if path.is_file() and _are_settings(values := read_json(path)):
            return dict(values["settings"])
    return {}


def is_our_folder(folder: Path) -> bool:
    """Whether it is a dataset or a folder of clips that we made."""
    return any(stored_settings(folder / name) for name in (DATASET_FILE, SPLIT_FILE))


def _are_settings(values: Any) -> bool:
    is_versioned = isinstance(values, dict) and isinstance(values.get("format_version"), int)
    return is_versioned and isinstance(values.get("settings"), dict)


@contextmanager
def _locked(lock_file: Path, folder: Path) -> Iterator[None]:
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(lock_file, blocking=False).acquire()
    except Timeout:
        raise UsageError(f"{folder} is in use by another run") from None
    with held:
        yield


def _difference(old: Any, new: Any, path: str = "") -> str:
    """The first setting that differs, or nothing. A group that is empty is as good as one that is missing."""
    old, new = ({} if each is None and {} in (old, new) else each for each in (old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        changes = (_difference(old.get(key), new.get(key), f"{path}.{key}") for key in old | new)
        return next(filter(None, changes), "")
    return "" if old == new else f"{path[1:].removeprefix('settings.')} was {old}, and is now {new}"

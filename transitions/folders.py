"""An output folder belongs to one job's settings, and to one run at a time."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from transitions.errors import UsageError
from transitions.files import read_json, write_json

LOCK_FILE = ".lock"


@contextmanager
def claimed(
    folder: Path, settings_file: str, settings: dict[str, Any], option: str = "--out", lock_file: Path | None = None
) -> Iterator[Callable[[], None]]:
    """Locks the folder and records the settings. Refuses one that holds anything but this same job's output.

    Runs with a `lock_file` each may share the folder. Two of them could claim it in the same instant, so they call the
    function that this yields before each thing that they add.
    """
    path, settings = folder / settings_file, json.loads(json.dumps(settings, default=str))

    def check() -> bool:
        names = [entry.name for entry in folder.glob("*")] if not path.exists() else []
        if not path.exists():  # asked again, since another run may have begun during the listing
            if any(not name.startswith(".") for name in names):
                raise UsageError(f"{folder} already holds other files; choose another {option}")
            return False
        if change := _difference(read_json(path), settings):
            raise UsageError(f"{folder} was made with other settings or inputs ({change}); choose another {option}")
        return True

    def confirm() -> None:
        if not check():
            write_json(path, settings)

    if folder.is_file():
        raise UsageError(f"{folder} is a file; {option} must be a folder")
    check()
    with _locked(lock_file or folder / LOCK_FILE, folder):
        confirm()
        for leftover in () if lock_file else folder.glob(".*.partial"):
            leftover.unlink()
        try:
            yield confirm
        except BaseException:
            if all(entry.name == settings_file or entry.name.startswith(LOCK_FILE) for entry in folder.glob("*")):
                path.unlink(missing_ok=True)  # nothing was made, so the folder is free for other settings
            raise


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
    """The first setting that differs, or nothing."""
    if isinstance(old, dict) and isinstance(new, dict):
        changes = (_difference(old.get(key), new.get(key), f"{path}.{key}") for key in old | new)
        return next(filter(None, changes), "")
    return "" if old == new else f"{path[1:].removeprefix('settings.')} was {old}, and is now {new}"

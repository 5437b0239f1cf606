"""An output folder belongs to one job's settings, and to one run at a time."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from transitions.errors import UsageError
from transitions.files import read_json, write_json


@contextmanager
def claimed(folder: Path, settings_file: str, settings: dict[str, Any], option: str = "--out") -> Iterator[None]:
    """Locks the folder and records the settings. Refuses one that holds anything but this same job's output."""
    path, settings = folder / settings_file, json.loads(json.dumps(settings, default=str))

    def check() -> None:
        if not path.exists():
            if any(not entry.name.startswith(".") for entry in folder.iterdir()):
                raise UsageError(f"{folder} already holds other files; choose another {option}")
        elif change := _difference(read_json(path), settings):
            raise UsageError(f"{folder} was made with other settings or inputs ({change}); choose another {option}")

    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file; {option} must be a folder")
    folder.mkdir(parents=True, exist_ok=True)
    check()
    lock = FileLock(folder / ".lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise UsageError(f"{folder} is in use by another run") from None
    try:
        check()
        for leftover in folder.glob(".*.partial"):
            leftover.unlink()
        write_json(path, settings)
        try:
            yield
        except BaseException:
            if {entry.name for entry in folder.iterdir()} <= {settings_file, ".lock"}:
                path.unlink(missing_ok=True)  # nothing was made, so the folder is free for other settings
            raise
    finally:
        lock.release()


def _difference(old: Any, new: Any, path: str = "") -> str:
    """The first setting that differs, or nothing."""
    if isinstance(old, dict) and isinstance(new, dict):
        changes = (_difference(old.get(key), new.get(key), f"{path}.{key}") for key in old | new)
        return next(filter(None, changes), "")
    return "" if old == new else f"{path[1:].removeprefix('settings.')} was {old}, and is now {new}"

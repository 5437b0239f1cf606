"""Paths as the API takes them."""

from collections.abc import Iterable
from pathlib import Path

from transitions.errors import UsageError
from transitions.storage import local_path

Paths = str | Path | Iterable[str | Path]


def as_paths(paths: Paths) -> list[Path]:
    return [local_path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]


def nearest_existing(path: Path) -> Path:
    """The path, or the folder that it would be made in."""
    return next(each for each in (path.absolute(), *path.absolute().parents) if each.exists())


def output_file(out: str | Path, suffixes: Iterable[str]) -> Path:
    """Checked before the work starts, not after it."""
    path, suffixes = local_path(out), list(suffixes)
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise UsageError(f"{path}: --out must be a file that ends in {', '.join(suffixes)}")
    return path

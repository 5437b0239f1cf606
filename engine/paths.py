"""Paths as the API takes them."""

from collections.abc import Iterable
from pathlib import Path

from transitions.errors import UsageError

Paths = str | Path | Iterable[str | Path]


def as_paths(paths: Paths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]


def output_file(out: str | Path, suffixes: Iterable[str]) -> Path:
    """Checked before the work starts, not after it."""
    path, suffixes = Path(out), list(suffixes)
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise UsageError(f"{path}: --out must be a file that ends in {', '.join(suffixes)}")
    return path

"""Which code makes the pixels and the labels, so that results of two versions are never taken for each other."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

from transitions.io.files import digest

_PACKAGES = ("transitions", "trainer", "relabel")
_LIBRARIES = ("av", "numpy", "opencv-python-headless")


@cache
def code_version() -> str:
    """The release, and a digest of its source and of the libraries that touch pixels. Nobody has to raise a number."""
    root = Path(__file__).parents[1]
    files = sorted(path.relative_to(root).as_posix() for name in _PACKAGES for path in (root / name).rglob("*.py"))
    sources = [(root / name).read_text(encoding="utf-8") for name in files]
    return f"{version('transition-engine')}+{digest([sources, *map(version, _LIBRARIES)])[:8]}"

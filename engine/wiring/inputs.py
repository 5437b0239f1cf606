"""Paths as the API takes them, and what the files behind them are."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from engine.jobs.run import Job, Task, gather, run, worker_count
from engine.jobs.state import State
from transitions.errors import InputError, UsageError
from transitions.io.outputs import Outputs
from transitions.io.storage import local_path
from transitions.sources.fingerprint import Content, identify
from transitions.sources.inputs import Kind, probed_kind, videos_by_id

Paths = str | Path | Iterable[str | Path]
_MOST_HASHING_THREADS = 4
"""Enough to outrun a disk. More only fight over the interpreter."""


def as_paths(paths: Paths) -> list[Path]:
    return [local_path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]


def probe(paths: Sequence[Path]) -> Mapping[Path, Kind]:
    """What FFmpeg makes of each file. One that it chokes on counts as a video, and so fails later, by name."""
    tasks = (Task(str(path), path, path) for path in paths)
    outcomes = run(Job(probed_kind, tasks, title="Probing", total=len(paths)), None)
    return {task.argument: "video" if isinstance(kind, InputError) else kind for task, kind in outcomes}


def list_videos(paths: Paths) -> dict[str, Path]:
    """The videos in some files and folders, by id."""
    return videos_by_id(as_paths(paths), probe)


def contents_of(paths: Iterable[Path], skipped: list[InputError] | None = None) -> dict[Path, Content]:
    """Identifies the files at `paths`. One that cannot be read is added to `skipped`, or without that is an error.

    Results stay in the user's cache folder, so a file is read once.
    """
    files = {str(path.absolute()): path for path in paths}
    tasks = (Task(key, path, path) for key, path in files.items())
    job = Job(
        identify,
        tasks,
        result_type=Content,
        title="Identifying",
        total=len(files),
        in_threads=True,
        stored_from_bytes=2**18,
    )
    with State.cached("fingerprints") as state:
        outcome = gather(job, min(worker_count(None), _MOST_HASHING_THREADS), state)
    for error in outcome.failures.values():
        if skipped is None:
            raise error
        skipped.append(error)
    return {files[key]: content for key, content in outcome.results.items()}


def fingerprints_of(paths: Iterable[Path]) -> list[str]:
    return [content.fingerprint for content in contents_of(paths).values()]


class OutputFile:
    """The one file that a command writes. It is checked before the work starts, not after it.

    Args:
        out: Its path.
        suffixes: What that may end in.
        command: The command's name.
        overwrite: Replace a file that the command did not write.
    """

    def __init__(self, out: str | Path, suffixes: Iterable[str], command: str, overwrite: bool) -> None:
        self.path, suffixes = local_path(out), list(suffixes)
        if self.path.suffix.lower() not in suffixes or self.path.is_dir():
            raise UsageError(f"{self.path}: the output must be a file that ends in {', '.join(suffixes)}")
        self.outputs = Outputs.single(self.path, command, overwrite)

    def write(self, content: str | bytes) -> None:
        self.outputs.write(self.path.name, content)

    def require_apart_from(self, inputs: Iterable[str]) -> None:
        """A manifest is still being read while the output is written."""
        if any(Path(name).resolve() == self.path.resolve() for name in inputs):
            raise UsageError(f"{self.path} is an input too; choose another --out")

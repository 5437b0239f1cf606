"""`engine shots`, and the screening that `engine synth` applies to whole files."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from engine.batch import note_skipped, run_batch
from engine.jobs import on_ray
from engine.journal import Journal
from engine.paths import Paths, as_paths, output_file
from trainer.models import ModelChoice
from trainer.shots import Stretch, mine
from transitions.errors import EngineError, InputError
from transitions.sources.listing import VIDEO_SUFFIXES, ListedShot, expand, write_shot_list

_SCREENING_VERSION = 1


@dataclass(frozen=True)
class ShotsResult:
    shots: list[ListedShot]
    skipped: list[InputError]


@dataclass(frozen=True)
class _Mine:
    choice: ModelChoice

    def __call__(self, name: str, path: Path) -> list[Stretch]:
        return mine(path, self.choice.detector, self.choice.windowing())


def screen(paths: Iterable[Path], model: str | Path | None, workers: int | None) -> ShotsResult:
    """The clean stretches of each file. They are kept in the user's cache folder, so a file is examined once."""
    choice, files = ModelChoice(model), {os.path.abspath(path): path for path in paths}  # noqa: PTH100
    settings = [_SCREENING_VERSION, choice.digest]
    try:
        journal = Journal(platformdirs.user_cache_path("transition-engine") / "screening.sqlite", settings)
    except (OSError, EngineError):  # no writable home, as in many containers
        journal = Journal(None, settings)
    outcome = run_batch(_Mine(choice), files, journal, choice.workers(workers), "Screening", patience=choice.patience)
    found = [ListedShot(files[name], *stretch) for name, stretches in outcome.results.items() for stretch in stretches]
    return ShotsResult(found, outcome.skipped)


def shots(
    footage: Paths,
    *,
    out: str | Path | None = None,
    min_seconds: float = 1.0,
    model: str | Path | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> ShotsResult:
    """Mines raw footage for clean shots, and writes them to `out` (.csv or .jsonl) as a list for `synth`."""
    path = output_file(out, (".csv", ".jsonl")) if out else None
    files = [file for each in as_paths(footage) for file in expand(each, VIDEO_SUFFIXES)]
    with on_ray(ray, [ModelChoice(model).folder]):
        screened = screen(files, model, workers)
    note_skipped(screened.skipped)
    kept = [shot for shot in screened.shots if (shot.end_seconds or 0) - shot.start_seconds >= min_seconds]
    if not kept:
        raise EngineError(f"found no clean shot of {min_seconds:g} s or more")
    if path:
        write_shot_list(path, kept)
    return ShotsResult(kept, screened.skipped)

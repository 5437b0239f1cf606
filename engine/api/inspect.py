"""`engine inspect`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from engine.reports.corpus import corpus_page
from engine.reports.filmstrip import draw_strips
from engine.reports.inspection import dataset_page, labels_page
from engine.reports.page import format_page
from engine.reports.rows import ROW_SUFFIXES, read_rows
from engine.wiring.clip_list import LIST_FILE
from engine.wiring.corpus import open_corpus
from engine.wiring.inputs import OutputFile, list_videos
from transitions.corpus.entries import Entry
from transitions.dataset.reader import Dataset, is_dataset, iterate, labels_of
from transitions.errors import UsageError
from transitions.io.folders import SPLIT_FILE
from transitions.io.storage import locate
from transitions.labels import read_label_file


def inspect(
    path: str | Path,
    *,
    out: str | Path = "inspect.html",
    labels: str | Path | None = None,
    predictions: str | Path | None = None,
    samples: int = 120,
    workers: int | None = None,
    overwrite: bool = False,
) -> Path:
    """Writes one self-contained page of counts and filmstrips, and returns its path.

    Args:
        path: A dataset's folder or address, a folder of videos, a folder of clips, or the rows that `detect` wrote.
        out: The page.
        labels: For videos, their label file; by default labels.json in their folder.
        predictions: A detector's label file. Its misses and false alarms then come first.
        samples: How many filmstrips to draw. Errors are all drawn, up to 1,000.
        workers: How many to draw at once; by default one for each core.
        overwrite: Replace `out` even if this function did not write it.
    """
    path, output = locate(path), OutputFile(out, (".html", ".htm"), "inspect", overwrite)
    dataset = Dataset(path) if is_dataset(path) and not labels else None
    predicted = read_label_file(Path(predictions)) if predictions else None
    failed: list[dict[str, Any]] = []
    if not labels and (path.suffix.lower() in ROW_SUFFIXES or (path / SPLIT_FILE).is_file()):
        data, strips, failed = corpus_page(_results_in(path), samples)
    elif dataset and predicted is None:
        data, strips = dataset_page(dataset, samples)
    elif dataset:
        rows = {row["key"]: row for row in iterate(dataset.index) if row["key"] in (predicted or ())}
        data, strips = labels_page({key: labels_of(row) for key, row in rows.items()}, predicted, rows, samples)
    else:
        files, label_file = list_videos(str(path)), Path(labels) if labels else path / "labels.json"
        if not labels and not label_file.is_file():
            raise UsageError(f"{path} is not a dataset; for videos, give their label file with --labels")
        truth = read_label_file(label_file)
        if path.is_file() and not truth.keys() & files.keys():  # its id may begin with its folders
            names = [name for name in truth if path.resolve().with_suffix("").as_posix().endswith(f"/{name}")]
            files = {max(names, key=len): path} if names else files
        if not truth.keys() & files.keys():
            raise UsageError(f"{label_file} names none of the videos in {path}, such as '{next(iter(files))}'")
        if path.is_file():  # the label files may speak of other videos too
            truth, predicted = (
                {name: each[name] for name in files if name in each} for each in (truth, predicted or {})
            )
            predicted = predicted if predictions else None
        data, strips = labels_page(truth, predicted, {name: files.get(name, path / name) for name in truth}, samples)
    drawn = [*draw_strips(strips, dataset, workers), *failed]
    output.write(format_page(data | {"title": path.resolve().name, "strips": drawn}))
    return output.path


def _results_in(path: Path) -> Iterator[Entry]:
    """Each row, with the place of its video."""
    if path.is_file():
        next(read_rows(path))  # refuses any other table
    return iter(open_corpus(path if path.is_file() else path / LIST_FILE))

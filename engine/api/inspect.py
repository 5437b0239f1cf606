"""`engine inspect`."""

from pathlib import Path

from engine.reports.filmstrip import draw_strips
from engine.reports.inspection import dataset_page, labels_page
from engine.reports.page import format_page
from engine.wiring.inputs import OutputFile, list_videos
from transitions.dataset.reader import Dataset, is_dataset, iterate, labels_of
from transitions.errors import UsageError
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
        path: A dataset's folder or address, or a folder of videos.
        out: The page.
        labels: For videos, their label file; by default labels.json in their folder.
        predictions: A detector's label file. Its misses and false alarms then come first.
        samples: The most filmstrips to draw.
        workers: How many to draw at once; by default one for each core.
        overwrite: Replace `out` even if this function did not write it.
    """
    path, output = locate(path), OutputFile(out, (".html", ".htm"), "inspect", overwrite)
    dataset = Dataset(path) if is_dataset(path) and not labels else None
    predicted = read_label_file(Path(predictions)) if predictions else None
    if dataset and predicted is None:
        data, strips = dataset_page(dataset, samples)
    elif dataset:
        rows = {row["key"]: row for row in iterate(dataset.index) if row["key"] in (predicted or ())}
        data, strips = labels_page({key: labels_of(row) for key, row in rows.items()}, predicted, rows, samples)
    else:
        files, label_file = list_videos(str(path)), Path(labels) if labels else path / "labels.json"
        if not labels and not label_file.is_file():
            raise UsageError(f"{path} is not a dataset; for videos, give their label file with --labels")
        truth = read_label_file(label_file)
        if not truth.keys() & files.keys():
            raise UsageError(f"{label_file} names none of the videos in {path}, such as '{next(iter(files))}'")
        data, strips = labels_page(truth, predicted, {name: files.get(name, path / name) for name in truth}, samples)
    output.write(format_page(data | {"title": path.resolve().name, "strips": draw_strips(strips, dataset, workers)}))
    return output.path

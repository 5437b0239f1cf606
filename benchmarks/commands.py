"""Each command and its Python function, on a small and a large input, beside the least that the job must do.

python benchmarks/commands.py SHORT_VIDEO LONG_VIDEO SMALL_DATASET LARGE_DATASET [COMMAND ...]

Times are CPU seconds of all processes. The function's time leaves out Python's start-up and imports.
"""

import hashlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.parquet as pq
from measure import engine as run_command
from measure import print_table, timed

import engine
from transitions.dataset.reader import Dataset, iterate, labels_of
from transitions.labels import write_label_file
from transitions.picture import Size
from transitions.video.encoder import Encoding, encode
from transitions.video.reader import VideoReader

MOST_SCORED_VIDEOS = 10_000


class Case(NamedTuple):
    name: str
    """The command's first words."""
    arguments: list[object]
    function: Callable[[], object]
    floor_name: str
    floor: Callable[[], object]


def decode(video: Path) -> None:
    with VideoReader(video, draft=True) as reader:
        sum(1 for _ in reader.frames())


def transcode(video: Path, encoding: Encoding) -> None:
    with VideoReader(video) as reader:
        first = next(reader.frames()).raw
        encode(
            (frame.raw.to_ndarray() for frame in reader.frames()), Size(first.width, first.height), reader.fps, encoding
        )


def hash_shards(dataset: Path, copy_to: Path | None = None) -> None:
    for shard in dataset.glob("*/*.tar"):
        hashlib.sha256(data := shard.read_bytes())
        if copy_to:
            (copy_to / shard.name).write_bytes(data)


def video_cases(video: Path, work: Path, out: Path) -> Iterator[Case]:
    shutil.copy(video, (folder := Path(tempfile.mkdtemp(dir=work))))
    yield Case("detect", [video], lambda: engine.detect(video), "decoding", lambda: decode(video))
    listing = out / "shots.csv"
    yield Case("shots", [video, "--out", listing], lambda: engine.shots(video), "decoding", lambda: decode(video))
    yield Case(
        "split --copy",
        [folder, "--out", out / "o"],
        lambda: engine.split(folder, out=out / "o", copy=True),
        "decoding",
        lambda: decode(video),
    )
    truth = folder.with_suffix(".json")
    write_label_file(truth, {name: found.labels for name, found in engine.detect(folder).videos.items()})
    yield Case(
        "eval --videos",
        [folder, truth, "--out", out / "o"],
        lambda: engine.compare(truth, videos=folder, out=out / "o"),
        "decoding",
        lambda: decode(video),
    )
    for name, call, encoding in (
        ("split", engine.split, Encoding(crf=17, x264_preset="veryfast")),
        ("relabel", engine.relabel, Encoding()),
    ):
        yield Case(
            name,
            [folder, "--out", out / "o"],
            lambda call=call: call(folder, out=out / "o"),
            "transcoding",
            lambda encoding=encoding: transcode(video, encoding),
        )


def dataset_cases(dataset: Path, work: Path, out: Path) -> Iterator[Case]:
    recipe, labels, page = work / "recipe.yaml", work / "labels.json", out / "page.html"
    recipe.write_text(json.dumps({"data": {"sources": {"d": {"dataset": str(dataset)}}}, "training": {"steps": 1}}))
    rows = iterate(Dataset(dataset).index.slice(0, MOST_SCORED_VIDEOS))
    write_label_file(labels, {row["key"]: labels_of(row) for row in rows})
    yield Case("inspect --verify", [dataset], lambda: engine.verify(dataset), "hashing", lambda: hash_shards(dataset))
    yield Case(
        "mix",
        [recipe, "--out", out / "o"],
        lambda: engine.mix(recipe, out=out / "o"),
        "hashing and copying",
        lambda: hash_shards(dataset, out),
    )
    yield Case(
        "inspect",
        [dataset, "--out", page],
        lambda: engine.inspect(dataset, out=page),
        "reading the index",
        lambda: pq.read_table(dataset / "index.parquet"),
    )
    yield Case(
        "eval --predictions",
        [labels, labels],
        lambda: engine.evaluate(labels, predictions=labels),
        "parsing both files",
        lambda: [json.loads(labels.read_text()) for _ in range(2)],
    )
    yield Case(
        "fit",
        [labels, "--out", out / "mine.yaml"],
        lambda: engine.fit(labels),
        "parsing the file",
        lambda: json.loads(labels.read_text()),
    )


def seconds(case: Case, out: Path) -> Iterator[float]:
    measures: list[Callable[[], Any]] = [
        lambda: run_command(*case.name.split(), *case.arguments),
        lambda: timed(case.function),
        lambda: timed(case.floor),
    ]
    for measure in measures:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        yield measure().cpu_seconds


if __name__ == "__main__":
    os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
    for name in engine.__all__:
        getattr(engine, name)
    table = []
    with tempfile.TemporaryDirectory() as scratch:
        work, out = Path(scratch), Path(scratch, "out")
        os.environ["XDG_CACHE_HOME"] = str(out)  # so that nothing is remembered from one timing to the next
        for cases, given in zip((video_cases, video_cases, dataset_cases, dataset_cases), map(Path, sys.argv[1:5])):
            for case in cases(given.resolve(), work, out):
                if case.name in (sys.argv[5:] or [case.name]):
                    command, function, floor = seconds(case, out)
                    table.append((case.name, given.name, command, function, case.floor_name, floor, function / floor))
                    print(table[-1], file=sys.stderr)
    print_table(("Command", "Input", "Command, s", "Function, s", "Floor", "Floor, s", "Function over floor"), table)

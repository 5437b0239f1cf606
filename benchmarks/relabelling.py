"""Damages good labels as public ones are damaged, and measures what `engine relabel` restores.

python benchmarks/relabelling.py EDITED_FOLDER EDITED_LABELS
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random
from statistics import mean

from measure import engine, print_table, timed

from relabel.clips import encode_clips
from transitions.dataset.reader import Dataset, iterate
from transitions.labels import VideoLabels, read_label_file
from transitions.sources.inputs import videos_by_id
from transitions.video.encoder import Encoding
from transitions.video.reader import VideoReader

Pair = tuple[int, int]
VIDEOS, TRUTH = Path(sys.argv[1]), read_label_file(Path(sys.argv[2]))
FILES = {name: path for name, path in videos_by_id([VIDEOS]).items() if name in TRUTH}
TRUE = {name: [segment.frames for segment in labels.segments] for name, labels in TRUTH.items()}
SEEDS, MATCH_FRAMES = (0, 1, 2), 2


def times_of(path: Path) -> list[float]:
    with VideoReader(path, draft=True) as reader:
        return [frame.seconds for frame in reader.frames()]


TIMES = {name: times_of(path) for name, path in FILES.items()}


def nearest(pair: Pair, others: list[Pair], slack: int = MATCH_FRAMES) -> Pair | None:
    near = (other for other in others if max(pair[0], other[0]) - min(pair[1], other[1]) < slack)
    return min(near, key=lambda other: error(pair, other), default=None)


def error(pair: Pair, other: Pair) -> float:
    return (abs(pair[0] - other[0]) + abs(pair[1] - other[1])) / 2


def is_ignored(name: str, pair: Pair) -> bool:
    return any(
        span.start_time <= TIMES[name][pair[1]] and TIMES[name][pair[0]] <= span.end_time for span in TRUTH[name].ignore
    )


def damage(seed: int) -> tuple[dict[tuple[str, Pair], Pair], list[tuple[str, Pair]], list[tuple[str, Pair]]]:
    """Returns the damaged form of each kept label, the dropped ones, and the invented ones."""
    rng, everything = Random(seed), [(name, pair) for name, pairs in TRUE.items() for pair in pairs]
    dropped, kept, invented = rng.sample(everything, round(0.1 * len(everything))), {}, []
    for name, pair in (entry for entry in everything if entry not in dropped):
        start = min(max(0, sum(pair) // 2 + rng.randint(-5, 5)), len(TIMES[name]) - 2)
        kept[name, pair] = (start, start + 1)
    while len(invented) < round(0.05 * len(everything)):
        start = rng.randrange(len(TIMES[name := rng.choice(list(TRUE))]) - 1)
        if not nearest((start, start + 1), TRUE[name], 10) and not is_ignored(name, (start, start + 1)):
            invented.append((name, (start, start + 1)))
    return kept, dropped, invented


def relabel(labels: list[tuple[str, Pair]], folder: Path) -> tuple[dict[str, list[Pair]], float]:
    (folder / "in" / "annotations").mkdir(parents=True)
    entries = {name: {"transitions": sorted(pair for owner, pair in labels if owner == name)} for name in TRUE}
    (folder / "in" / "annotations" / "train.json").write_text(json.dumps(entries))
    cost = engine("relabel", folder / "in", "--videos", VIDEOS, "--out", folder / "out")
    repaired: dict[str, VideoLabels] = read_label_file(folder / "out" / "relabelled" / "train.json")
    return {name: [segment.frames for segment in entry.segments] for name, entry in repaired.items()}, cost.cpu_seconds


def tally_tiers(folder: Path, repaired: dict[str, list[Pair]], tally: Counter[tuple[int, str]]) -> None:
    """A label is wrong if no true transition is there; a true one that a clip lacks also counts as a wrong label."""
    dataset = Dataset(folder / "out")
    for row in iterate(dataset.index):
        name, first = Path(dataset.record(row).shots[0].file).stem, int(row["key"].rpartition("-")[2])
        inside = range(first, first + row["frames"])
        own = [
            pair
            for pair in repaired[name]
            if pair[0] in inside and (nearest(pair, TRUE[name]) or not is_ignored(name, pair))
        ]
        lacking = sum(pair[0] in inside and not nearest(pair, repaired[name]) for pair in TRUE[name])
        disputed = sum(event.name == "disputed" and event.kind == "case" for event in dataset.record(row).events)
        tally.update(
            {(row["tier"], "clips"): 1, (row["tier"], "labels"): len(own) + lacking, (row["tier"], "lacking"): lacking}
        )
        tally.update(
            {
                (row["tier"], "false"): sum(not nearest(pair, TRUE[name]) for pair in own),
                (row["tier"], "disputed"): disputed,
            }
        )


def print_tiers(title: str, tally: Counter[tuple[int, str]]) -> None:
    columns = ("clips", "labels", "false", "lacking", "disputed")
    rows = (
        (
            tier,
            *(tally[tier, c] for c in columns),
            f"{(tally[tier, 'false'] + tally[tier, 'lacking']) / max(1, tally[tier, 'labels']):.1%}",
        )
        for tier in (1, 2, 3, 4)
    )
    print_table((f"Tier, {title}", *columns, "wrong"), rows)


def main(work: Path) -> None:
    before, after, returned, removed, tally = [], [], [], [], Counter()
    for seed in SEEDS:
        kept, dropped, invented = damage(seed)
        repaired, _ = relabel([*((name, pair) for (name, _), pair in kept.items()), *invented], work / str(seed))
        for (name, pair), damaged in kept.items():
            before.append(error(pair, damaged))
            after.append(error(pair, nearest(pair, repaired[name], 6) or damaged))
        returned += [bool(nearest(pair, repaired[name])) for name, pair in dropped]
        removed += [not nearest(pair, repaired[name], 0) for name, pair in invented]
        tally_tiers(work / str(seed), repaired, tally)
    repaired, cpu_seconds = relabel([(name, pair) for name, pairs in TRUE.items() for pair in pairs], work / "whole")
    stayed = [pair in repaired[name] for name, pairs in TRUE.items() for pair in pairs if pair[1] - pair[0] == 1]
    encoding = timed(
        lambda: [list(encode_clips(path, [range(len(TIMES[name]))], 640, Encoding())) for name, path in FILES.items()]
    )
    floor_seconds = engine("detect", *FILES.values()).cpu_seconds + encoding.cpu_seconds
    rows = [
        (
            "Boundary error, frames",
            f"{mean(before):.2f} to {mean(after):.2f}: {mean(before) / mean(after):.1f} times less",
        ),
        *(
            (name, f"{sum(flags)} of {len(flags)}: {mean(flags):.1%}")
            for name, flags in (
                ("Dropped labels that come back", returned),
                ("Invented labels removed or disputed", removed),
                ("Undamaged cuts that stay put", stayed),
            )
        ),
        ("CPU time over detecting plus transcoding", cpu_seconds / floor_seconds),
    ]
    print_table(("Measure", "Result"), rows)
    print_tiers("damaged labels", tally)
    tally_tiers(work / "whole", repaired, undamaged := Counter())
    print_tiers("undamaged labels", undamaged)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

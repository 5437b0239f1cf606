"""All the measures of one run, as a table to read and as the benchmark's files."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from trainer.scoring import comparison, std
from trainer.scoring.bootstrap import draw, intervals_95
from trainer.scoring.clips import clip_scores
from trainer.scoring.comparison import LENGTH_CLASSES, Sides, by_group, length_classes
from trainer.scoring.curve import curve
from trainer.scoring.mistakes import SLACK_SECONDS
from trainer.scoring.std import Scores
from transitions.errors import UsageError
from transitions.io.tables import format_table
from transitions.labels import VideoLabels

SUMMARY_FILE = "summary.json"


def table_names(method_name: str, dataset_name: str) -> list[str]:
    """Where the benchmark's scorer puts a method's table for each tolerance, and for their mean."""
    folders = [*(f"tt{tolerance:.2f}" for tolerance in std.TOLERANCES), "ttmean"]
    return [f"{method_name}/{folder}/{dataset_name}.csv" for folder in folders]


@dataclass(frozen=True)
class Report:
    method_name: str
    per_tolerance: dict[str, Scores]
    ttmean: Scores
    videos: int
    faults: int
    """Damaged stretches and unreadable answers that the predictions report."""
    real_time_factor: float | None
    interval_95: dict[str, list[float] | None]
    by_length: dict[str, Scores]
    by_type: dict[str, Scores]
    iou_f1: Scores
    classic: Scores
    clean_clips: Scores
    """Of the clips of a second or more that `split` would cut: how many, the share dirty, and the share kept."""
    false_alarms_per_hour: float | None
    """Of predictions more than 0.1 s from every label."""
    curve: list[Scores]
    """Segment precision and recall at a tolerance of 0.1 s, for each threshold. Empty if predictions have no scores."""
    draws: np.ndarray = field(repr=False, compare=False)
    """The bootstrap's. Reports on the same videos drew the same ones, so their differences are paired."""

    @property
    def errors(self) -> float:
        """Misses and false alarms, as a mean over the tolerances."""
        return (self.ttmean["cl_fp"] or 0) + (self.ttmean["cl_fn"] or 0)

    def files(self, dataset_name: str, summary_file: str = SUMMARY_FILE) -> dict[str, str]:
        """The text of each of the benchmark's files, by its path below the folder for scores."""
        rows = [*self.per_tolerance.values(), self.ttmean]
        tables = [format_table(["method_name", *row], [[self.method_name, *row.values()]]) for row in rows]
        summary = json.dumps({name: value for name, value in vars(self).items() if name != "draws"}, indent=1) + "\n"
        return {**dict(zip(table_names(self.method_name, dataset_name), tables)), summary_file: summary}

    def __str__(self) -> str:
        columns = ("cl_precision", "cl_recall", "cl_f1", "tl_precision", "tl_recall", "tl_f1", "abe_mabe")
        headings = ("seg P", "seg R", "seg F1", "frame P", "frame R", "frame F1", "ABE s")

        def line(name: str, row: Scores) -> str:
            return f"{name:<26}" + "".join(f"{shown(row.get(column)):>9}" for column in columns)

        lines = [f"{self.method_name}, {self.videos:,} videos", f"{'':<26}" + "".join(f"{h:>9}" for h in headings)]
        lines += [
            line(f"tolerance {tolerance} s", self.per_tolerance[tolerance]) for tolerance in ("0.00", "0.10", "0.50")
        ]
        if self.faults:
            lines[0] += f", {self.faults:,} unreadable answers or damaged stretches"
        lines.append(line("mean of 11 tolerances", self.ttmean))
        for side, name in enumerate(("  95% interval from", "  to")):
            lines.append(line(name, {column: both[side] for column, both in self.interval_95.items() if both}))
        for title, groups in (("By length", self.by_length), ("By true type", self.by_type)):
            if groups:
                lines += ["", title]
            lines += [line(f"  {name} ({row['transitions']})", row) for name, row in groups.items()]
        extras = {
            "IoU F1": self.iou_f1["mean"],
            "classic F1": self.classic["f1"],
            "real-time factor": self.real_time_factor,
        }
        lines += ["", ", ".join(f"{name} {shown(value)}" for name, value in extras.items())]
        if count := self.clean_clips["clips"]:
            dirty, kept = (self.clean_clips[name] or 0 for name in ("dirty", "kept"))
            lines.append(f"{count:,} clips of 1 s or more: {dirty:.1%} dirty, {kept:.1%} of the clean footage kept")
        return "\n".join(lines)


def shown(value: float | None, decimals: int = 3) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"


def score(
    truth: Mapping[str, VideoLabels],
    predictions: Mapping[str, VideoLabels],
    method_name: str,
    run_seconds: float | None = None,
    ignored_types: Collection[str] = (),
    left_out: Mapping[str, VideoLabels] | None = None,
    candidates: Mapping[str, VideoLabels] | None = None,
) -> Report:
    """Where they are more than the `predictions`, `left_out` is what `split` would cut away, and `candidates` is all
    that the method scored.
    """
    videos = list(comparison.compare(truth, predictions, ignored_types).values())
    if not videos:
        raise UsageError("there are no videos to score")
    sides = Sides.of(videos)
    counts, video_seconds = sides.counted(), sum(video.duration for video in videos)
    fps = comparison.BENCHMARK_FPS * video_seconds / run_seconds if run_seconds else None
    rows, draws = comparison.rows_of(counts.sum(0), fps), draw(counts)
    types = [segment.transition_type or "untyped" for video in videos for segment in video.true]
    names, groups = np.unique(types, return_inverse=True)
    by_type = by_group(sides, names.tolist(), groups) if set(types) - {"untyped"} else {}
    false_alarms = int((sides.true.first_touching(sides.predicted, SLACK_SECONDS) < 0).sum())
    # A false alarm has no true type, so precision by type would flatter.
    recall_columns = ("transitions", "cl_recall", "tl_recall", "abe_mabe")
    return Report(
        method_name=method_name,
        per_tolerance={f"{tolerance:.2f}": row for tolerance, row in zip(std.TOLERANCES, rows)},
        ttmean=std.mean_row(rows),
        videos=len(videos),
        faults=sum(len(labels.damage) for labels in predictions.values()),
        real_time_factor=std.ratio(run_seconds, video_seconds) if run_seconds else None,
        interval_95=intervals_95(draws),
        by_length=by_group(sides, LENGTH_CLASSES, length_classes(sides.true), length_classes(sides.predicted)),
        by_type={name: {column: row[column] for column in recall_columns} for name, row in by_type.items()},
        iou_f1=comparison.iou_f1(sides),
        classic=comparison.classic(videos),
        clean_clips=clip_scores(truth, left_out or predictions),
        false_alarms_per_hour=std.ratio(3600 * false_alarms, video_seconds),
        curve=curve(list(comparison.compare(truth, candidates, ignored_types).values()))
        if candidates
        else curve(videos, sides),
        draws=draws,
    )

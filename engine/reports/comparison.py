"""What report.html shows of one or more methods."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from engine.reports.filmstrip import Strip
from trainer.scoring.comparison import Compared
from trainer.scoring.mistakes import worst_mistakes
from trainer.scoring.report import Report
from trainer.scoring.tables import Table, curve_table, difference_table, headline_table, length_table, type_table
from transitions.dataset.index import Row

_ERRORS_OF_EACH_KIND = 6
_LABEL_DISTANCE = 0.045
"""Thresholds are written at least this far apart, as a share of the plot's sides."""


def tables_of(reports: Sequence[Report]) -> Iterator[tuple[str, str, Table]]:
    """Each with its title and a note on how to read it."""
    note = "The STD metric, averaged over tolerances from 0 to 0.5 s."
    yield "Accuracy", note, headline_table({report.method_name: report for report in reports})
    if reports[1:]:
        note = "With 95% intervals from a paired bootstrap over the videos. One that holds 0 shows no difference."
        yield "Differences", note, difference_table(reports)
    note = "Segment F1 / frame F1 / boundary error. Cuts last under 0.1 s, and long ones over 1 s."
    yield "By length", note, length_table(reports)
    if reports[0].by_type:
        yield "By true type", "Segment recall / frame recall / boundary error.", type_table(reports)


def comparison_page(title: str, reports: Sequence[Report], has_videos: bool) -> dict[str, Any]:
    """All but the filmstrips."""
    parts = list(tables_of(reports))
    if scored := [report for report in reports if report.curve]:
        parts.append(("By threshold", "Segment precision / recall, at a tolerance of 0.1 s.", curve_table(scored)))
    tables = [
        {"title": name, "note": note, "header": table.header, "rows": table.rows}
        | {"copies": {"Markdown": table.markdown(), "LaTeX": table.latex()}}
        for name, note, table in parts
    ]
    transitions = sum(int(row["transitions"] or 0) for row in reports[0].by_length.values())
    summary = f"{reports[0].videos:,} videos with {transitions:,} transitions."
    errors = "Worst errors: the longest misses, and the surest false alarms"
    return {
        "title": title,
        "summary": summary if has_videos else f"{summary} For filmstrips of the worst errors, give --videos.",
        "tables": tables,
        "figures": [{"title": "Precision and recall", "image": _plot(reports)}],
        "charts": [],
        "stripsTitle": errors if has_videos else "",
    }


def _plot(reports: Sequence[Report]) -> str:
    """As the address of an SVG image."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "text.parse_math": False, "font.size": 9}):
        figure = Figure((7.5, 4.8))
        axes, lines, curves = figure.add_axes((0.09, 0.1, 0.88, 0.82)), [], []
        for report in reports:
            used = report.per_tolerance["0.10"]
            ring = np.array([used["cl_recall"], used["cl_precision"]], float)
            lines += axes.plot(*ring, "o", markersize=9, markerfacecolor="none", markeredgewidth=1.5)
            points = [(point["recall"], point["precision"], point["threshold"]) for point in report.curve]
            curves.append(np.array(points, float).reshape(-1, 3))
            axes.plot(curves[-1][:, 0], curves[-1][:, 1], ".-", color=lines[-1].get_color())
        least_recall = min(report.per_tolerance["0.10"]["cl_recall"] or 0 for report in reports)
        axes.set_xlim(max(axes.get_xlim()[0], least_recall - 0.15), axes.get_xlim()[1])
        width, height = (high - low for low, high in (axes.get_xlim(), axes.get_ylim()))
        written: list[complex] = []
        for line, curve in zip(lines, curves):
            for recall, precision, threshold in curve.tolist():
                place = complex(recall / width, precision / height)
                if all(abs(place - other) > _LABEL_DISTANCE for other in written):
                    written.append(place)
                    text, colour = f"{threshold:.3g}", line.get_color()
                    axes.annotate(text, (recall, precision), (4, 4), textcoords="offset points", size=8, color=colour)
        axes.set(xlabel="Segment recall", ylabel="Segment precision")
        axes.set_title("At a tolerance of 0.1 s. Numbers are thresholds; a ring marks what the tables score.", size=9)
        axes.grid(alpha=0.3)
        axes.legend(lines, [report.method_name for report in reports], loc="lower left")
        figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"


def error_strips(method: str, compared: Mapping[str, Compared], videos: Mapping[str, Path | Row]) -> list[Strip]:
    """The worst errors of a `method` in those of the `compared` whose `videos` are at hand."""
    worst = worst_mistakes({name: each for name, each in compared.items() if name in videos}, _ERRORS_OF_EACH_KIND)
    strips = []
    for status, role, mistakes in (("miss", "truth", worst[0]), ("false alarm", "predicted", worst[1])):
        for name, segment in mistakes:
            facts = {"method": method, "name": name, "status": status, "type": segment.transition_type or "untyped"}
            facts["note"] = "" if segment.score is None else f"score {segment.score:.2f}"
            strips.append(Strip(videos[name], {role: segment}, facts))
    return strips

"""Several reports side by side, as tables for the terminal, Markdown and LaTeX."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from trainer.scoring.bootstrap import MEASURES, intervals_95
from trainer.scoring.comparison import LENGTH_CLASSES
from trainer.scoring.report import Report, shown
from trainer.scoring.std import Scores
from transitions.io.markup import latex_text, markdown_text


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    """So many on the left hold text, and the others numbers."""

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows)]
        pads = self._by_alignment(str.ljust, str.rjust)
        lines = (zip(pads, row, widths) for row in (self.header, *self.rows))
        return "\n".join("  ".join(pad(cell, width) for pad, cell, width in line).rstrip() for line in lines)

    def _by_alignment[Choice](self, left: Choice, right: Choice) -> list[Choice]:
        return [left if column < self.text_columns else right for column in range(len(self.header))]

    def markdown(self) -> str:
        header, *rows = (f"| {' | '.join(map(markdown_text, row))} |" for row in (self.header, *self.rows))
        return "\n".join([header, f"|{'|'.join(self._by_alignment('-', '-:'))}|", *rows])

    def latex(self) -> str:
        """It needs the package booktabs."""
        header, *rows = (rf"{' & '.join(map(latex_text, row))} \\" for row in (self.header, *self.rows))
        opening = rf"\begin{{tabular}}{{{''.join(self._by_alignment('l', 'r'))}}}"
        return "\n".join([opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"])


def headline_table(reports: Mapping[str, Report]) -> Table:
    """A row for each of `reports`, under its key."""
    header = ["Method", "Segment P", "Segment R", *MEASURES.values(), "False alarms / h", "Real-time factor"]
    rows = [
        [
            name,
            *(shown(report.ttmean[column]) for column in ("cl_precision", "cl_recall", *MEASURES)),
            shown(report.false_alarms_per_hour, decimals=0),
            shown(report.real_time_factor),
        ]
        for name, report in reports.items()
    ]
    return Table(header, rows)


def length_table(reports: Sequence[Report]) -> Table:
    """The `MEASURES`, for cuts, normal transitions and long ones."""
    groups = [name for name in LENGTH_CLASSES if any(name in report.by_length for report in reports)]
    return _group_table("Length", groups, reports, lambda report: report.by_length, list(MEASURES))


def type_table(reports: Sequence[Report]) -> Table:
    """Segment recall, frame recall and boundary error, for each true type."""
    return _group_table(
        "Type", list(reports[0].by_type), reports, lambda r: r.by_type, ("cl_recall", "tl_recall", "abe_mabe")
    )


def _group_table(
    title: str,
    groups: Sequence[str],
    reports: Sequence[Report],
    scores_of: Callable[[Report], Mapping[str, Scores]],
    columns: Sequence[str],
) -> Table:
    rows = []
    for group in groups:
        scores = [scores_of(report).get(group, {}) for report in reports]
        cells = [" / ".join(shown(each.get(column)) for column in columns) for each in scores]
        rows.append([group, f"{scores[0].get('transitions', 0):,}", *cells])
    return Table([title, "Transitions", *(report.method_name for report in reports)], rows)


def curve_table(reports: Sequence[Report]) -> Table:
    """Precision and recall at each threshold."""
    curves = [{point["threshold"] or 0: point for point in report.curve} for report in reports]
    rows = []
    for threshold in sorted({threshold for curve in curves for threshold in curve}):
        points = [curve.get(threshold, {}) for curve in curves]
        cells = [f"{shown(point['precision'])} / {shown(point['recall'])}" if point else "" for point in points]
        rows.append([f"{threshold:.3g}", *cells])
    return Table(["Threshold", *(report.method_name for report in reports)], rows)


def difference_table(reports: Sequence[Report]) -> Table:
    """How each later method differs from the first, with the 95% interval of a paired bootstrap."""
    first, rows = reports[0], []
    for report in reports[1:]:
        row = [report.method_name]
        for column, interval in intervals_95(report.draws - first.draws).items():
            difference = (report.ttmean[column] or 0) - (first.ttmean[column] or 0)
            row.append(f"{difference:+.3f} ({interval[0]:+.3f} to {interval[1]:+.3f})" if interval else "-")
        rows.append(row)
    return Table([f"Minus {first.method_name}", *MEASURES.values()], rows)

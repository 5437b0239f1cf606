"""CSV tables as people save them, and CSV that is safe to open in a spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from transitions.errors import InputError
from transitions.io.files import read_text, write_text

_SEPARATORS = ",;\t|"
_MAX_TITLE_LINES = 20
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_TIME = re.compile(r"(?:(?:(\d{1,9}):)?(\d{1,9}):)?(\d+\.?\d*(?:e[+-]?\d+)?|\.\d+) ?s?", re.IGNORECASE)

Columns = Mapping[str, str]
"""Each column's name in the rows returned, and a pattern for its heading's letters and digits, in lower case."""
UNKNOWN = "?"
"""Comes before the heading of a column that is none of those asked for."""
Rows = Iterator[tuple[int, dict[str, str]]]
"""Line numbers, each with its cells by column. Empty cells and rows are left out."""


class NoHeader(InputError):
    """The table lacks the columns asked for."""


def column_of(heading: str, columns: Columns) -> str:
    """The column's name in the rows."""
    word = re.sub(r"[\W_]", "", heading.lower())
    return next((name for name, pattern in columns.items() if re.fullmatch(pattern, word)), UNKNOWN + heading.strip())


def read_table(path: Path, columns: Columns, required: Sequence[str]) -> Rows:
    """The rows below the first line that has headings for all the `required` columns."""
    text = read_text(path)
    try:
        separator, header_line, names = _find_header(path, text, columns, required)
        rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        for row in rows:
            if rows.line_num <= header_line or not "".join(row).strip():
                continue
            if "".join(row[len(names) :]).strip():
                raise InputError(path, f"line {rows.line_num} has {len(row)} cells, and the header {len(names)}")
            yield rows.line_num, {name: _unguard(cell.strip()) for name, cell in zip(names, row) if cell.strip()}
    except csv.Error as error:
        raise InputError(path, f"not a readable table: {error}") from None


def _find_header(path: Path, text: str, columns: Columns, required: Sequence[str]) -> tuple[str, int, list[str]]:
    for number, line in enumerate(text.split("\n", _MAX_TITLE_LINES)[:_MAX_TITLE_LINES], 1):
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])
            names = [column_of(cell, columns) for cell in cells]
            if set(required) <= set(names):
                if repeated := [name for name in columns if names.count(name) > 1]:
                    raise InputError(path, f"line {number}: more than one column could be '{repeated[0]}'")
                return separator, number, names
    raise NoHeader(path, f"found no header row with the columns: {', '.join(required)}")


@contextmanager
def at_line(path: Path, line: int) -> Iterator[None]:
    """Names the file and the line for a wrong value or a missing cell."""
    try:
        yield
    except ValueError as error:
        raise InputError(path, f"line {line}: {error}") from None
    except KeyError as error:
        raise InputError(path, f"line {line}: no {error.args[0]}") from None


def parse_seconds(text: str) -> float:
    """Reads 12.5, 12,5 or 0:00:12.5."""
    match = _TIME.fullmatch(text.strip().replace(",", "."))
    if not match or not math.isfinite(float(match[3])):
        raise ValueError(f"{text!r} is not a time; write seconds (12.5) or H:MM:SS (0:00:12.5)")
    return int(match[1] or 0) * 3600 + int(match[2] or 0) * 60 + float(match[3])


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    # A spreadsheet would run a file name such as "=cmd()" as a formula.
    writer.writerows([f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in row] for row in rows)
    return text.getvalue()


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_text(path, format_table(header, rows))


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell

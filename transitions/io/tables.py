"""CSV tables as people save them, and CSV that is safe to open in a spreadsheet."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from transitions.errors import InputError
from transitions.io.files import read_text, write_text

_SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 20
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

    def names_of(cells: list[str]) -> list[str]:
        return [column_of(cell, columns) for cell in cells]

    lines = io.StringIO(read_text(path))
    try:
        headings, rows = table_rows(path, lines, lambda cells: set(required) <= set(names_of(cells)))
    except NoHeader:
        raise NoHeader(path, f"found no header row with the columns: {', '.join(required)}") from None
    names = names_of(headings)
    if repeated := [name for name in columns if names.count(name) > 1]:
        raise InputError(path, f"more than one column could be '{repeated[0]}'")
    for line, cells in rows:
        if any(cells[len(names) :]):
            raise InputError(path, f"line {line} has {len(cells)} cells, and the header {len(names)}")
        yield line, {name: cell for name, cell in zip(names, cells) if cell}


def table_rows(
    file: str | Path, lines: Iterator[str], is_header: Callable[[list[str]], bool]
) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The headings in the first of the `lines` that `is_header`, and each row below with its line's number."""

    def rows(reader: Any, header_line: int) -> Iterator[tuple[int, list[str]]]:
        try:
            for row in reader:
                if any(cells := [_unguard(cell.strip()) for cell in row]):
                    yield header_line + reader.line_num, cells
        except csv.Error as error:
            raise InputError(file, f"line {header_line + reader.line_num}: not a readable table: {error}") from None

    for number, line in enumerate(islice(lines, MAX_TITLE_LINES), 1):
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])
            if is_header(headings := [cell.strip() for cell in cells]):
                return headings, rows(csv.reader(lines, delimiter=separator, skipinitialspace=True), number)
    raise NoHeader(file, "found no header row")


def json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object of a JSON Lines file, with its line's number."""
    for line, text in enumerate(read_text(path).split("\n"), 1):
        if text.strip():
            try:
                yield line, {**json.loads(text)}
            except ValueError, TypeError, RecursionError:
                raise InputError(path, f'line {line} is not a JSON object, such as {{"path": "a.mp4"}}') from None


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


def guarded(row: Iterable[object]) -> list[object]:
    """A spreadsheet would run a file name such as "=cmd()" as a formula."""
    return [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(map(guarded, rows))
    return text.getvalue()


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_text(path, format_table(header, rows))


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell

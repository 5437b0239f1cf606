"""Reads a manifest as a stream: a table or a list with a video's path in each row."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from transitions.errors import InputError
from transitions.io.addresses import open_anywhere
from transitions.io.tables import MAX_TITLE_LINES, NoHeader, column_of, table_rows
from transitions.sources.inputs import VIDEO_SUFFIXES
from transitions.sources.shot_list import JSON_LIST_SUFFIXES, PATH_HEADINGS

_TEXT_SUFFIXES = (".txt", ".list", ".lst")
MANIFEST_SUFFIXES = (".csv", ".tsv", ".parquet", *JSON_LIST_SUFFIXES, *_TEXT_SUFFIXES)
_MOST_LINE_CHARACTERS = 2**24
_BATCH_ROWS = 512
_SWALLOWED_ROW = re.compile(rf"\n.*\.({'|'.join(suffix[1:] for suffix in VIDEO_SUFFIXES)})([,;|\t\n]|$)", re.IGNORECASE)


class ManifestRow(NamedTuple):
    path: str
    """As it is written."""
    columns: dict[str, Any]
    """All but the path's."""
    fault: str = ""
    """Why the row names no video."""


class Manifest:
    """The manifest in a file or at an address. Its paths are in the `column` of that name; by default in `path`."""

    def __init__(self, name: str, suffix: str, column: str | None) -> None:
        self._name, self._suffix, self._column = name, suffix, column
        self.types: dict[str, pa.DataType] = {}
        """Of its columns, if it says. Known once the first row has been read."""

    def __iter__(self) -> Iterator[ManifestRow]:
        is_empty = True
        try:
            with open_anywhere(self._name, seekable=self._suffix == ".parquet") as file:
                for row in self._rows(file):
                    is_empty = False
                    yield row
        except UnicodeDecodeError:
            raise InputError(self._name, "not UTF-8 text; save it as UTF-8") from None
        except pa.ArrowException as error:
            raise InputError(self._name, f"not a readable Parquet file: {error}") from None
        if is_empty:
            raise InputError(self._name, "lists no videos")

    def _rows(self, file: IO[bytes]) -> Iterator[ManifestRow]:
        if self._suffix == ".parquet":
            return self._parquet_rows(file)
        lines = self._lines(io.TextIOWrapper(file, "utf-8-sig"))
        if self._suffix in JSON_LIST_SUFFIXES:
            return self._json_rows(lines)
        head = list(islice(lines, MAX_TITLE_LINES))
        try:
            headings, rows = table_rows(self._name, chain(head, lines), lambda cells: bool(self._candidates(cells)))
        except NoHeader:
            if self._suffix not in _TEXT_SUFFIXES or self._column:
                raise InputError(self._name, self._no_column()) from None
            names = (line.strip().strip('"') for line in chain(head, lines))
            return (ManifestRow(name, {}) for name in names if name and not name.startswith("#"))
        return self._table_rows(headings, rows)

    def _lines(self, text: IO[str]) -> Iterator[str]:
        while line := text.readline(_MOST_LINE_CHARACTERS):
            if len(line) == _MOST_LINE_CHARACTERS:
                raise InputError(self._name, f"has a line of over {_MOST_LINE_CHARACTERS:,} characters")
            yield line

    def _candidates(self, headings: Iterable[str]) -> list[str]:
        """The headings that may be the path's. The plainest spelling that any has rules out the others."""
        wanted, headings = self._column or "path", list(headings)
        if wanted in headings:
            return [wanted]
        alike = [heading for heading in headings if heading.strip().lower() == wanted.strip().lower()]
        if alike or self._column:
            return alike
        named = [heading for heading in headings if column_of(heading, {"path": PATH_HEADINGS}) == "path"]
        return named or [heading for heading in headings if column_of(heading, {"url": "(video)?ur[li]"}) == "url"]

    def _no_column(self) -> str:
        return f"has no column called '{self._column or 'path'}'; name the one that holds the paths with --column"

    def _path_heading(self, headings: Sequence[str]) -> str:
        first, *others = self._candidates(headings) or [""]
        if not first:
            raise InputError(self._name, f"{self._no_column()}. It has: {', '.join(headings[:20])}")
        if others:
            raise InputError(self._name, f"both '{first}' and '{others[0]}' may hold the paths; choose with --column")
        return first

    @staticmethod
    def _row(cells: dict[str, Any], heading: str, place: str) -> ManifestRow:
        path = cells.pop(heading, None)
        if isinstance(path, str) and path.strip():
            return ManifestRow(path.strip().encode(errors="backslashreplace").decode(), cells)
        return ManifestRow("", cells, f"{place} has no path")

    def _table_rows(self, headings: list[str], rows: Iterable[tuple[int, list[str]]]) -> Iterator[ManifestRow]:
        heading = self._path_heading(headings)
        if repeated := [name for name in headings if name and headings.count(name) > 1]:
            raise InputError(self._name, f"has more than one column called '{repeated[0]}'")
        self.types = dict.fromkeys(filter(None, headings), pa.string())
        for line, cells in rows:
            named = {name: cell or None for name, cell in zip(headings, chain(cells, [""] * len(headings))) if name}
            row = self._row(named, heading, f"line {line}")
            if any(cells[len(headings) :]):
                row = row._replace(fault=f"line {line} has {len(cells)} cells, and the header {len(headings)}")
            elif any(_SWALLOWED_ROW.search(cell) for cell in cells if "\n" in cell):
                row = row._replace(fault=f"a quote that is never closed makes one row of several, up to line {line}")
            yield row

    def _json_rows(self, lines: Iterable[str]) -> Iterator[ManifestRow]:
        heading = ""
        for number, line in ((number, line) for number, line in enumerate(lines, 1) if line.strip()):
            try:
                cells = {**json.loads(line)}
            except ValueError, TypeError, RecursionError:
                yield ManifestRow("", {}, f'line {number} is not an object such as {{"path": "a.mp4"}}')
                continue
            heading = heading or self._path_heading(list(cells))
            yield self._row(cells, heading, f"line {number}")

    def _parquet_rows(self, file: IO[bytes]) -> Iterator[ManifestRow]:
        # Buffered, or a whole row group would be read at once. No threads, which can abort a program as it ends.
        with pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False) as table:
            schema = table.schema_arrow
            heading, self.types = self._path_heading(schema.names), dict(zip(schema.names, schema.types))
            batches = (batch.to_pylist() for batch in table.iter_batches(_BATCH_ROWS, use_threads=False))
            for number, cells in enumerate(chain.from_iterable(batches), 1):
                yield self._row(cells, heading, f"row {number}")

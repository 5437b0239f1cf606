"""A table that is written while its job runs: Parquet, JSON Lines or CSV, of any length, in flat memory."""

import csv
import json
import math
import pickle
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from transitions.io.files import printable
from transitions.io.outputs import Outputs
from transitions.io.tables import guarded

Row = dict[str, Any]
_BATCH_ROWS = 2000
_LEAST_PAUSE_SECONDS, _PAUSE_PER_WRITE = 1.0, 25
"""The file is written anew after 25 times as long as that last took, so it costs 4% of one core."""


class GrowingTable:
    """The file is always whole, and never gives way to a shorter one until the job has ended well.

    Args:
        outputs: Its folder's.
        name: Its name there, whose suffix gives the format.
        own_types: The columns that every row has. They come last, unless `own_first`.
        other_types: Of further columns, as far as they are known; it may be added to. The rest are inferred.
        own_first: See `own_types`.
        at_end: Write it only when all rows are there.
    """

    def __init__(
        self,
        outputs: Outputs,
        name: str,
        own_types: Mapping[str, pa.DataType],
        other_types: Mapping[str, pa.DataType],
        *,
        own_first: bool = False,
        at_end: bool = False,
    ) -> None:
        self._outputs, self._name, self._suffix = outputs, name, Path(name).suffix.lower()
        self._own_types, self._other_types, self._own_first = own_types, other_types, own_first
        self._inferred: dict[str, pa.DataType | None] = {}
        """None for a column whose values have no one type."""
        self._batch: list[Row] = []
        self._rows, self._due, self._at_end = 0, 0.0, at_end
        self._earlier_rows = math.inf if at_end else _rows_in(outputs.folder / name)
        outputs.folder.mkdir(parents=True, exist_ok=True)
        self._spool = tempfile.TemporaryFile(dir=outputs.folder)  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._spool:
            if error_type is None:
                self._write()
            elif self._rows > self._earlier_rows:
                with suppress(OSError):  # what stopped the job matters more
                    self._write()

    def add(self, own: Row, others: Row) -> None:
        self._batch.append(own | others if self._own_first else others | own)
        self._rows += 1
        if len(self._batch) == _BATCH_ROWS:
            self._put_aside()
        if self._rows > self._earlier_rows and time.monotonic() >= self._due:
            self._write()

    def _put_aside(self) -> None:
        for name in dict.fromkeys(chain.from_iterable(self._batch)):
            if name not in self._own_types:
                self._inferred[name] = self._type_of(name, self._inferred.get(name, pa.null()))
        self._spool.seek(0, 2)
        pickle.dump(self._batch, self._spool)
        self._batch = []

    def _type_of(self, name: str, so_far: pa.DataType | None) -> pa.DataType | None:
        if so_far is None or self._suffix != ".parquet":
            return None
        values = [row.get(name) for row in self._batch]
        for wanted in dict.fromkeys((self._other_types.get(name.removeprefix("input_")), None)):
            with suppress(pa.ArrowException, OverflowError, UnicodeError):
                schemas = [pa.schema({name: each}) for each in (so_far, pa.array(values, wanted).type)]
                unified = pa.unify_schemas(schemas, promote_options="permissive").field(name).type
                return None if "struct<>" in str(unified) else unified  # Parquet cannot hold an empty object
        return None

    def _batches(self) -> Iterator[list[Row]]:
        self._spool.seek(0)
        with suppress(EOFError):
            while True:
                yield pickle.load(self._spool)  # our own, from a file that has no name

    def _write(self) -> None:
        started = time.monotonic()
        self._put_aside()
        types = {**self._own_types, **self._inferred} if self._own_first else {**self._inferred, **self._own_types}
        with self._outputs.replacing(self._name) as scratch:
            if self._suffix == ".parquet":
                self._write_parquet(scratch, types)
            else:
                self._write_text(scratch, list(types))
        now = time.monotonic()
        self._due = now + max(_LEAST_PAUSE_SECONDS, _PAUSE_PER_WRITE * (now - started))

    def _write_parquet(self, path: Path, types: Mapping[str, pa.DataType | None]) -> None:
        schema = pa.schema({name: pa.string() if kind is None else kind for name, kind in types.items()})
        mixed = [name for name, kind in types.items() if kind is None]
        with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
            waiting: list[Row] = []
            for batch in chain(self._batches(), [None]):
                waiting += (row | {name: _as_text(row.get(name)) for name in mixed} for row in batch or ())
                if waiting and (batch is None or len(waiting) >= 5 * _BATCH_ROWS):
                    writer.write_table(pa.Table.from_pylist(waiting, schema))
                    waiting = []

    def _write_text(self, path: Path, names: list[str]) -> None:
        rows = chain.from_iterable(self._batches())
        with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            if self._suffix == ".csv":
                table = csv.writer(file, lineterminator="\n")
                table.writerow(guarded(names))
                table.writerows(guarded([_as_cell(row.get(name)) for name in names]) for row in rows)
            else:
                file.writelines(json.dumps({n: _finite(row.get(n)) for n in names}, default=str) + "\n" for row in rows)


def _finite(value: Any) -> Any:
    """JSON has no NaN, which is how pandas marks a missing number."""
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value and value.encode(errors="backslashreplace").decode()
    return json.dumps(value, default=str)


def _as_cell(value: Any) -> Any:
    return _as_text(value) if isinstance(value, list | dict) else value


def _rows_in(path: Path) -> int:
    with suppress(OSError, pa.ArrowException), path.open("rb") as file:
        if path.suffix.lower() == ".parquet":
            return int(pq.read_metadata(file).num_rows)
        return sum(1 for _ in file) - (path.suffix.lower() == ".csv")
    return 0


def beside(columns: Mapping[str, Any], taken: Mapping[str, object] | frozenset[str]) -> Row:
    """An input's `columns`, with `input_` before any name that is `taken` in our own table."""
    if not any(name in taken for name in columns):
        return dict(columns)
    renamed = {}
    for name, value in columns.items():
        new_name = name
        while new_name in taken or (new_name != name and new_name in columns):
            new_name = f"input_{new_name}"
        renamed[printable(new_name)] = value
    return renamed

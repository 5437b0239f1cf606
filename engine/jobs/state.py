"""What a job has finished, and which files it has written, kept in SQLite so that it can resume."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import platformdirs

from transitions.errors import EngineError, InputError

_HEAD_BYTES = 64
_TABLE = "CREATE TABLE IF NOT EXISTS tasks (key TEXT PRIMARY KEY, identity TEXT, result TEXT, outputs TEXT)"


class Output(NamedTuple):
    """A file that a task wrote, as it was then."""

    name: str
    """Its path below the state's folder."""
    size_bytes: int
    mtime_ns: int
    head: str
    """Its first bytes, in hex."""

    @classmethod
    def of(cls, name: str, path: Path) -> Self:
        with path.open("rb") as file:
            return cls(name, path.stat().st_size, path.stat().st_mtime_ns, file.read(_HEAD_BYTES).hex())

    def is_left_of(self, written: Output) -> bool:
        """Whether it is what was `written`, perhaps cut short or emptied, and not another file in its place."""
        return (
            self.name == written.name and self.size_bytes <= written.size_bytes and written.head.startswith(self.head)
        )


class Entry(NamedTuple):
    identity: str
    """Empty while the task has no result."""
    result: Any
    outputs: list[Output]


class State:
    """A job's entries, by the key of their task. Any thread may use it.

    Args:
        path: The file to keep them in; with None they are kept in memory.
        overwrite: A task's output may replace a file that it did not write.
    """

    def __init__(self, path: Path | None, *, overwrite: bool = False) -> None:
        self._path, self._overwrite, self._lock = path, overwrite, threading.Lock()
        self._is_cache = False
        self.folder = path.parent if path else Path()
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            self._database = sqlite3.connect(
                path or ":memory:", timeout=60, isolation_level=None, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise EngineError(f"{path}: progress cannot be saved ({error})") from None
        self._execute("PRAGMA synchronous = OFF")
        self._execute(_TABLE)

    @classmethod
    def cached(cls, name: str) -> Self:
        """One in the user's cache folder, for results that serve many commands."""
        with suppress(OSError, EngineError):  # many containers have no writable home
            state = cls(platformdirs.user_cache_path("transition-engine") / f"{name}.sqlite")
            state._is_cache = True
            return state
        return cls(None)

    @classmethod
    def temporary(cls) -> Self:
        """One that spills to a nameless file as it grows."""
        state = cls(None)
        state._database.close()
        state._database = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        state._execute(_TABLE)
        return state

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def _execute(self, statement: str, *values: str) -> list[Any]:
        try:
            with self._lock:
                return self._database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            if self._is_cache:  # a full home folder only makes the next job slower
                return []
            raise EngineError(f"{self._path}: progress cannot be saved ({error})") from None

    def get(self, key: str) -> Entry:
        rows = self._execute("SELECT identity, result, outputs FROM tasks WHERE key = ?", json.dumps(key))
        identity, result, outputs = rows[0] if rows else ("", "null", "[]")
        return Entry(identity, json.loads(result), [Output(*output) for output in json.loads(outputs)])

    def put(self, key: str, entry: Entry) -> None:
        values = (json.dumps(key), entry.identity, json.dumps(entry.result), json.dumps(entry.outputs))
        self._execute("INSERT OR REPLACE INTO tasks VALUES (?, ?, ?, ?)", *values)

    def __iter__(self) -> Iterator[tuple[str, Entry]]:
        last = ""
        while keys := self._execute("SELECT key FROM tasks WHERE key > ? ORDER BY key LIMIT 1000", last):
            yield from ((json.loads(key), self.get(json.loads(key))) for (key,) in keys)
            (last,) = keys[-1]

    def is_intact(self, outputs: Iterable[Output]) -> bool:
        """Whether all these files are as they were written."""
        return all(self._found(output.name) == output for output in outputs)

    def _found(self, name: str) -> Output | None:
        path = self.folder / name
        return Output.of(name, path) if path.is_file() else None

    def record(self, key: str, identity: str, result: Any, files: Mapping[str, Path]) -> None:
        """Puts a task's `files` in place of those that it wrote before, and then stores its result.

        `files` maps each output's name to the scratch file that holds it.
        """
        earlier = self.get(key).outputs
        own = {output.name for output in earlier if (found := self._found(output.name)) and found.is_left_of(output)}
        for name in files.keys() - own:
            if (self.folder / name).exists() and not self._overwrite:
                raise InputError(
                    self.folder / name, "is not a file that this command wrote; move it, or pass --overwrite"
                )
        outputs = [Output.of(name, scratch) for name, scratch in files.items()]
        if earlier or outputs:  # so that after a kill in what follows, both sets are known to be ours
            self.put(key, Entry("", None, [*earlier, *outputs]))
        for name in own - files.keys():
            (self.folder / name).unlink()
        for name, scratch in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            scratch.replace(self.folder / name)
        self.put(key, Entry(identity, result, outputs))

"""What a job has finished so far, kept so that it can resume."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from transitions.errors import EngineError
from transitions.files import digest, require_file


class Store:
    """JSON values by key, in SQLite. With no path, in memory."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
        with self._named_errors():
            self._database = sqlite3.connect(path or ":memory:", timeout=60, isolation_level=None)
            self._database.execute("PRAGMA synchronous = OFF")
            self._database.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value TEXT)")

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise EngineError(f"{self._path}: progress cannot be saved ({error})") from None

    def get(self, key: str) -> Any:
        with self._named_errors():
            row = self._database.execute("SELECT value FROM results WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, key: str, value: Any) -> None:
        with self._named_errors():
            self._database.execute("INSERT OR REPLACE INTO results VALUES (?, ?)", (key, json.dumps(value)))

    def close(self) -> None:
        self._database.close()


class Journal(Store):
    """Results, tied to the settings and to the file as it was."""

    def __init__(self, path: Path | None, settings: object) -> None:
        super().__init__(path)
        self._settings = digest(settings)

    def key(self, name: str, path: Path) -> str:
        size_bytes = require_file(path)
        return digest([self._settings, name, str(path.resolve()), size_bytes, path.stat().st_mtime_ns])

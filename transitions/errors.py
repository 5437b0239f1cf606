"""The errors that a user can cause, and so must be able to read, and the log for all other messages."""

import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike

log = logging.getLogger("engine")
DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


class EngineError(Exception):
    """A job could not be completed. The command exits with status 1."""


class UsageError(EngineError):
    """The call or its settings are wrong. The command exits with status 2."""


class InputError(EngineError):
    """One file cannot be used."""

    def __init__(self, file: str | PathLike[str], reason: str) -> None:
        super().__init__(str(file), reason)
        self.file = str(file)
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.file}: {self.reason}"


@contextmanager
def blamed_on(file: str | PathLike[str]) -> Iterator[None]:
    """Makes whatever goes wrong inside an `InputError` of that file. A full disk is no file's fault."""
    try:
        yield
    except EngineError:
        raise
    except Exception as error:  # a library may raise anything on a file that nobody foresaw
        if getattr(error, "errno", None) in DISK_FULL:
            raise
        raise InputError(file, f"{type(error).__name__}: {error}") from error

"""The errors that a user can cause, and so must be able to read."""

from os import PathLike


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

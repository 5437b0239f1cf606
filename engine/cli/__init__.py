"""The `engine` command."""

import errno
import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from engine.cli import finding, learning, making
from transitions.errors import DISK_FULL, EngineError, UsageError, log
from transitions.io.storage import is_store_failure


class _BesideProgressBars(logging.Handler):
    """A note is shown once, however many steps of a command come across the same thing."""

    def __init__(self) -> None:
        super().__init__()
        self._notes: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        if record.levelno == logging.INFO:
            if record.getMessage() in self._notes:
                return
            self._notes.add(record.getMessage())
        tqdm.write(self.format(record), file=sys.stderr)


@contextmanager
def _logging_to_stderr() -> Iterator[None]:
    handler, level = _BesideProgressBars(), log.level
    log.addHandler(handler)
    log.setLevel(level or logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


class _Engine(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Turns the errors that a user can cause into one line and an exit status."""
        try:
            with _logging_to_stderr():
                return super().invoke(ctx)
        except EngineError as error:
            failure = click.ClickException(str(error))
            failure.exit_code = 2 if isinstance(error, UsageError) else 1  # type: ignore[misc]
            raise failure from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            advice = "; make room, and the same command resumes" if error.errno in DISK_FULL else ""
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}{advice}") from None
        except MemoryError:
            raise click.ClickException("out of memory; try fewer --workers, or a smaller input") from None
        except Exception as error:
            if not is_store_failure(error):
                raise
            raise click.ClickException(f"the store cannot be reached ({error}); the same command resumes") from None
        except KeyboardInterrupt:
            raise click.ClickException("interrupted; the same command resumes") from None


@click.group(cls=_Engine, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="transition-engine")
def main() -> None:
    """Make, repair and detect exactly labelled video transitions.

    \b
    Example:
      engine synth --effects all --n 100 --shots footage/
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show is no error
    # The workers fill the cores; these libraries' own threads would only spin.
    for variable in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")


for command in (*making.COMMANDS, *finding.COMMANDS, *learning.COMMANDS):
    main.add_command(command)

"""Workers on a Ray cluster.

A Ray task only hands its work to a worker process on its node. So crashes and hangs are judged as on one machine, time
in Ray's queue never counts as a hang, and a lost node costs nothing but a second try.
"""

import logging
import os
import secrets
import site
import socket
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import loky

from engine.jobs.local import STOPPED, ProcessWorker, Worker
from trainer.extras import require_extra
from transitions.errors import EngineError, UsageError
from transitions.io.storage import is_remote, nearest_existing
from transitions.version import code_version

_LOST_NODES_PER_TASK = 20
_POLL_SECONDS = 1.0
_FOLDERS_TO_CHECK = 500
_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}


def _require_seen(paths: Iterable[Path]) -> None:
    """Otherwise a file would fail as missing, on this node alone."""
    for path in paths:
        if not path.exists():
            raise EngineError(
                f"the Ray node {socket.gethostname()} cannot see {path.absolute()}; "
                "every node needs the job's files at the same paths"
            )


@dataclass(frozen=True)
class _Setting:
    """What a node must share with the machine that runs the command."""

    folder: Path
    paths: Sequence[Path]
    version: str
    environment: Mapping[str, str]

    def enter(self) -> None:
        if code_version() != self.version:
            node = f"the Ray node {socket.gethostname()}"
            raise EngineError(f"{node} has {code_version()} of the engine and its libraries, and not {self.version}")
        _require_seen([self.folder, *self.paths])
        os.chdir(self.folder)


_workers: dict[str, ProcessWorker] = {}
"""In one of Ray's own processes: our current worker, by the reference to what it runs."""


def _on_node(stored: list[Any], argument: Any, timeout_seconds: float | None, file: Path | None) -> tuple[Any, Any]:
    """Returns the result and the error. Ray would wrap a raised one in a class and a message of its own."""
    import ray

    try:
        name = stored[0].hex()
        if name not in _workers:
            while _workers:
                _workers.popitem()[1].close(keep=False)
            setting, pickled_function = ray.get(stored[0])
            setting.enter()
            _workers[name] = ProcessWorker(pickled_function, setting.environment)
        _require_seen([file] if file else [])
        return _workers[name].call(argument, timeout_seconds), None
    except (EngineError, OSError) as error:
        return None, error


class _RayWorker:
    def __init__(self, submit: Callable[..., Any]) -> None:
        self._submit, self._is_closed = submit, False

    def call(self, argument: Any, timeout_seconds: float | None, file: Path | None = None) -> Any:
        import ray

        try:
            reference = self._submit(argument, timeout_seconds, file)
            while not ray.wait([reference], timeout=_POLL_SECONDS)[0]:
                if self._is_closed:
                    ray.cancel(reference, force=True)
                    return STOPPED
            result, error = ray.get(reference)
        except ray.exceptions.RayError as failure:
            raise EngineError(f"Ray could not run a task: {str(failure).strip().splitlines()[-1]}") from failure
        if error:
            raise error
        return result

    def close(self, *, keep: bool) -> None:
        self._is_closed = True


class Cluster:
    def __init__(self, setting: _Setting) -> None:
        import ray

        self._setting = setting
        self._remote = ray.remote(num_cpus=1, max_retries=_LOST_NODES_PER_TASK)(_on_node)
        self.cores = max(1, int(ray.cluster_resources().get("CPU", 0)))

    def workers(self, pickled_function: bytes, count: int, shared_paths: Iterable[Path]) -> list[Worker]:
        """`count` workers for a function. They stop the job on a node that cannot see `shared_paths`."""
        import ray

        # A file from each folder stands for the others, since it is whole disks that a node lacks.
        by_folder = list({path.parent: path.absolute() for path in shared_paths}.values())
        paths = [*self._setting.paths, *by_folder[:: 1 + len(by_folder) // _FOLDERS_TO_CHECK]]
        # In a list, so that Ray does not fetch it for every task.
        stored = [ray.put((replace(self._setting, paths=paths), pickled_function))]
        return [_RayWorker(partial(self._remote.remote, stored)) for _ in range(count)]


_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


def current_cluster() -> Cluster | None:
    return _cluster.get()


@contextmanager
def _own_instance(cores: int) -> Iterator[None]:
    """On the loopback interface, behind a token, and with no calls out."""
    from unittest.mock import patch  # slow to import

    private = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, binds to loopback on Linux too
        "RAY_worker_niceness": "0",  # as local workers run
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, private):
        import ray

        # Even with usage statistics off, Ray asks the clouds' metadata addresses where it is, unless it finds this.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        with patch.dict(os.environ, HOME=home, PYTHONUSERBASE=site.getuserbase()):
            context = ray.init("local", num_cpus=cores, include_dashboard=False, **_QUIET)
        with context:
            yield


@contextmanager
def _attached(address: str) -> Iterator[None]:
    import ray

    if ray.is_initialized():  # the calling program's own connection
        yield
        return
    try:
        if address != "auto":  # Ray would keep trying a wrong address for many minutes
            host, _, port = address.removeprefix("ray://").rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        context = ray.init(address, **_QUIET)
    except ValueError:
        raise UsageError(f"--ray takes HOST:PORT, auto or local, not '{address}'") from None
    except (OSError, RuntimeError, ray.exceptions.RayError) as error:
        raise EngineError(f"cannot join the Ray cluster at {address}: {error}") from None
    with context:
        yield


@contextmanager
def on_ray(address: str | None, paths: Iterable[Path | None]) -> Iterator[None]:
    """With an `address`, all jobs inside run on that cluster. Its nodes must see `paths`, or where they will be."""
    if address is None:
        yield
        return
    require_extra("ray")
    shared = sorted({nearest_existing(path) for path in paths if path and not is_remote(path)})
    is_own = address == "local"
    home = {"HOME": str(Path.home())} if is_own else {}
    with _own_instance(int(loky.cpu_count())) if is_own else _attached(address):
        token = _cluster.set(Cluster(_Setting(Path.cwd(), shared, code_version(), home)))
        try:
            yield
        finally:
            _cluster.reset(token)

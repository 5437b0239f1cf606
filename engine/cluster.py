"""Lanes on a Ray cluster.

A Ray task only hands its work to a process lane on its node. So crashes and hangs are judged as on one machine, time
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
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest.mock import patch

from engine.lanes import STOPPED, Lane, ProcessLane
from transitions.errors import EngineError, UsageError

_LOST_NODES_PER_TASK = 20
_POLL_SECONDS = 1.0
_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}


@dataclass(frozen=True)
class _Setting:
    """What a node must share with the machine that runs the command."""

    folder: Path
    paths: Sequence[Path]
    release: str
    environment: Mapping[str, str]

    def enter(self) -> None:
        node = f"the Ray node {socket.gethostname()}"
        if (own := version("transition-engine")) != self.release:
            raise EngineError(f"{node} has release {own} of the engine, and this machine has {self.release}")
        for path in (self.folder, *self.paths):
            # Otherwise its files would be skipped as missing, on this node alone.
            if not path.exists():
                raise EngineError(f"{node} cannot see {path}; every node needs the job's files at the same paths")
        os.chdir(self.folder)


_lanes: dict[str, ProcessLane] = {}
"""In a Ray worker: its current lane, by the reference to what it runs."""


def _on_node(stored: list[Any], task: Any, timeout_seconds: float | None) -> tuple[Any, Any]:
    """Returns the result and the error. Ray would wrap a raised one in a class and a message of its own."""
    import ray

    try:
        if (name := stored[0].hex()) not in _lanes:
            while _lanes:
                _lanes.popitem()[1].close(kill=True)
            setting, pickled_function = ray.get(stored[0])
            setting.enter()
            _lanes[name] = ProcessLane(pickled_function, setting.environment)
        return _lanes[name].call(task, timeout_seconds), None
    except (EngineError, OSError) as error:
        return None, error


class _RayLane:
    def __init__(self, submit: Callable[[Any, float | None], Any]) -> None:
        self._submit, self._closed = submit, False

    def call(self, task: Any, timeout_seconds: float | None) -> Any:
        import ray

        try:
            reference = self._submit(task, timeout_seconds)
            while not ray.wait([reference], timeout=_POLL_SECONDS)[0]:
                if self._closed:
                    ray.cancel(reference, force=True)
                    return STOPPED
            result, error = ray.get(reference)
        except ray.exceptions.RayError as failure:
            raise EngineError(f"Ray could not run a task: {str(failure).strip().splitlines()[-1]}") from failure
        if error:
            raise error
        return result

    def close(self, *, kill: bool) -> None:
        self._closed = True


class Cluster:
    def __init__(self, setting: _Setting) -> None:
        import ray

        self._setting = setting
        self._remote = ray.remote(num_cpus=1, max_retries=_LOST_NODES_PER_TASK)(_on_node)
        self.cores = max(1, int(ray.cluster_resources().get("CPU", 0)))

    def require(self, paths: Iterable[Path]) -> None:
        """Lanes made from now on fail on a node that cannot see these."""
        self._setting = replace(self._setting, paths=[*self._setting.paths, *paths])

    def lanes(self, pickled_function: bytes, count: int) -> list[Lane]:
        import ray

        stored = [ray.put((self._setting, pickled_function))]  # in a list, so that Ray does not fetch it for every task

        def submit(task: Any, timeout_seconds: float | None) -> Any:
            return self._remote.remote(stored, task, timeout_seconds)

        return [_RayLane(submit) for _ in range(count)]


@contextmanager
def _own_instance(cores: int) -> Iterator[None]:
    """On the loopback interface, behind a token, and with no calls out."""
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
def connected(address: str, paths: Sequence[Path], local_cores: int) -> Iterator[Cluster]:
    """Every node must see `paths`."""
    is_own = address == "local"
    home = {"HOME": str(Path.home())} if is_own else {}
    with _own_instance(local_cores) if is_own else _attached(address):
        yield Cluster(_Setting(Path.cwd(), paths, version("transition-engine"), home))

"""The Python API. Each command is a thin call of one of these functions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine.streaming import stream as stream
    from engine.synthesis import synth as synth

# Imported on first use, so that `engine --help` loads none of the heavy libraries.
_MODULES = {"synth": "synthesis", "stream": "streaming"}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'engine' has no attribute '{name}'")
    return getattr(import_module(f"engine.{_MODULES[name]}"), name)

"""The Python API. Each command is a thin call of one of these functions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine.detection import detect as detect
    from engine.evaluation import evaluate as evaluate
    from engine.inspection import inspect as inspect
    from engine.mining import shots as shots
    from engine.mixing import mix as mix
    from engine.relabelling import relabel as relabel
    from engine.splitting import split as split
    from engine.streaming import stream as stream
    from engine.synthesis import synth as synth
    from engine.training import train as train
    from engine.verification import verify as verify

# Imported on first use, so that `engine --help` loads none of the heavy libraries.
_MODULES = {
    "synth": "synthesis",
    "stream": "streaming",
    "inspect": "inspection",
    "verify": "verification",
    "relabel": "relabelling",
    "mix": "mixing",
    "detect": "detection",
    "shots": "mining",
    "split": "splitting",
    "evaluate": "evaluation",
    "train": "training",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'engine' has no attribute '{name}'")
    return getattr(import_module(f"engine.{_MODULES[name]}"), name)

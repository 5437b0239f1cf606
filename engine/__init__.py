"""The Python API. Each command is a thin call of one of these functions.

Messages go to the logger "engine". Progress bars show when it lets INFO through.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine.api.adapt import adapt as adapt
    from engine.api.compare import compare as compare
    from engine.api.detect import detect as detect
    from engine.api.detector import Detector as Detector
    from engine.api.evaluate import evaluate as evaluate
    from engine.api.fit import fit as fit
    from engine.api.inspect import inspect as inspect
    from engine.api.label import label as label
    from engine.api.mix import mix as mix
    from engine.api.relabel import relabel as relabel
    from engine.api.shots import shots as shots
    from engine.api.split import split as split
    from engine.api.stream import stream as stream
    from engine.api.synth import synth as synth
    from engine.api.train import train as train
    from engine.api.verify import verify as verify

__all__ = [
    "Detector",
    "adapt",
    "compare",
    "detect",
    "evaluate",
    "fit",
    "inspect",
    "label",
    "mix",
    "relabel",
    "shots",
    "split",
    "stream",
    "synth",
    "train",
    "verify",
]


def __getattr__(name: str) -> Any:
    """Imports a function on first use, so that `engine --help` loads none of the heavy libraries."""
    if name not in __all__:
        raise AttributeError(f"module 'engine' has no attribute '{name}'")
    return getattr(import_module(f"engine.api.{name.lower()}"), name)

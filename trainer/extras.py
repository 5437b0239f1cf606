"""Optional libraries."""

from importlib.util import find_spec

from transitions.errors import UsageError

_MODULES = {"train": ("torch", "accelerate", "safetensors", "tensorboard", "onnxscript")}


def require_extra(extra: str) -> None:
    if missing := [module for module in _MODULES[extra] if find_spec(module) is None]:
        raise UsageError(f'this needs {", ".join(missing)}; in the project\'s checkout, run: pip install ".[{extra}]"')

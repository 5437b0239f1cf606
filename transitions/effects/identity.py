"""What a user's effect depends on, so that a dataset never mixes two versions of it."""

import hashlib
import inspect
import pickle
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, ModuleType
from typing import Any

from transitions.effects.base import Effect
from transitions.io.files import digest

_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


def source_digest(function: Callable[..., Any]) -> str:
    """Of the function's own text."""
    try:
        return digest(inspect.getsource(function))
    except OSError:  # typed at a prompt
        return digest(function.__code__.co_code.hex())


def deep_digest(effect: Effect) -> str:
    """Of its function and all of the user's own that this refers to: helpers, classes, modules and values."""
    return digest(list(_parts([effect.family, effect.edge, effect.draw or effect.begin], {})))


def _is_users(module_name: str | None) -> bool:
    name = (module_name or "").partition(".")[0]
    if name in ("transitions", *sys.builtin_module_names):
        return False
    return name == "__main__" or not (getattr(sys.modules.get(name), "__file__", None) or "").startswith(_INSTALLED)


def _parts(value: Any, seen: dict[int, Any]) -> Iterator[str]:
    """Texts that together stand for the value. `seen` keeps its objects alive, so that no id is used twice."""
    if isinstance(value, str | bytes | int | float | None):
        yield repr(value)
    elif isinstance(value, set | frozenset):
        yield from sorted(map(repr, value))
    elif isinstance(value, CodeType):
        yield from _parts([value.co_code, value.co_names, value.co_consts], seen)
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _parts(each, seen)
    elif id(value) not in seen:
        seen[id(value)] = value
        yield from _parts(_contents(value), seen)


def _contents(value: Any) -> Any:
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, ModuleType | type):
        if not _is_users(value.__name__ if isinstance(value, ModuleType) else value.__module__):
            return value.__name__
        members = [each for each in vars(value).items() if not each[0].startswith("__") or inspect.isfunction(each[1])]
        return members, getattr(value, "__bases__", ())
    if inspect.isfunction(value) and _is_users(value.__module__):
        names = list(_names(value.__code__))
        used = [value.__globals__[name] for name in names if name in value.__globals__]
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        return value.__code__, value.__defaults__, value.__kwdefaults__, used, enclosed
    if inner := next((name for name in ("__wrapped__", "__func__", "fget") if hasattr(value, name)), None):
        return getattr(value, inner)
    if hasattr(value, "__dict__") and _is_users(type(value).__module__):
        return type(value), vars(value)
    with suppress(Exception):  # arrays and other libraries' objects, if they can be written down
        return hashlib.sha256(pickle.dumps(value, 4)).hexdigest()
    return type(value).__name__


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)

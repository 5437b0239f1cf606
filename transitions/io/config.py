"""Validated settings from YAML, with errors that name the key."""

import difflib
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from transitions.errors import InputError, UsageError
from transitions.io.files import read_text

_MAX_YAML_BYTES, _MAX_YAML_VALUES = 2**20, 10**6


def suggestion(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word.lower(), list(known), n=1)
    return f" (did you mean '{close[0]}'?)" if close else ""


class Section(BaseModel):
    """A group of settings that refuses keys it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_key(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'{suggestion(str(key), cls.model_fields)}")
        return values


def describe(error: ValidationError) -> str:
    """The first fault, as `key.path: cause`."""
    fault = error.errors(include_url=False)[0]
    cause = fault["msg"].removeprefix("Value error, ")
    if not isinstance(fault["input"], dict):
        cause += f" (got {fault['input']!r:.60})"
    return f"{'.'.join(map(str, fault['loc']))}: {cause}" if fault["loc"] else cause


def validate[Model: BaseModel](model: type[Model], values: Any, origin: str | Path) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise UsageError(f"{origin}: {describe(error)}") from None


class _Loader(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> Any:
        """A few lines of aliases can stand for billions of values, or for a value that holds itself."""
        waiting = [node]
        for _ in range(_MAX_YAML_VALUES):
            if not waiting:
                return super().construct_document(node)
            if isinstance(each := waiting.pop(), yaml.CollectionNode):
                waiting += chain.from_iterable(each.value) if isinstance(each, yaml.MappingNode) else each.value
            if len(waiting) > _MAX_YAML_VALUES:
                break
        raise yaml.YAMLError(f"with its aliases written out, it has over {_MAX_YAML_VALUES:,} values")

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """PyYAML would keep the last of two equal keys and drop the other's settings in silence."""
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def parse_yaml(text: str, origin: str | Path) -> Any:
    try:
        return yaml.load(text, _Loader)
    # PyYAML lets through what Python raises for a date or a tagged value that is none.
    except (yaml.YAMLError, RecursionError, ValueError, LookupError, AttributeError, TypeError) as error:
        raise UsageError(f"{origin}: not valid YAML: {' '.join(str(error).split())}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        values = parse_yaml(read_text(path, _MAX_YAML_BYTES), path)
    except InputError as error:
        raise UsageError(str(error)) from None
    if not isinstance(values, dict | None):
        raise UsageError(f"{path}: expected 'key: value' settings")
    return values or {}


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it. Mappings merge key by key; lists and values are replaced."""
    merged = dict(base)
    for key, value in changes.items():
        both_mappings = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if both_mappings else value
    return merged

"""The dataset card. Its front matter tells Hugging Face `datasets` the files and their types."""

import re
from collections import Counter, defaultdict
from typing import Any, get_args, get_origin

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import yaml
from pydantic import BaseModel

from transitions.dataset.reader import Manifest
from transitions.dataset.record import TIER_NAMES, Record

_DTYPES = {int: "int64", float: "float64", str: "string", bool: "bool"}
_HUB_SPLITS = {"val": "validation"}
_TEXT = """---
{front}---
# Video transitions

Made by `engine {manifest.command}` (transition-engine, format version {manifest.format_version}). The settings are in
`dataset.json`, and `index.parquet` has a row per sample.

| Split | Source | Tier | Videos | Transitions | Hours |
|-|-|-|-|-|-|
{rows}

The code that made the samples, as in the index's `made_by`: {versions}.

A sample is `<key>.mp4` and `<key>.json`. Each of its `segments` runs from the last frame that is purely the outgoing
shot to the first that is purely the incoming one, so a cut is (n, n + 1). Labels of the source `synth` are known by
construction. Others come from their source's authors; in the training splits a model has checked and repaired them.

The footage keeps its own licence and credit. Each sample's `shots` names the files that it shows.
"""


def _features(model: type[BaseModel]) -> list[dict[str, Any]]:
    features: list[dict[str, Any]] = []
    for name, field in model.model_fields.items():
        inner = (get_args(field.annotation) or (field.annotation,))[0]
        if get_origin(field.annotation) is list:
            features.append({"name": name, "list": _features(inner)})
        elif name != "score":  # only detections have one
            features.append({"name": name, "dtype": _DTYPES[inner]})
    return features


def _front_matter(splits: list[str]) -> dict[str, Any]:
    files = [{"split": _HUB_SPLITS.get(split, split), "path": f"{split}/*.tar"} for split in splits]
    features = [
        {"name": "json", "struct": _features(Record)},
        {"name": "mp4", "dtype": {"video": {"decode": False}}},
        *({"name": name, "dtype": "string"} for name in ("__key__", "__url__")),
    ]
    return {"configs": [{"config_name": "default", "data_files": files}], "dataset_info": {"features": features}}


class Card:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._totals: dict[tuple[str, str, int], np.ndarray] = defaultdict(lambda: np.zeros(3))
        self._versions: Counter[str] = Counter()

    def count(self, rows: pa.Table) -> None:
        self._versions.update(rows["made_by"].to_pylist())
        groups = zip(*(rows[column].to_pylist() for column in ("split", "source", "tier")))
        spans = pc.list_value_length(rows["segments"]).to_pylist()
        for group, *amounts in zip(groups, spans, rows["duration"].to_pylist()):
            self._totals[group] += (1, *amounts)

    def text(self) -> str:
        front: dict[str, Any] = {"task_categories": ["video-classification"], "tags": ["shot-transition-detection"]}
        if self._manifest.layout == "shards":
            front |= _front_matter(sorted({split for split, *_ in self._totals}))
        rows = "\n".join(
            f"| {split} | {_as_text(source)} | {tier} {TIER_NAMES[tier]} | {videos:,.0f} | {spans:,.0f} "
            f"| {seconds / 3600:.2f} |"
            for (split, source, tier), (videos, spans, seconds) in sorted(self._totals.items())
        )
        versions = ", ".join(f"{_as_text(name)} ({count:,})" for name, count in sorted(self._versions.items()))
        header = yaml.safe_dump(front, sort_keys=False)
        return _TEXT.format(front=header, manifest=self._manifest, rows=rows, versions=versions)


def _as_text(name: str) -> str:
    """Whatever could be Markdown or HTML in a name becomes a character reference."""
    return re.sub(r"[^\w .,+-]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.", lambda match: f"&#{ord(match[0])};", name)

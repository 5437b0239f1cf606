"""The dataset card. Its front matter tells Hugging Face `datasets` the files and their types."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_origin

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import yaml
from pydantic import BaseModel

from transitions.dataset.reader import Manifest
from transitions.dataset.record import TIER_NAMES, Record
from transitions.errors import EngineError
from transitions.io.config import parse_yaml
from transitions.io.files import read_text
from transitions.io.markup import markdown_text

CARD_FILE = "README.md"
_MOST_SOURCES = 500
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

## Sources

{sources}

Each sample's `shots` names the files that it shows.

## Licence

{licence}The footage keeps its own licence and credit.
"""


class Credits(NamedTuple):
    sources: Sequence[str] = ()
    licence: str | None = None


def licence_of(folder: Path) -> str | None:
    """What the card of the dataset in that `folder` names."""
    with suppress(EngineError, IndexError, AttributeError):
        front = parse_yaml(read_text(folder / CARD_FILE).split("---\n")[1], CARD_FILE)
        return str(front.get("license_details") or front.get("license") or "") or None
    return None


def _licence_keys(licence: str) -> dict[str, str]:
    """Hugging Face takes only its own identifiers, which are in lower case and have no spaces."""
    if re.fullmatch(r"[a-z0-9.-]+", licence.lower()):
        return {"license": licence.lower()}
    return {"license": "other", "license_details": " ".join(licence.split())}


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
    def __init__(self, manifest: Manifest, credits: Credits) -> None:
        self._manifest, self._credits = manifest, credits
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
        names, licence = self._credits
        front |= _licence_keys(licence) if licence else {}
        sources = [f"- {markdown_text(name)}" for name in names[:_MOST_SOURCES]]
        if names[_MOST_SOURCES:]:
            sources.append(f"- and {len(names) - _MOST_SOURCES:,} more")
        if self._manifest.layout == "shards":
            front |= _front_matter(sorted({split for split, *_ in self._totals}))
        rows = "\n".join(
            f"| {split} | {markdown_text(source)} | {tier} {TIER_NAMES[tier]} | {videos:,.0f} | {spans:,.0f} "
            f"| {seconds / 3600:.2f} |"
            for (split, source, tier), (videos, spans, seconds) in sorted(self._totals.items())
        )
        versions = ", ".join(f"{markdown_text(name)} ({count:,})" for name, count in sorted(self._versions.items()))
        header = yaml.safe_dump(front, sort_keys=False)
        return _TEXT.format(
            front=header,
            manifest=self._manifest,
            rows=rows,
            versions=versions,
            sources="\n".join(sources),
            licence=f"This dataset is under the licence: {markdown_text(licence)}. " if licence else "",
        )

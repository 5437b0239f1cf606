"""The dataset card. Its front matter tells Hugging Face `datasets` the files and their types."""

from typing import Any, get_args, get_origin

import pyarrow as pa
import pyarrow.compute as pc
import yaml
from pydantic import BaseModel

from transitions.dataset.reader import Manifest
from transitions.dataset.record import TIER_NAMES, Record

_DTYPES = {int: "int64", float: "float64", str: "string", bool: "bool"}
_HUB_SPLITS = {"val": "validation"}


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


def card(manifest: Manifest, index: pa.Table) -> str:
    counted = index.select(["split", "source", "tier", "duration"]).append_column(
        "spans", pc.list_value_length(index["segments"])
    )
    totals = [("tier", "count"), ("spans", "sum"), ("duration", "sum")]
    groups = counted.group_by(["split", "source", "tier"], use_threads=False).aggregate(totals).to_pylist()
    front: dict[str, Any] = {"task_categories": ["video-classification"], "tags": ["shot-transition-detection"]}
    if manifest.layout == "shards":
        front |= _front_matter(sorted({group["split"] for group in groups}))
    rows = "\n".join(
        f"| {g['split']} | {g['source']} | {g['tier']} {TIER_NAMES[g['tier']]} | {g['tier_count']:,} "
        f"| {g['spans_sum']:,} | {g['duration_sum'] / 3600:.2f} |"
        for g in sorted(groups, key=lambda group: (group["split"], group["source"], group["tier"]))
    )
    return f"""---
{yaml.safe_dump(front, sort_keys=False)}---
# Video transitions

Made by `engine {manifest.command}` (transition-engine, format version {manifest.format_version}). The settings are in
`dataset.json`, and `index.parquet` has a row per sample.

| Split | Source | Tier | Videos | Transitions | Hours |
|-|-|-|-|-|-|
{rows}

A sample is `<key>.mp4` and `<key>.json`. Each of its `segments` runs from the last frame that is purely the outgoing
shot to the first that is purely the incoming one, so a cut is (n, n + 1). Labels of the source `synth` are known by
construction. Others come from their source's authors, checked and repaired by a model.

The footage keeps its own licence and credit. Each sample's `shots` names the files that it shows.
"""

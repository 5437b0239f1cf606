"""The Parquet index: a row per sample, with its labels and its place in a shard."""

from typing import Any

import pyarrow as pa

from transitions.dataset.record import Sample, sha256

INDEX_FILE = "index.parquet"
_SPAN = [
    ("start_time", pa.float64()),
    ("end_time", pa.float64()),
    ("start_frame", pa.int32()),
    ("end_frame", pa.int32()),
]
SEGMENT_FIELDS = [*_SPAN, ("transition_type", pa.string())]
SCHEMA = pa.schema(
    [
        ("key", pa.string()),
        ("split", pa.string()),
        ("tier", pa.int8()),
        ("source", pa.string()),
        ("complete", pa.bool_()),
        ("fps", pa.float64()),
        ("frames", pa.int32()),
        ("duration", pa.float64()),
        ("segments", pa.list_(pa.struct(SEGMENT_FIELDS))),
        ("ignore", pa.list_(pa.struct(_SPAN))),
        ("disturbances", pa.list_(pa.string())),
        ("fingerprints", pa.list_(pa.string())),
        ("shard", pa.string()),
        ("shard_bytes", pa.int64()),
        ("json_offset", pa.int64()),
        ("json_bytes", pa.int64()),
        ("mp4_offset", pa.int64()),
        ("mp4_bytes", pa.int64()),
        ("json_sha256", pa.string()),
        ("made_by", pa.string()),
    ]
)
PLACE_COLUMNS = ["key", "shard", "json_offset", "json_bytes", "mp4_offset", "mp4_bytes", "json_sha256"]
"""All that it takes to read a sample."""
Row = dict[str, Any]


def row_of(sample: Sample, shard: str, json_offset: int, mp4_offset: int) -> Row:
    record = sample.record
    return {
        **record.model_dump(include={"split", "tier", "source", "complete", "fps", "frames", "duration", "segments"}),
        "key": sample.key,
        "made_by": record.made_by,
        "ignore": [span.model_dump() for span in record.labels.ignore],
        "disturbances": [event.name for event in record.events if event.kind == "disturbance"],
        "fingerprints": sorted({each for shot in record.shots for each in (shot.fingerprint, shot.cut_from) if each}),
        "shard": shard,
        "json_offset": json_offset,
        "json_bytes": len(sample.json),
        "mp4_offset": mp4_offset,
        "mp4_bytes": len(sample.mp4),
        "json_sha256": sha256(sample.json),
    }

"""`engine synth`: wires footage, the synthesiser, workers and the dataset writer together."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from engine.footage import Footage, gather
from engine.jobs import on_ray, worker_count
from engine.paths import Paths
from engine.progress import note
from engine.synthesis_job import Maker, SynthJob, SynthResult
from transitions.config import validate
from transitions.dataset.part import Part
from transitions.dataset.reader import Layout, Manifest
from transitions.dataset.writer import SKIPPED_FILE, DatasetWriter
from transitions.effects import Effect
from transitions.errors import UsageError
from transitions.files import digest
from transitions.storage import is_remote, locate
from transitions.synthesis.settings import load_settings
from transitions.synthesis.synthesiser import Synthesiser, parse_fps, parse_size
from transitions.video.encoder import Encoding

MAX_VIDEOS = 20_000_000


def synth(
    n: int,
    *,
    shots: Paths = (),
    screen: bool = True,
    out: str | Path = "data/synth",
    effects: str | Iterable[str] = "all",
    preset: str = "realistic",
    config: str | Path | Mapping[str, Any] | None = None,
    custom_effects: Sequence[Effect] = (),
    seed: int = 0,
    size: str | tuple[int, int] = "640x360",
    fps: str | float | Fraction = 25,
    crf: int | None = None,
    x264_preset: str | None = None,
    audio: bool = False,
    val_fraction: float = 0.0,
    format: Layout = "shards",
    shard_size: int = 250,
    workers: int | None = None,
    ray: str | None = None,
    part: str | None = None,
    cache_gb: float = 32.0,
    dry_run: bool = False,
) -> SynthResult:
    """Writes a dataset of `n` labelled videos to `out`, or resumes or extends the one that is there.

    With `part`, such as "3/8", it makes only that share of the shards; the last part to finish writes the index.
    """
    for name, value, low, high in (
        ("n", n, 1, MAX_VIDEOS),
        ("seed", seed, 0, 2**63),
        ("val_fraction", val_fraction, 0, 0.9),
        ("shard_size", shard_size, 1, 100_000),
        ("cache_gb", cache_gb, 0, 10**6),
    ):
        if not low <= value <= high:
            raise UsageError(f"{name} must lie between {low} and {high:,}, not {value}")
    frame_size, rate, share = parse_size(size), parse_fps(fps), None if part is None else Part.parse(part)
    folder = locate(out)
    settings = load_settings(preset, config)
    encoding = validate(Encoding, {"crf": crf, "x264_preset": x264_preset}, "encoding")
    effects = effects if isinstance(effects, str) else ",".join(effects)
    options: dict[str, Any] = {"effects": effects, "custom_effects": custom_effects, "seed": seed}
    deck = Synthesiser(settings, [], frame_size, rate, **options).planner.deck  # fails early on a wrong effect
    if effects.strip().lower() != "all":
        note(f"Effects: {', '.join([*deck.shares, *deck.edge_shares])}")
    identity = {
        "seed": seed,
        "size": str(frame_size),
        "fps": str(rate),
        "encoding": encoding.model_dump(),
        "audio": audio,
        "val_fraction": val_fraction,
        "shard_size": shard_size,
        "preset": preset,
        "effects": deck.shares,
        "edge_effects": deck.edge_shares,
        "custom_effects": {effect.name: effect.source_digest for effect in custom_effects},
        "synthesis": settings.model_dump(),
    }
    with on_ray(ray, [folder]):
        count = worker_count(workers)
        footage = gather(shots, settings, rate, count, screen=screen, without=None if is_remote(folder) else folder)
        if not footage.shots:
            note(
                "Using built-in procedural scenes. For real footage, pass --shots with a folder, files or a shot list."
            )
        synthesiser = Synthesiser(settings, footage.shots, frame_size, rate, val_fraction=val_fraction, **options)
        job = SynthJob(Maker(synthesiser, encoding, audio), footage, n, folder, count, int(cache_gb * 1e9), share)
        if dry_run:
            return job.rehearse()
        identity["footage"] = _describe(footage)
        manifest = validate(Manifest, {"command": "synth", "layout": format, "settings": identity}, "format")
        with DatasetWriter(folder, manifest, share) as writer:
            forecast = job.run(writer, shard_size)
    if writer.skipped:
        note(f"{len(writer.skipped):,} files or shots were skipped; see {folder / SKIPPED_FILE}")
    return SynthResult(folder, sum(writer.finished.values()), forecast, writer.skipped)


def _describe(footage: Footage) -> str:
    shots = [(shot.name, shot.fingerprint, shot.start_seconds, shot.end_seconds) for shot in footage.shots]
    return f"{len(shots)} shots, digest {digest(shots)}" if shots else "built-in scenes"

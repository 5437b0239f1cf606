"""`engine synth`."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from engine.jobs.ray import on_ray
from engine.jobs.run import worker_count
from engine.wiring.footage import Footage, gather_footage
from engine.wiring.inputs import Paths
from engine.wiring.synthesis import Maker, SynthJob, SynthResult
from transitions.dataset.card import Credits
from transitions.dataset.part import Part
from transitions.dataset.reader import Layout, Manifest
from transitions.dataset.record import FIRST_RELEASE
from transitions.dataset.writer import SKIPPED_FILE, DatasetWriter
from transitions.effects import Effect
from transitions.effects.identity import deep_digest, source_digest
from transitions.errors import UsageError, log
from transitions.io.config import validate
from transitions.io.files import digest
from transitions.io.folders import DATASET_FILE, stored_settings
from transitions.io.storage import locate
from transitions.sources.fingerprint import short
from transitions.synthesis.settings import load_settings
from transitions.synthesis.synthesiser import Synthesiser, parse_fps, parse_size
from transitions.video.encoder import Encoding

MAX_VIDEOS = 20_000_000


def synth(
    n: int,
    *,
    shots: Paths = (),
    labels: str | Path | None = None,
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
    license: str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    part: str | None = None,
    cache_gb: float = 32.0,
    dry_run: bool = False,
    overwrite: bool = False,
) -> SynthResult:
    """Writes a dataset of exactly labelled videos, or resumes or extends the one that is there.

    Args:
        n: Videos in the dataset. Video i depends only on the settings, the shots and i, so a larger `n` extends it.
        shots: Videos, images, folders of them, or shot lists; by default built-in scenes.
        labels: A label file for the videos in `shots`. Their clean shots are then those between its labels.
        screen: Look for transitions and blanks in each video that is given without times, and keep clear of them.
            It costs one pass of the detector, once. Without it, a cut in a source goes unlabelled.
        out: The dataset's folder or address.
        effects: "all" of the preset's, or names and families.
        preset: "realistic" for the shares and lengths of real edits, or "paper" for TransVLM's.
        config: Settings that differ from the preset: a YAML file or a mapping.
        custom_effects: Your own, made with `transitions.effects.effect`.
        seed: Another gives other videos, and holds other sources out.
        size: Of the frames, as "640x360" or (width, height), with even sides. Time and disk grow with the area.
        fps: A number, or a fraction such as "30000/1001".
        crf: x264's quality, where 0 is lossless; by default the preset's quantisers, which is faster.
        x264_preset: A stock preset, such as "fast": smaller files for several times the CPU time.
        audio: Carry the shots' sound over.
        val_fraction: The share of the videos, and of the source videos, that goes to the val split.
        format: "shards" for WebDataset tars, or "files" for loose MP4 and JSON files.
        shard_size: Videos in a shard.
        license: For the dataset's card, such as "cc-by-4.0". It stays until another is given.
        workers: How many videos to make at once; by default one for each core. It does not change the bytes.
        ray: A Ray cluster to run on: "HOST:PORT", "auto" or "local".
        part: Such as "3/8", to make only that share of the shards. The last part to finish writes the index.
        cache_gb: The most disk to borrow for decoded shots while the job runs. It saves decoding them again.
        dry_run: Write nothing, and return a forecast with statistics.
        overwrite: Use a folder that holds other files, and replace those that are in the way or have been edited.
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
    preset_values, preset_digest = _preset_for(folder, preset)
    settings = load_settings(preset_values, config)
    encoding = validate(Encoding, {"crf": crf, "x264_preset": x264_preset}, "encoding")
    effects = effects if isinstance(effects, str) else ",".join(effects)
    options: dict[str, Any] = {"effects": effects, "custom_effects": custom_effects, "seed": seed}
    sampler = Synthesiser(settings, [], frame_size, rate, **options).planner.sampler  # fails early on a wrong effect
    if effects.strip().lower() != "all":
        log.info("Effects: %s", ", ".join([*sampler.shares, *sampler.edge_shares]))
    identity = {
        "seed": seed,
        "size": str(frame_size),
        "fps": str(rate),
        "encoding": encoding.model_dump(),
        "audio": audio,
        "val_fraction": val_fraction,
        "shard_size": shard_size,
        "preset": preset,
        "preset_digest": preset_digest,
        "effects": sampler.shares,
        "edge_effects": sampler.edge_shares,
        "custom_effects": {effect.name: source_digest(effect.draw) for effect in custom_effects if effect.draw},
        "custom_code": {effect.name: deep_digest(effect) for effect in custom_effects},
        "synthesis": settings.model_dump(),
    }
    with on_ray(ray, [folder]):
        count = worker_count(workers)
        footage = gather_footage(shots, settings, rate, count, screened=screen, labels=labels)
        if not footage.shots:
            log.info("Using built-in procedural scenes. For real footage, pass --shots with a folder or a shot list.")
        synthesiser = Synthesiser(settings, footage.shots, frame_size, rate, val_fraction=val_fraction, **options)
        job = SynthJob(Maker(synthesiser, encoding, audio), footage, n, folder, count, int(cache_gb * 1e9), share)
        if dry_run:
            return job.dry_run()
        identity |= {"footage": _describe(footage), "footage_content": footage.identity}
        manifest = validate(Manifest, {"command": "synth", "layout": format, "settings": identity}, "format")
        credits = Credits(sorted({shot.name for shot in footage.shots}) or ["Built-in procedural scenes"], license)
        with DatasetWriter(folder, manifest, share, overwrite=overwrite, credits=credits) as writer:
            forecast = job.run(writer, shard_size)
    if writer.skipped:
        log.warning("%d files or shots were skipped; see %s", len(writer.skipped), folder / SKIPPED_FILE)
    return SynthResult(folder, sum(writer.finished.values()), forecast, writer.skipped)


def _preset_for(folder: Path, preset: str) -> tuple[dict[str, Any], str]:
    """The preset's values and their digest. A dataset that began before the preset changed goes on as it began."""
    values = load_settings(preset).model_dump()
    stored = stored_settings(folder / DATASET_FILE)
    if stored.get("preset") == preset and stored.get("preset_digest") != digest(values) and "synthesis" in stored:
        return stored["synthesis"], stored.get("preset_digest", FIRST_RELEASE)
    return values, digest(values)


def _describe(footage: Footage) -> str:
    shots = [(shot.name, short(shot.fingerprint), shot.start_seconds, shot.end_seconds) for shot in footage.shots]
    return f"{len(shots)} shots, digest {digest(shots)}" if shots else "built-in scenes"

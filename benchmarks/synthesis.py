"""Synthesis against the paper's method, one FFmpeg command, and the cost of decoding and encoding alone.

python benchmarks/synthesis.py SHOTS_FOLDER [peers] [scaling] [sources] [stream] [forecast]
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import cv2
import ffmpeg
import ffmpeg_peers
from films import pictures_of, psnr_of
from measure import FFMPEG, Cost, engine, print_table, timed

import engine as api
from engine.wiring.footage import gather_footage
from engine.wiring.synthesis import SynthResult
from transitions.dataset.reader import Dataset
from transitions.picture import Picture, Size
from transitions.synthesis.plan import Plan
from transitions.synthesis.settings import load_settings
from transitions.synthesis.synthesiser import Synthesiser
from transitions.video.encoder import Encoding, encode

SIZE, FPS = Size(640, 360), Fraction(25)
PEER_VIDEOS, LONG_RUN_VIDEOS = 20, 200


def psnr(files: Sequence[Path], references: Sequence[Path]) -> float:
    pairs = (zip(pictures_of(file), pictures_of(lossless)) for file, lossless in zip(files, references))
    return psnr_of(chain.from_iterable(pairs))


def synth(
    shots: Path, out: Path, n: int, *options: object, preset: str = "paper", workers: int = 1
) -> tuple[Cost, int]:
    shutil.rmtree(out, ignore_errors=True)
    cost = engine(
        "synth",
        "--shots",
        shots,
        "--out",
        out,
        "--n",
        n,
        "--preset",
        preset,
        "--workers",
        workers,
        "--no-screen",
        *options,
    )
    return cost, sum(Dataset(out).index["frames"].to_pylist())


def decode_and_encode(synthesiser: Synthesiser, plan: Plan) -> None:
    """Reads every frame that the plan uses and encodes as many as it makes, with no effect."""

    def pictures() -> Iterator[Picture]:
        for clip, overlap in zip(plan.clips, [0, *(join.frames for join in plan.joins)]):
            frames = range(clip.first_frame, clip.first_frame + clip.frames)
            yield from islice(synthesiser.library.pictures(clip.shot, frames, 0), overlap, None)

    encode(pictures(), SIZE, FPS, Encoding())


def peers(shots: Path, work: Path) -> None:
    settings = load_settings("paper")
    synthesiser = Synthesiser(settings, gather_footage(shots, settings, FPS, 1, screened=False).shots, SIZE, FPS)
    plans = [synthesiser.planner.plan(index) for index in range(PEER_VIDEOS)]
    frames = sum(plan.frames for plan in plans)

    def peer(name: str, method: object, *arguments: object) -> tuple[Cost, list[Path]]:
        files = [work / f"{name}-{plan.index}.mp4" for plan in plans]
        return timed(lambda: [method(plan, file, *arguments) for plan, file in zip(plans, files)]), files

    def ours(name: str, *options: object) -> tuple[Cost, list[Path]]:
        return synth(shots, work / name, PEER_VIDEOS, "--format", "files", *options)[0], sorted(
            (work / name).glob("*.mp4")
        )

    their_lossless = peer("lossless", ffmpeg_peers.single_command, {"preset": "ultrafast", "crf": 0})[1]
    our_lossless = ours("lossless", "--crf", 0)[1]
    results = {
        "The paper's chained method": (*peer("chained", ffmpeg_peers.chained), their_lossless),
        "One FFmpeg command": (*peer("single", ffmpeg_peers.single_command), their_lossless),
        "Ours, equal settings": (*ours("equal", "--crf", 17, "--x264-preset", "fast"), our_lossless),
        "Ours, defaults": (*ours("defaults"), our_lossless),
    }
    base_cost, base_files, _ = results["The paper's chained method"]
    base_speed, base_bytes = frames / base_cost.cpu_seconds, sum(file.stat().st_size for file in base_files)
    rows = [
        (name, frames / cost.cpu_seconds, psnr(files, lossless), sum(f.stat().st_size for f in files) / base_bytes)
        for name, (cost, files, lossless) in results.items()
    ]
    cost, long_frames = synth(shots, work / "long", LONG_RUN_VIDEOS)
    rows.append((f"Ours, defaults, {LONG_RUN_VIDEOS} videos", long_frames / cost.cpu_seconds, "", ""))
    floor = timed(lambda: [decode_and_encode(synthesiser, plan) for plan in plans])
    rows.append(("Decoding and encoding alone", frames / floor.cpu_seconds, "", ""))
    print_table(
        ("Method", "Frames per CPU s", "Ratio", "PSNR, dB", "Bytes"),
        ((name, round(speed), speed / base_speed, *rest) for name, speed, *rest in rows),
    )


def scaling(shots: Path, work: Path) -> None:
    runs = [("paper", 1, LONG_RUN_VIDEOS), ("paper", 2, LONG_RUN_VIDEOS), ("realistic", 2, LONG_RUN_VIDEOS)]
    results = ((run, *synth(shots, work / "scaling", run[2], preset=run[0], workers=run[1])) for run in runs)
    print_table(
        ("Preset", "Workers", "Videos", "Frames per CPU s", "Frames per s", "Largest process, MB"),
        ((*run, round(n / c.cpu_seconds), round(n / c.wall_seconds), c.peak_bytes // 10**6) for run, c, n in results),
    )


def sources(shots: Path, work: Path) -> None:
    """The same six shots as 360p, and as 1080p with one key frame each."""
    rows = []
    for height, keyframe_interval in ((360, 25), (1080, 1000)):
        folder = work / f"{height}p"
        folder.mkdir()
        for file in sorted(shots.iterdir())[:6]:
            video = ffmpeg.input(str(file)).filter("scale", height * 16 // 9, height)
            video.output(str(folder / file.name), preset="veryfast", g=keyframe_interval).run(cmd=FFMPEG, quiet=True)
        cost, frames = synth(folder, work / "sources", LONG_RUN_VIDEOS)
        rows.append((f"{height}p", round(frames / cost.cpu_seconds), cost.peak_bytes // 10**6))
    print_table(("Sources", "Frames per CPU s", "Largest process, MB"), rows)


def streaming(shots: Path, work: Path) -> None:
    rows = []
    for name, footage in (("Real shots", shots), ("Built-in scenes", ())):
        counts: list[int] = []
        videos = api.stream(range(500), shots=footage, screen=False)
        cost = timed(lambda: counts.extend(len(video.frames) for video in videos))  # noqa: B023
        rows.append((name, round(sum(counts) / cost.cpu_seconds)))
    print_table(("`stream` at 64x36, 500 videos", "Frames per CPU s"), rows)


def forecast(shots: Path, work: Path) -> None:
    """The default preset, with a cold cache and every core."""
    rows = []
    for footage, size, videos in ((shots, "640x360", 200), (shots, "128x72", 1000), ((), "640x360", 100)):
        made: list[SynthResult] = []
        out = work / f"forecast-{len(rows)}"
        cost = timed(lambda: made.append(api.synth(videos, shots=footage, screen=False, size=size, out=out)))  # noqa: B023
        size_bytes, foretold = sum(file.stat().st_size for file in out.rglob("*.tar")), made[0].forecast
        own = (cost.cpu_seconds / videos, size_bytes // videos // 1000)
        ratios = (foretold.seconds / cost.wall_seconds, foretold.disk_bytes / size_bytes)
        rows.append(("Real" if footage else "Built in", size, videos, *own, *ratios))
    print_table(("Shots", "Size", "Videos", "CPU s each", "kB each", "Forecast over time", "Over disk"), rows)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    parts = {"peers": peers, "scaling": scaling, "sources": sources, "stream": streaming, "forecast": forecast}
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[2:] or parts:
            parts[part](Path(sys.argv[1]), Path(scratch))

"""The bundled detector beside TransNetV2 and PySceneDetect.

python benchmarks/detection.py WORK_FOLDER SINGLE_SHOTS_FOLDER --set NAME VIDEOS LABELS... [--parts ...] [--peers ...]

The peers' predictions and the videos made are kept in WORK_FOLDER for later runs. Times never are.
"""

import argparse
import sys
from functools import partial
from itertools import pairwise
from pathlib import Path

import ffmpeg
from films import make_film
from measure import FFMPEG, Cost, engine, print_table, run

from engine import detect, evaluate, synth
from trainer.scoring.comparison import compare, toucher
from trainer.scoring.mistakes import SLACK_SECONDS, mistakes_in
from transitions.labels import VideoLabels, read_label_file

PEERS = ("TransNetV2", "PySceneDetect")
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("work", type=Path)
parser.add_argument("singles", type=Path)
parser.add_argument("--set", nargs=3, action="append", default=[], metavar=("NAME", "VIDEOS", "LABELS"))
parser.add_argument("--parts", nargs="+", default=["real", "calibration", "rates", "synthetic", "speed", "memory"])
parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
OPTIONS = parser.parse_args()
WORK, SINGLES = OPTIONS.work, OPTIONS.singles
SETS = [(name, Path(videos), Path(labels)) for name, videos, labels in OPTIONS.set]
PYSCENEDETECT = (sys.executable, "-c", "import sys, scenedetect as s; s.detect(sys.argv[1], s.AdaptiveDetector())")
SLOW_SECONDS = 0.3
film = partial(make_film, SINGLES, WORK)


def predictions(method: str, videos: Path, name: str, threshold: float = 0.5) -> Path:
    path = WORK / f"{name}-{method}.json"
    if method == "Ours":
        detect(videos, out=path, threshold=threshold)
    elif not path.exists():
        detect(videos, out=path, model="transnetv2" if method == "TransNetV2" else "scenedetect")
    return path


def real() -> None:
    rows = []
    for name, videos, labels in SETS:
        for method in ("Ours", *OPTIONS.peers):
            report = evaluate(labels, predictions=predictions(method, videos, name))
            mean, alarms = report.ttmean, round(report.false_alarms_per_hour)
            interval = "{:.3f} to {:.3f}".format(*report.interval_95["cl_f1"])
            clips = [report.clean_clips[column] for column in ("dirty", "kept")]
            rows.append((name, method, mean["cl_f1"], interval, mean["tl_f1"], alarms, *clips))
    header = ("Segment F1", "95% interval", "Frame F1", "False alarms an hour", "Dirty clips", "Clean footage kept")
    print_table(("Set", "Detector", *header), rows)


def calibration() -> None:
    outcomes = []
    for name, videos, labels in SETS:
        found = read_label_file(predictions("Ours", videos, name, threshold=0.1))
        for video in compare(read_label_file(labels), found).values():
            is_real = toucher(video.true, SLACK_SECONDS)
            outcomes += [(segment.score, is_real(segment) is not None) for segment in video.predicted]
    rows = []
    for low, high in pairwise((0.1, 0.3, 0.5, 0.8, 0.95, 1.01)):
        if own := [outcome for outcome in outcomes if low <= outcome[0] < high]:
            rows.append((f"{low} to {min(high, 1)}", len(own), *(sum(column) / len(own) for column in zip(*own))))
    print_table(("Score", "Segments", "Mean score", "Share true"), rows)


def rates() -> None:
    """The first set's slower transitions, at their own rate and with frames repeated up to 60 fps."""
    name, videos, labels = SETS[0]
    truth, faster = {}, WORK / f"{name}-60"
    faster.mkdir(exist_ok=True)
    for video, entry in read_label_file(labels).items():
        if slow := [segment for segment in entry.segments if segment.end_time - segment.start_time > SLOW_SECONDS]:
            truth[video] = VideoLabels(duration=entry.duration, segments=slow)
            if not (faster / f"{video}.mp4").exists():
                source = ffmpeg.input(str(videos / f"{video}.mp4")).filter("fps", 60)
                source.output(str(faster / f"{video}.mp4"), preset="ultrafast", crf=18).run(cmd=FFMPEG, quiet=True)
    rows = []
    for rate, folder, own_name in (("Their own", videos, name), ("60", faster, faster.name)):
        found = read_label_file(predictions("Ours", folder, own_name))
        compared = compare(truth, {video: found[video] for video in truth}).values()
        total = sum(len(video.true) for video in compared)
        rows.append((rate, total - sum(len(mistakes_in(video).misses) for video in compared), total))
    print_table(("Frame rate", "Found", f"Transitions over {SLOW_SECONDS} s"), rows)


def synthetic() -> None:
    folder = synth(300, shots=SINGLES, screen=False, preset="paper", format="files", out=WORK / "paper").folder
    rows = []
    for method in ("Ours", *{"PySceneDetect"}.intersection(OPTIONS.peers)):
        report = evaluate(folder / "labels.json", predictions=predictions(method, folder, "paper"))
        recalls = sorted((row["cl_recall"], name) for name, row in report.by_type.items())
        low = f"{sum(recall < 0.9 for recall, _ in recalls)}; lowest {recalls[0][1]} {recalls[0][0]:.2f}"
        rows.append((method, *(report.ttmean[column] for column in ("cl_f1", "tl_f1", "abe_mabe")), low))
    print_table(("Detector", "Segment F1", "Frame F1", "ABE, s", "Effects with recall under 0.9"), rows)


def ours(path: Path) -> Cost:
    return engine("detect", path, "--workers", 1)


def speed() -> None:
    rows = []
    for height, seconds in ((360, 600), (1080, 180)):
        video = film(height, seconds)
        own, theirs = ours(video).cpu_seconds, {}
        if "PySceneDetect" in OPTIONS.peers:
            theirs["PySceneDetect"] = run(*PYSCENEDETECT, video).cpu_seconds
        if "TransNetV2" in OPTIONS.peers:  # its cost per frame is constant, so one minute stands for the others
            short, minute = (engine("detect", film(height, n), "--model", "transnetv2").cpu_seconds for n in (2, 60))
            theirs["TransNetV2"] = short + (minute - short) * (seconds - 2) / 58
        rows.append((f"{seconds} s, {height}p", 40 * own / seconds, *(own / theirs[peer] for peer in OPTIONS.peers)))
    print_table(("Video", "Our CPU ms per frame", *(f"Of {peer}'s time" for peer in OPTIONS.peers)), rows)


def memory() -> None:
    print(f"\nTwo hours at 360p: {ours(film(360, 7200)).peak_bytes // 10**6} MB at most.")


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    parts = {each.__name__: each for each in (real, calibration, rates, synthetic, speed, memory)}
    for part in OPTIONS.parts:
        parts[part]()

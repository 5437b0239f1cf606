"""The bundled detector beside TransNetV2 and PySceneDetect.

python benchmarks/detection.py EDITED_FOLDER EDITED_LABELS SINGLE_SHOTS_FOLDER WORK_FOLDER [real] [synthetic] [speed]

The peers' predictions and the videos made are kept in WORK_FOLDER for later runs. Times never are.
"""

import sys
from pathlib import Path

import ffmpeg
from measure import FFMPEG, Cost, engine, print_table, run

from engine import detect, synth
from trainer.scoring.report import score
from transitions.labels import VideoLabels, read_label_file

EDITED, TRUTH, SINGLES, WORK = map(Path, sys.argv[1:5])
TRANSNET = (sys.executable, Path(__file__).with_name("transnet.py"))
PYSCENEDETECT = (sys.executable, "-c", "import sys, scenedetect as s; s.detect(sys.argv[1], s.AdaptiveDetector())")
Labels = dict[str, VideoLabels]


def predictions(method: str, videos: Path, name: str) -> Labels:
    path = WORK / f"{name}-{method}.json"
    if method == "Ours" or not path.exists():
        if method == "TransNetV2":
            run(*TRANSNET, videos, path)
        else:
            detect(videos, out=path, overwrite=True, model=None if method == "Ours" else "scenedetect")
    return read_label_file(path)


def real() -> None:
    truth, rows = read_label_file(TRUTH), []
    for method in ("Ours", "TransNetV2", "PySceneDetect"):
        found = predictions(method, EDITED, "edited")
        report, without_jumps = score(truth, found, method), score(truth, found, method, ignored_types=["jump"])
        interval = "{:.3f} to {:.3f}".format(*report.interval_95["cl_f1"])
        false_alarms = sum(len(labels.segments) for labels in predictions(method, SINGLES, "singles").values())
        mean = report.ttmean
        rows.append(
            (
                method,
                mean["cl_f1"],
                interval,
                without_jumps.ttmean["cl_f1"],
                mean["tl_f1"],
                mean["abe_mabe"],
                false_alarms,
            )
        )
    print_table(
        (
            "Detector",
            "Segment F1",
            "95% interval",
            "Without jump cuts",
            "Frame F1",
            "ABE, s",
            "False alarms in single shots",
        ),
        rows,
    )


def synthetic() -> None:
    folder = synth(300, shots=SINGLES, screen=False, preset="paper", format="files", out=WORK / "paper").folder
    rows = []
    for method in ("Ours", "PySceneDetect"):
        report = score(read_label_file(folder / "labels.json"), predictions(method, folder, "paper"), method)
        recalls = sorted((row["cl_recall"], name) for name, row in report.by_type.items())
        low = f"{sum(recall < 0.9 for recall, _ in recalls)}; lowest {recalls[0][1]} {recalls[0][0]:.2f}"
        rows.append((method, *(report.ttmean[column] for column in ("cl_f1", "tl_f1", "abe_mabe")), low))
    print_table(("Detector", "Segment F1", "Frame F1", "ABE, s", "Effects with recall under 0.9"), rows)


def film(height: int, seconds: int) -> Path:
    """A minute of the single shots end to end, as ordinary H.264 at 25 fps, repeated to the length wanted."""
    minute, path = WORK / f"{height}p.mp4", WORK / f"{height}p-{seconds}s.mp4"
    if not minute.exists():
        parts = (ffmpeg.input(str(file), t=2).filter("fps", 25) for file in sorted(SINGLES.iterdir())[:30])
        scaled = (part.filter("scale", height * 16 // 9, height).filter("setsar", 1) for part in parts)
        ffmpeg.concat(*scaled).output(str(minute), preset="veryfast", crf=23, pix_fmt="yuv420p").run(
            cmd=FFMPEG, quiet=True
        )
    if not path.exists():
        ffmpeg.input(str(minute), stream_loop=-1).output(str(path), t=seconds, c="copy").run(cmd=FFMPEG, quiet=True)
    return path


def speed() -> None:
    def ours(path: Path) -> Cost:
        return engine("detect", path)

    rows = []
    for height in (360, 1080):
        # TransNetV2's cost per frame is constant, so one minute less its start-up stands for each of the ten.
        short, minute = (run(*TRANSNET, film(height, seconds), WORK / "timed.json").cpu_seconds for seconds in (2, 60))
        transnet = short + (minute - short) * 598 / 58
        own, theirs = ours(film(height, 600)).cpu_seconds, run(*PYSCENEDETECT, film(height, 600)).cpu_seconds
        rows.append((f"10 min, {height}p", own / 15, theirs / own, transnet / own))
    print_table(("Video", "Our CPU ms per frame", "PySceneDetect's CPU time over ours", "TransNetV2's"), rows)
    first = min(ours(film(360, 10)).wall_seconds for _ in range(3))
    print(
        f"\n10 s clip: {first:.2f} s in all. Two hours at 360p: {ours(film(360, 7200)).peak_bytes // 10**6} MB at most."
    )


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    parts = {"real": real, "synthetic": synthetic, "speed": speed}
    for part in sys.argv[5:] or parts:
        parts[part]()

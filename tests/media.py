"""Videos for the tests, made from the built-in scenes and with the FFmpeg executable."""

import csv
import shutil
import socket
import subprocess
import sys
from fractions import Fraction
from random import Random
from types import SimpleNamespace
from unittest import mock

import cv2
import imageio_ffmpeg
import numpy as np

from trainer.models.folders import BUNDLED
from transitions.dataset.reader import Dataset, iterate
from transitions.picture import Size
from transitions.sources.scenes import Scene
from transitions.video.encoder import Encoding, encode
from transitions.video.normalise import Normaliser, display_size
from transitions.video.reader import VideoReader
from transitions.video.sound import SoundReader, sound_tracks

FFMPEG = imageio_ffmpeg.get_ffmpeg_exe()
SIZE, FPS = Size(128, 72), Fraction(25)
SMALL_NETWORK = {"dilations": [1], "picture_blocks": 0} | dict.fromkeys(
    ("motion_features", "seam_features", "shift_features"), False
)
"""It is exported several times as fast as the default one."""
BATCHER = SimpleNamespace(size=Size(64, 36), rates=[120])


def ffmpeg(*arguments):
    subprocess.run([FFMPEG, "-v", "error", "-y", *map(str, arguments)], check=True)


def scene_pictures(name, frames, size=SIZE):
    scene = Scene(size, Random(f"test/{name}"))
    return [scene(frame / 25) for frame in range(frames)]


def write_video(path, pictures, fps=FPS, crf=0, sound=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    size = Size(pictures[0].shape[1], pictures[0].shape[0] * 2 // 3)
    path.write_bytes(encode(pictures, size, Fraction(fps), Encoding(crf=crf), sound))
    return path


def read_pictures(source):
    with VideoReader(source) as reader:
        frames = list(reader.frames())
        normalise = Normaliser(display_size(frames[0]))
        return [normalise(frame) for frame in frames]


def read_times(path):
    with VideoReader(path) as reader:
        return [frame.seconds for frame in reader.frames()], reader.damage


def read_sound(path, samples, track=0):
    """One channel of the file's nth sound track."""
    with SoundReader(path, sound_tracks(path)[track]) as reader:
        return reader.read(0, samples)[0]


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def read_records(folder):
    dataset = Dataset(folder)
    return [dataset.record(row) for row in iterate(dataset.index)]


def edit(*parts, seed=""):
    """Shots of the given lengths; a tuple (length, n) is reached by a dissolve with n blended frames.

    Returns the pictures and the true pairs.
    """
    pictures, pairs = [], []
    for number, part in enumerate(parts):
        frames, blended = part if isinstance(part, tuple) else (part, 0)
        shot = scene_pictures(f"{seed}{number}", frames)
        if pictures:
            pairs.append((len(pictures) - blended - 1, len(pictures)))
        for step in range(blended):
            amount, place = (step + 1) / (blended + 1), len(pictures) - blended + step
            pictures[place] = cv2.addWeighted(pictures[place], 1 - amount, shot[step], amount, 0)
        pictures += shot[blended:]
    return pictures, pairs


def tone(hertz, seconds):
    return np.tile(0.3 * np.sin(np.arange(round(seconds * 48000)) * 2 * np.pi * hertz / 48000), (2, 1)).astype("f4")


def command(*arguments):
    return [sys.executable, "-m", "engine", *map(str, arguments)]


def command_in(folder, *arguments, **options):
    """Runs the command in a process of its own."""
    return subprocess.run(command(*arguments), cwd=folder, capture_output=True, text=True, **options)


def snapshot(folder):
    """The visible files of a folder, by name."""
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def run_in_two_processes(*arguments, program=("-m", "engine")):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    subprocess.run([sys.executable, *launch, *map(str, (*program, *arguments))], check=True, timeout=300)


def without_exporting():
    """Models are saved with the bundled ONNX file. Exporting is slow, and has tests of its own."""

    def copy(network, card, path):
        shutil.copy(BUNDLED / path.name, path)

    return mock.patch("trainer.models.compact.learner._export", copy)

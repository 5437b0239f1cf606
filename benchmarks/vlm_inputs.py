"""The CPU time to decode a 10 s window, compute its flow and cut it into Qwen3-VL's patches at 416x224.

python benchmarks/vlm_inputs.py VIDEO
"""

import sys
from itertools import islice
from pathlib import Path

import cv2
from measure import timed

from trainer.detect.feed import glimpses
from trainer.models.vlm.loading import load_encoder
from trainer.models.vlm.settings import TINY, VlmCard
from transitions.video.reader import VideoReader

if __name__ == "__main__":
    cv2.setNumThreads(1)
    encoder = load_encoder(TINY, card := VlmCard())

    def prepare() -> None:
        with VideoReader(Path(sys.argv[1]), draft=True) as reader:
            frames = [glimpse.frame for glimpse in islice(glimpses(reader, card.frame_size)[1], 250)]
        row, visuals = encoder.question([frame.picture for frame in frames], [frame.seconds for frame in frames])
        encoder.batch([row], visuals)

    print(f"{sorted(timed(prepare).cpu_seconds for _ in range(5))[2]:.2f} s of CPU for 250 frames (median of 5)")

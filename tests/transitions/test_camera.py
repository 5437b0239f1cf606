from random import Random

import cv2
import numpy as np

from transitions.camera import View, film
from transitions.picture import Size


def test_the_picture_is_mirrored_beyond_its_edges_wherever_the_camera_points(monkeypatch):
    rng, picture = Random(0), np.random.default_rng(0).integers(0, 256, (54, 64), np.uint8)
    views = [View(rng.uniform(0.9, 2), *(rng.uniform(-0.2, 0.2) for _ in range(3))) for _ in range(300)]
    seen = [film(picture, view, Size(64, 36)) for view in views]
    monkeypatch.setattr(cv2, "BORDER_REPLICATE", cv2.BORDER_REFLECT)
    for view, own in zip(views, seen):
        assert cv2.absdiff(own, film(picture, view, Size(64, 36))).max() <= 1

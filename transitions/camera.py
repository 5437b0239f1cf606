"""A virtual camera over a picture."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from transitions.picture import Picture, Size, blank, even, from_planes, planes, size_of


class View(NamedTuple):
    """At zoom 1 the view is the largest that fits. `x` and `y` move its centre, in fractions of the picture."""

    zoom: float = 1.0
    x: float = 0.0
    y: float = 0.0
    roll_radians: float = 0.0


def _source_pixels_per_pixel(source: Size, size: Size, zoom: float) -> float:
    return min(source.width / size.width, source.height / size.height) / zoom


def film(picture: Picture, view: View, size: Size) -> Picture:
    """What the camera sees, to a fraction of a pixel. The picture is mirrored beyond its edges."""
    source = size_of(picture)
    step = _source_pixels_per_pixel(source, size, view.zoom)
    cos, sin = step * math.cos(view.roll_radians), step * math.sin(view.roll_radians)
    seen = blank(size)
    for number, (plane, target) in enumerate(zip(planes(picture), planes(seen))):
        if number < 2:  # V reuses U's matrix
            height, width = target.shape
            middle_x, middle_y = (width - 1) / 2, (height - 1) / 2
            x, y = (0.5 + view.x) * plane.shape[1] - 0.5, (0.5 + view.y) * plane.shape[0] - 0.5
            matrix = np.array(
                ((cos, -sin, x - cos * middle_x + sin * middle_y), (sin, cos, y - sin * middle_x - cos * middle_y))
            )
            reach_x, reach_y = abs(cos) * middle_x + abs(sin) * middle_y, abs(sin) * middle_x + abs(cos) * middle_y
            is_inside = reach_x - 1 <= x <= plane.shape[1] - reach_x and reach_y - 1 <= y <= plane.shape[0] - reach_y
            # Up to a pixel beyond the edge the two are the same, and OpenCV repeats twice as fast as it mirrors.
            border = cv2.BORDER_REPLICATE if is_inside else cv2.BORDER_REFLECT
        cv2.warpAffine(plane, matrix, (width, height), target, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, border)
    return seen


def crop(picture: Picture, view: View) -> Picture:
    """`film` for a level camera that stands still, where whole pixels will do: several times faster."""
    size = size_of(picture)
    width, height = size.scaled(1 / view.zoom)
    left = min(max(0, even((0.5 + view.x) * size.width - width / 2)), size.width - width)
    top = min(max(0, even((0.5 + view.y) * size.height - height / 2)), size.height - height)
    parts = [
        plane[top // by : (top + height) // by, left // by : (left + width) // by]
        for plane, by in zip(planes(picture), (1, 2, 2))
    ]
    return from_planes(parts, size, cv2.INTER_LINEAR)


def room(zoom: float) -> float:
    """How far a view at this zoom can move from the centre and stay inside the picture."""
    return (1 - 1 / zoom) / 2

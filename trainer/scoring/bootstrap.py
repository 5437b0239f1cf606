"""How far the headline measures depend on which videos happen to be in the set."""

import numpy as np

MEASURES = {"cl_f1": "Segment F1", "tl_f1": "Frame F1", "abe_mabe": "Boundary error, s"}
_DRAWS, _VIDEOS_DRAWN_AT_ONCE = 1000, 4_000_000


def draw(counts: np.ndarray) -> np.ndarray:
    """The `MEASURES` for 1,000 draws of the videos with replacement; NaN where there is none.

    `counts` has the shape (videos, tolerances, counts). The draws depend only on the number of videos.
    """
    rng, videos, sums = np.random.default_rng(0), len(counts), []
    at_once = max(1, _VIDEOS_DRAWN_AT_ONCE // videos)
    for first in range(0, _DRAWS, at_once):
        draws = range(first, min(first + at_once, _DRAWS))
        times_drawn = [np.bincount(rng.integers(videos, size=videos), minlength=videos) for _ in draws]
        sums.append(np.tensordot(np.array(times_drawn, float), counts, 1))
    totals = np.moveaxis(np.concatenate(sums), -1, 0)
    with np.errstate(invalid="ignore"):
        f1s = [np.where(tp > 0, 2 * tp / (2 * tp + fp + fn), np.nan) for tp, fp, fn in (totals[:3], totals[3:6])]
        by_tolerance = np.stack([*f1s, totals[6] / totals[7]], -1)
        return np.asarray(np.nansum(by_tolerance, 1) / np.isfinite(by_tolerance).sum(1))


def intervals_95(draws: np.ndarray) -> dict[str, list[float] | None]:
    """By measure, from what `draw` gave, or from the difference between two methods' draws."""
    known = (column[np.isfinite(column)] for column in draws.T)
    return {
        name: np.percentile(each, (2.5, 97.5)).tolist() if len(each) else None for name, each in zip(MEASURES, known)
    }

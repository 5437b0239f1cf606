"""What a model says of each frame of a video: the value between a model and its segments.

Step t leads from frame t - 1 to frame t, so the segment (a, b) is steps a + 1 to b.
"""

import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from trainer.detect.calibration import Calibration
from transitions.effects.base import FAMILIES
from transitions.errors import InputError
from transitions.io.files import replacing

CLASSES = ("none", *FAMILIES)
CUTS, GRADUALS = slice(1, 3), slice(3, len(CLASSES))
_FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Scores:
    """Arrays have a row for each frame.

    Attributes:
        times: In seconds.
        probabilities: Of each of `CLASSES`, for the step into the frame.
        is_held: Whether the frame is one plain colour, and the same as the frame before.
        calibration: That of the model which gave them.
    """

    times: np.ndarray
    probabilities: np.ndarray
    is_held: np.ndarray
    calibration: Calibration = field(default_factory=Calibration)

    @property
    def change(self) -> np.ndarray:
        """The probability that the step into each frame is part of a transition."""
        return np.asarray(self.probabilities[:, 1:].sum(1, dtype=np.float32))

    def save(self, path: str | Path) -> None:
        """Writes a NumPy `.npz` file at `path`."""
        with replacing(Path(path)) as scratch, scratch.open("wb") as file:
            np.savez_compressed(
                file,
                format_version=_FORMAT_VERSION,
                times=self.times,
                probabilities=self.probabilities,
                is_held=self.is_held,
                calibration=self.calibration.model_dump_json(),
            )

    @classmethod
    def load(cls, path: str | Path) -> Scores:
        """Reads what `save` wrote at `path`."""
        try:
            with np.load(path, allow_pickle=False) as file:
                if file["format_version"] != _FORMAT_VERSION:
                    raise ValueError(f"this release reads format version {_FORMAT_VERSION}")
                calibration = Calibration.model_validate_json(str(file["calibration"]))
                return cls(file["times"], file["probabilities"], file["is_held"], calibration)
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(str(path), f"not a file of scores: {error}") from None

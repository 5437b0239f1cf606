"""What `--model` accepts."""

from pathlib import Path

from trainer.compact.folder import BUNDLED, CARD_FILE
from trainer.detection import Detector
from transitions.errors import UsageError
from transitions.files import digest, fingerprint

BASELINE = "scenedetect"


def model_folder(model: str | Path | None) -> Path:
    folder = BUNDLED if model in (None, "bundled") else Path(str(model))
    for candidate in (folder, folder / "model"):  # a run's folder will do
        if (candidate / CARD_FILE).is_file():
            return candidate
    raise UsageError(f"{folder} is not a model: expected a folder that `engine train` wrote, or '{BASELINE}'")


def model_digest(model: str | Path | None) -> str:
    """Changes when the model does, so that stored results are not reused for another."""
    if model == BASELINE:
        return BASELINE
    files = (path for path in sorted(model_folder(model).iterdir()) if path.is_file() and path.stat().st_size)
    return digest([fingerprint(path) for path in files if path.suffix != ".md"])


def load_detector(model: str | Path | None = None) -> Detector:
    """The bundled detector, a trained one, or PySceneDetect as a baseline."""
    if model == BASELINE:
        from trainer.pyscenedetect import Baseline

        return Baseline()
    from trainer.compact.detector import CompactDetector

    return CompactDetector(model_folder(model))

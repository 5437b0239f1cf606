"""Where a model is stored."""

from pathlib import Path

from transitions.errors import UsageError

BUNDLED = Path(__file__).parent / "compact" / "bundled"
CARD_FILE = "model.json"


def model_folder(model: str | Path | None) -> Path:
    """The folder of the bundled `model`, or of one given by its own folder or its training run's."""
    folder = BUNDLED if model in (None, "bundled") else Path(str(model))
    for candidate in (folder, folder / "model"):
        # TransVLM's authors publish theirs as a stock transformers folder, with no card.
        if (candidate / CARD_FILE).is_file() or (candidate / "config.json").is_file():
            return candidate
    raise UsageError(f"{folder} is not a model: expected a folder that `engine train` wrote, or 'scenedetect'")


def model_files(folder: Path) -> list[Path]:
    """The files of the model in `folder`."""
    return [path for path in sorted(folder.iterdir()) if path.is_file() and path.stat().st_size and path.name[0] != "."]

"""Where a model is stored."""

from pathlib import Path

from transitions.errors import UsageError

BUNDLED = Path(__file__).parent / "compact" / "bundled"
CARD_FILE, README_FILE = "model.json", "README.md"
TRANSNET_FILE = "transnetv2.safetensors"


def model_folder(model: str | Path | None) -> Path:
    """The folder of the bundled `model`, or of one given by its own folder or its training run's."""
    folder = BUNDLED if model in (None, "bundled") else Path(str(model))
    for candidate in (folder, folder / "model"):
        # TransVLM's authors publish theirs as a stock transformers folder, with no card.
        if any((candidate / name).is_file() for name in (CARD_FILE, "config.json", TRANSNET_FILE)):
            return candidate
    raise UsageError(
        f"{folder} is not a model: expected a folder that `engine train` wrote, or bundled, scenedetect or transnetv2"
    )


def model_files(folder: Path) -> list[Path]:
    """The files that the answers of the model in `folder` depend on."""
    files = (path for path in sorted(folder.iterdir()) if path.name[0] != "." and path.name != README_FILE)
    return [path for path in files if path.is_file() and path.stat().st_size]

"""What `--model` accepts."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from trainer.compact.folder import BUNDLED, CARD_FILE
from trainer.detection import Detector
from trainer.extras import require_extra
from trainer.vlm.settings import VlmCard, is_released_layout
from trainer.windows import Windowing
from transitions.config import validate
from transitions.errors import UsageError
from transitions.files import digest, fingerprint, read_json, read_text

BASELINE = "scenedetect"


def model_folder(model: str | Path | None) -> Path:
    folder = BUNDLED if model in (None, "bundled") else Path(str(model))
    for candidate in (folder, folder / "model"):  # a run's folder will do
        if (candidate / CARD_FILE).is_file() or is_released_layout(candidate):
            return candidate
    raise UsageError(f"{folder} is not a model: expected a folder that `engine train` wrote, or '{BASELINE}'")


@dataclass
class ModelChoice:
    """The bundled detector, a trained one, or PySceneDetect. It goes to workers as a name, and loads on first use."""

    model: str | Path | None = None
    prompt_file: str | Path | None = None

    @property
    def folder(self) -> Path | None:
        """Of a model that the user trained."""
        return None if self.model in (None, "bundled", BASELINE) else model_folder(self.model)

    @cached_property
    def vlm_card(self) -> VlmCard | None:
        prompt = {"prompt": read_text(Path(self.prompt_file), 2**20).strip()} if self.prompt_file else {}
        path = None if self.model == BASELINE else model_folder(self.model) / CARD_FILE
        if path and not path.exists():
            return self._released_card(path.parent, prompt)
        if path and isinstance(card := read_json(path), dict) and card.get("kind") == "vlm":
            return validate(VlmCard, card | prompt, path)
        if prompt:
            raise UsageError("--prompt-file is for vision-language models")
        return None

    @staticmethod
    def _released_card(folder: Path, prompt: dict[str, str]) -> VlmCard:
        config = read_json(folder / "config.json")
        if not isinstance(config, dict) or config.get("vision_config", {}).get("in_channels") != 6:
            raise UsageError(f"{folder} was not written by `engine train`, and is not a 6-channel TransVLM checkpoint")
        if not prompt:
            raise UsageError(f"{folder} does not say which prompt it was trained with; give that with --prompt-file")
        return VlmCard(size=None, time_decimals=1, prompt=prompt["prompt"])

    @property
    def digest(self) -> str:
        """Changes when the model does, so that stored results are not reused for another."""
        if self.model == BASELINE:
            return BASELINE
        files = (path for path in sorted(model_folder(self.model).iterdir()) if path.is_file() and path.stat().st_size)
        return digest([self.vlm_card and self.vlm_card.prompt, *map(fingerprint, files)])

    def workers(self, requested: int | None) -> int | None:
        """One copy of a large model is all that memory holds, and it uses every core itself."""
        return requested or (1 if self.vlm_card else None)

    @property
    def patience(self) -> float | None:
        """A large model on a CPU may take any time."""
        return None if self.vlm_card else 1

    def windowing(self, length_seconds: float | None = None, stride_seconds: float | None = None) -> Windowing:
        if length_seconds is None:
            length_seconds = self.vlm_card.window_seconds if self.vlm_card else Windowing.length_seconds
        return Windowing(length_seconds, 0.9 * length_seconds if stride_seconds is None else stride_seconds)

    @cached_property
    def detector(self) -> Detector:
        if self.vlm_card:
            require_extra("vlm")
            from trainer.vlm.detector import VlmDetector

            return VlmDetector(model_folder(self.model), self.vlm_card)
        if self.model == BASELINE:
            from trainer.pyscenedetect import Baseline

            return Baseline()
        from trainer.compact.detector import CompactDetector

        return CompactDetector(model_folder(self.model))

"""What `--model` accepts."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from trainer.detect.detection import Detector
from trainer.detect.windows import Windowing
from trainer.extras import require_extra
from trainer.models.folders import CARD_FILE, TRANSNET_FILE, model_files, model_folder
from trainer.models.vlm.settings import VlmCard
from transitions.errors import EngineError, InputError, UsageError
from transitions.io.config import validate
from transitions.io.files import read_json, read_text

_PEERS = ("scenedetect", "transnetv2")


@dataclass
class ModelChoice:
    """The bundled detector, a trained one, or a peer. It goes to workers as a name, and loads on first use."""

    model: str | Path | None = None
    prompt_file: str | Path | None = None
    windows_per_batch: int | None = None

    @property
    def folder(self) -> Path | None:
        """Of a model that the user trained."""
        return None if self.model in (None, "bundled", *_PEERS) else model_folder(self.model)

    @property
    def _peer(self) -> str | None:
        if self.model in _PEERS:
            return str(self.model)
        return "transnetv2" if (model_folder(self.model) / TRANSNET_FILE).is_file() else None

    @property
    def _card_file(self) -> Path | None:
        return None if self._peer else model_folder(self.model) / CARD_FILE

    @property
    def slowness(self) -> float:
        """How many times the usual limit it may take over a video."""
        return 20 if self._peer == "transnetv2" else 1

    @cached_property
    def vlm_card(self) -> VlmCard | None:
        prompt = {"prompt": read_text(Path(self.prompt_file), 2**20).strip()} if self.prompt_file else {}
        path = self._card_file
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
    def scores_frames(self) -> bool:
        return bool(self._card_file and self._card_file.exists() and not self.vlm_card)

    @property
    def files(self) -> list[Path]:
        """All that the model is made of."""
        prompt_files = [Path(self.prompt_file)] if self.prompt_file else []
        return [] if self.model in _PEERS else [*model_files(model_folder(self.model)), *prompt_files]

    def windowing(self, length_seconds: float | None = None, stride_seconds: float | None = None) -> Windowing:
        if length_seconds is None:
            length_seconds = self.vlm_card.window_seconds if self.vlm_card else Windowing.length_seconds
        return Windowing(length_seconds, 0.9 * length_seconds if stride_seconds is None else stride_seconds)

    @cached_property
    def detector(self) -> Detector:
        try:
            return self._load()
        except InputError as error:  # not the fault of the video that is being examined
            raise EngineError(str(error)) from None

    def _load(self) -> Detector:
        if self.vlm_card:
            require_extra("vlm")
            from trainer.models.vlm.detector import VlmDetector

            return VlmDetector(model_folder(self.model), self.vlm_card, self.windows_per_batch)
        if self._peer == "transnetv2":
            require_extra("transnetv2")
            from trainer.models.transnet import TransNet

            return TransNet(self.folder and self.folder / TRANSNET_FILE)
        if self._peer:
            from trainer.models.baselines import SceneDetect

            return SceneDetect()
        from trainer.models.compact.detector import CompactDetector

        return CompactDetector(model_folder(self.model))

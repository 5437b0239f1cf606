"""Each kind of model's two parts in the one loop: a batcher for the loaders, and a learner. Imports wait for need."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from trainer.extras import require_extra
from trainer.models.compact.settings import FIRST_ARCHITECTURE, CompactModel, ModelCard, read_card
from trainer.models.folders import CARD_FILE, model_folder
from trainer.models.vlm.settings import FIRST_TINY, TINY, VlmModel
from trainer.training.mix import Batcher
from trainer.training.recipe import CHECKPOINT_FILE, Recipe
from transitions.errors import EngineError
from transitions.io.files import read_json, write_json
from transitions.picture import Size

if TYPE_CHECKING:
    from trainer.models.compact.learner import CompactLearner
    from trainer.models.vlm.learner import VlmLearner

START_FOLDER, _BASE_FILE = "start", "base.json"


def require_room(recipe: Recipe) -> None:
    """Checks the libraries and the memory, before anything is downloaded."""
    require_extra("train" if isinstance(recipe.model, CompactModel) else "vlm")
    shards = int(os.environ.get("WORLD_SIZE", 1)) if os.environ.get("ACCELERATE_USE_FSDP") == "true" else 1
    if isinstance(recipe.model, CompactModel) or not (needed_gb := recipe.model.memory_gb(shards)):
        return
    import psutil
    import torch

    on_gpu = torch.cuda.is_available()
    memory_gb = (torch.cuda.get_device_properties(0).total_memory if on_gpu else psutil.virtual_memory().total) / 1e9
    if memory_gb < needed_gb:
        raise EngineError(
            f"{recipe.model.base} needs about {needed_gb:g} GB, and this "
            f"{'GPU' if on_gpu else 'machine, which has no GPU,'} has {memory_gb:.0f} GB; "
            "to try all the same, set model.needs_memory_gb=0 and model.billion_weights=0"
        )


def starting_card(model: CompactModel, out: Path) -> ModelCard:
    """A run in the folder `out` keeps the card that it began with, even if the bundled model has changed since."""
    if not (out / CHECKPOINT_FILE).exists():
        return model.card()
    if (out / START_FOLDER / CARD_FILE).exists():
        return read_card(out / START_FOLDER)
    return model.model_copy(update={"architecture": FIRST_ARCHITECTURE}).card()  # the first release kept none


def keep_starting_card(recipe: Recipe) -> None:
    if isinstance(recipe.model, CompactModel):
        write_json(recipe.out / START_FOLDER / CARD_FILE, starting_card(recipe.model, recipe.out).model_dump())
    else:
        write_json(recipe.out / START_FOLDER / _BASE_FILE, _starting_vlm(recipe.model, recipe.out).base)


def _starting_vlm(model: VlmModel, out: Path) -> VlmModel:
    """A run of the tiny model keeps the shape that it began with. The first release kept no note of it."""
    if model.base != TINY or not (out / CHECKPOINT_FILE).exists():
        return model
    note = out / START_FOLDER / _BASE_FILE
    return model.model_copy(update={"base": read_json(note) if note.exists() else FIRST_TINY})


def make_batcher(recipe: Recipe) -> Batcher:
    model, rows = recipe.model, recipe.training.batch_size
    if isinstance(model, CompactModel):
        from trainer.models.compact.batches import CompactBatcher

        return CompactBatcher(rows, model.row_frames, starting_card(model, recipe.out))
    from trainer.models.vlm.inputs import VlmBatcher
    from trainer.models.vlm.loading import load_encoder

    return VlmBatcher(load_encoder(model.base, model.card), rows, model.frame_size(Size(16, 9)))


def make_learner(recipe: Recipe, precision: str) -> CompactLearner | VlmLearner:
    if isinstance(recipe.model, CompactModel):
        from trainer.models.compact.learner import CompactLearner

        is_resumed = (recipe.out / CHECKPOINT_FILE).exists()
        init = model_folder(recipe.model.init) if recipe.model.init and not is_resumed else None
        is_fine_tuned = bool(recipe.model.init and not recipe.model.architecture)
        learner = CompactLearner(starting_card(recipe.model, recipe.out), init, keeps_statistics=is_fine_tuned)
        if recipe.model.init and recipe.model.anchor:
            learner.anchor_to(model_folder(recipe.model.init), recipe.model.anchor)
        return learner
    from trainer.models.vlm.learner import VlmLearner

    return VlmLearner(_starting_vlm(recipe.model, recipe.out), precision)

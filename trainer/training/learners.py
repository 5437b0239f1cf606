"""Each kind of model's two parts in the one loop: a batcher for the loaders, and a learner. Imports wait for need."""

from typing import TYPE_CHECKING

from trainer.extras import require_extra
from trainer.models.compact.settings import CompactModel
from trainer.training.mix import Batcher
from trainer.training.recipe import Recipe
from transitions.errors import EngineError
from transitions.picture import Size

if TYPE_CHECKING:
    from trainer.models.compact.learner import CompactLearner
    from trainer.models.vlm.learner import VlmLearner


def require_room(recipe: Recipe) -> None:
    """Checks the libraries and the memory, before anything is downloaded."""
    require_extra("train" if isinstance(recipe.model, CompactModel) else "vlm")
    if isinstance(recipe.model, CompactModel) or not recipe.model.needs_memory_gb:
        return
    import psutil
    import torch

    on_gpu = torch.cuda.is_available()
    memory_gb = (torch.cuda.get_device_properties(0).total_memory if on_gpu else psutil.virtual_memory().total) / 1e9
    if memory_gb < recipe.model.needs_memory_gb:
        raise EngineError(
            f"{recipe.model.base} needs about {recipe.model.needs_memory_gb:g} GB (model.needs_memory_gb), and this "
            f"{'GPU' if on_gpu else 'machine, which has no GPU,'} has {memory_gb:.0f} GB; "
            "recipes/mixed-smolvlm.yaml is smaller"
        )


def make_batcher(recipe: Recipe) -> Batcher:
    model, rows = recipe.model, recipe.training.batch_size
    if isinstance(model, CompactModel):
        from trainer.models.compact.batches import CompactBatcher

        return CompactBatcher(rows, model.row_frames, model.flow)
    from trainer.models.vlm.inputs import VlmBatcher
    from trainer.models.vlm.loading import load_encoder

    return VlmBatcher(load_encoder(model.base, model.card), rows, model.frame_size(Size(16, 9)))


def make_learner(recipe: Recipe, bf16: bool) -> "CompactLearner | VlmLearner":
    if isinstance(recipe.model, CompactModel):
        from trainer.models.compact.learner import CompactLearner

        return CompactLearner(recipe.model)
    from trainer.models.vlm.learner import VlmLearner

    return VlmLearner(recipe.model, bf16)

"""Uses each row of a batch several times, where a GPU trains much faster than the loaders can make new rows."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from trainer.training.recipe import Replay

Tensors = dict[str, Tensor]


def replayed(batches: Iterable[tuple[int, Tensors]], settings: Replay, first_wanted: int) -> Iterator[Tensors]:
    """Each of the numbered `batches`, with further rows drawn from the latest ones.

    Those before `first_wanted` are only kept, so that a resumed run has the same rows to draw from.
    """
    kept: Tensors = {}
    for number, batch in batches:
        kept = kept or {name: rows.new_empty(settings.batches, *rows.shape) for name, rows in batch.items()}
        for name, rows in batch.items():
            kept[name][number % settings.batches] = rows
        if number >= first_wanted:
            kept_rows = min(number + 1, settings.batches) * len(rows)
            picks = torch.randint(kept_rows, (settings.rows,)).to(rows.device)
            yield {name: torch.cat([rows, kept[name].flatten(0, 1)[picks]]) for name, rows in batch.items()}

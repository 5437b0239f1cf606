"""Packs several datasets into one, shuffled, without re-encoding."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from transitions.dataset.leaks import require_apart
from transitions.dataset.reader import Dataset, iterate
from transitions.dataset.record import TRAINING_SPLITS
from transitions.dataset.writer import DatasetWriter, shard_name


class Mixture:
    """The samples of datasets, given by name. It refuses footage that one trains on and another holds out."""

    def __init__(self, datasets: Mapping[str, Dataset]) -> None:
        self._datasets = datasets
        self.members: dict[str, list[tuple[str, int]]] = defaultdict(list)
        """Each split's samples, as the name of a dataset and a row of its index."""
        training: dict[str, set[str]] = defaultdict(set)
        held_out: dict[str, set[str]] = defaultdict(set)
        for name, dataset in datasets.items():
            for number, row in enumerate(iterate(dataset.index.select(["split", "fingerprints"]))):
                self.members[row["split"]].append((name, number))
                side = training if row["split"] in TRAINING_SPLITS else held_out
                side[f"the {row['split']} split of {dataset.folder}"].update(row["fingerprints"])
        require_apart(training, held_out)

    def pack(self, writer: DatasetWriter, seed: int, shard_size: int) -> Iterator[None]:
        """Adds the samples that `writer` lacks, in an order drawn from `seed`, and yields after each."""
        # Two datasets may use the same keys, and a key may hold no dot.
        prefixes = {name: f"{n}{re.sub('[^a-zA-Z0-9]', '', name)[:16]}" for n, name in enumerate(self._datasets)}
        finished = writer.finished
        for split, members in self.members.items():
            order = np.random.default_rng(seed).permutation(len(members))
            for start in range(0, len(members), shard_size):
                name = shard_name(split, start // shard_size)
                if name in finished:
                    continue
                shard = writer.open(name)
                for position in order[start + len(shard.rows) : start + shard_size]:
                    source, number = members[position]
                    sample = self._datasets[source].sample_at(number)
                    shard.add(sample.renamed(f"{prefixes[source]}-{sample.key}"))
                    yield
                writer.finish(name)

"""`engine inspect --verify`."""

from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

from engine.jobs.run import Job, Task, gather
from transitions.dataset.reader import Dataset, iterate
from transitions.dataset.verify import folder_faults, shard_faults
from transitions.io.storage import locate


@dataclass(frozen=True)
class Verification:
    samples: int
    damage: list[str]


def verify(dataset: str | Path, *, workers: int | None = None) -> Verification:
    """Reads every sample, and names each one that is missing, damaged or not in the index.

    Args:
        dataset: Its folder or address.
        workers: How many shards to read at once; by default one for each core.
    """
    opened = Dataset(locate(dataset))
    shards = groupby(iterate(opened.index), lambda row: row["shard"])
    tasks = (Task(str(opened.folder / name), list(rows)) for name, rows in shards)
    work = partial(shard_faults, Dataset(opened.folder, opened.manifest))  # without its index
    outcome = gather(Job(work, tasks, title="Verifying", total=len(opened.index["shard"].unique())), workers)
    damage = [fault for faults in outcome.results.values() for fault in faults]
    return Verification(len(opened.index), [*damage, *map(str, outcome.failures.values()), *folder_faults(opened)])

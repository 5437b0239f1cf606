"""`engine shots`."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from engine.jobs.ray import on_ray
from engine.wiring.corpus import Tally, command_name, open_corpus
from engine.wiring.detection import check_threshold
from engine.wiring.inputs import OutputFile, Paths
from engine.wiring.labelled import clean_shots, find_mistakes, read_labelled
from engine.wiring.screening import screen_corpus
from trainer.detect.clean import CAUTION
from trainer.detect.shots import Mined
from trainer.models.choice import ModelChoice
from trainer.training.hard_examples import around_false_alarms
from transitions.corpus.entries import Entry
from transitions.errors import EngineError, InputError, UsageError
from transitions.io.addresses import is_address
from transitions.io.growing import GrowingTable
from transitions.sources.places import Place
from transitions.sources.shot_list import ListedShot, beside_shots, listed_path

_COLUMNS = {"path": pa.string(), "start": pa.float64(), "end": pa.float64()}


@dataclass(frozen=True)
class ShotsResult:
    shots: list[ListedShot]
    skipped: list[InputError]
    """The first 10,000."""
    damage: dict[Path, str]
    """What is wrong with each damaged file. No shot holds any of that."""
    counts: Counter[str] = field(default_factory=Counter)
    """Of the videos that are ok, damaged and failed, of the shots, and of their milliseconds."""

    @property
    def complete(self) -> bool:
        return not self.counts["failed"] and not self.counts["damaged"]


def shots(
    footage: Paths,
    *,
    out: str | Path | None = None,
    column: str | None = None,
    labels: str | Path | None = None,
    false_alarms: bool = False,
    min_seconds: float = 1.0,
    threshold: float = CAUTION,
    model: str | Path | None = None,
    prompt_file: str | Path | None = None,
    windows_per_batch: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    part: str | None = None,
    collect: bool = True,
    overwrite: bool = False,
) -> ShotsResult:
    """Mines raw footage for clean shots to synthesise from.

    Args:
        footage: Files, folders, manifests, WebDataset tars and our datasets, or fsspec addresses of any of those.
        out: A shot list to write as the job goes: .csv or .jsonl.
        column: The one that holds the paths in a manifest; by default `path`.
        labels: A label file for a folder. The shots are then those between its labels, whatever a detector says.
        false_alarms: With `labels`, keep only the surroundings of what the model wrongly takes for a transition.
        min_seconds: Shorter shots are dropped.
        threshold: Whatever is a transition with this probability is kept out. Lower gives cleaner and shorter shots.
        model: A trained model's folder, "scenedetect" or "transnetv2"; by default the bundled detector.
        prompt_file: The prompt for a vision-language checkpoint that has none of its own.
        windows_per_batch: For a vision-language model; by default its own, or fewer if memory runs out.
        workers: How many cores to use; by default all. Each takes a video, or a share of one if they are few.
        ray: A Ray cluster to run on: "HOST:PORT", "auto" or "local".
        part: Such as "3/8", to examine only that share of the videos. Each part needs an `out` of its own.
        collect: Return every shot. With False, memory does not grow with the corpus.
        overwrite: Replace `out` even if this function did not write it, or it has been edited since.
    """
    output = OutputFile(out, (".csv", ".jsonl"), command_name("shots", part), overwrite) if out else None
    choice, tally, kept, damage = (
        ModelChoice(model, prompt_file, windows_per_batch),
        Tally(),
        list[ListedShot](),
        dict[Path, str](),
    )
    if (false_alarms and not labels) or (model and labels and not false_alarms) or (labels and (part or column)):
        raise UsageError("--false-alarms needs --labels, which takes no --part or --column, and alone no --model")
    with ExitStack() as stack:
        stack.enter_context(on_ray(ray, [choice.folder]))
        if labels:
            types, outcomes = {}, _labelled(footage, Path(labels), choice if false_alarms else None, workers)
        else:
            corpus = open_corpus(footage, column, part)
            types, outcomes = corpus.types, screen_corpus(corpus, choice, check_threshold(threshold), workers)
            if output:
                output.require_apart_from(corpus.inputs)
        table = output and stack.enter_context(
            GrowingTable(output.outputs, output.path.name, _COLUMNS, types, own_first=True)
        )
        for entry, mined in outcomes:
            if tally.note(entry, mined if isinstance(mined, InputError) else list(mined.damage)) == "failed":
                continue
            assert isinstance(mined, Mined)
            path, others = Path(entry.place.name), beside_shots(entry.columns, ["source_damage"])
            if mined.damage:
                others["source_damage"] = damage[path] = "; ".join(mined.damage)
            for start, end in (stretch for stretch in mined.stretches if stretch[1] - stretch[0] >= min_seconds):
                tally.counts.update(shots=1, milliseconds=round(1000 * (end - start)))
                kept += [ListedShot(path, start, end)] if collect else []
                if output and table:
                    name = entry.place.name if is_address(entry.place.file) else listed_path(path, output.path)
                    table.add({"path": name, "start": round(start, 6), "end": round(end, 6)}, others)
        if not tally.counts["shots"] and not part:
            wanted = "false alarm in a clean stretch" if false_alarms else "clean shot"
            raise EngineError(f"found no {wanted} of {min_seconds:g} s or more")
    return ShotsResult(kept, tally.skipped, damage, tally.counts)


def _labelled(
    footage: Paths, label_file: Path, mistaken: ModelChoice | None, workers: int | None
) -> Iterator[tuple[Entry, Mined | InputError]]:
    videos, skipped = read_labelled(footage, label_file), list[InputError]()
    mined = clean_shots(videos, workers, skipped)
    if mistaken:
        mined = around_false_alarms(mined, find_mistakes(videos, mistaken, workers))
    outcomes: list[tuple[Path | str, Mined | InputError]] = [*mined.items(), *((e.file, e) for e in skipped)]
    return ((Entry(str(path), Place(str(path)), str(path)), outcome) for path, outcome in outcomes)

"""The detector's view of each video, worked out in the background and kept beside the logs."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from engine.editor.projects import Video
from engine.jobs.run import Job, Task, WithFiles, run
from engine.jobs.state import State
from engine.wiring.detection import for_model
from trainer.detect.detection import timed_detection
from trainer.detect.scores import Scores
from trainer.models.choice import ModelChoice
from transitions.errors import EngineError, InputError, log
from transitions.io.files import digest, scratch_in
from transitions.labels import Segment

_FAINTEST = 0.03
Found = list[Segment] | InputError


def _examine(choice: ModelChoice, folder: Path, video: tuple[str, Path]) -> WithFiles:
    detection = timed_detection(video[1], choice.detector, choice.windowing())[0].at(_FAINTEST)
    assert detection.scores
    detection.scores.save(scratch := scratch_in(folder))
    return WithFiles(detection.segments, {f"{digest(video[0])}.npz": scratch})


class Proposals:
    """`found` fills as videos are examined: all in turn after `sweep`, and at once for one that is `wanted`."""

    def __init__(self, choice: ModelChoice, folder: Path) -> None:
        self.found: dict[str, Found] = {}
        self._choice, self._folder = choice, folder / ".scores"
        self._state = State(self._folder / ".progress", overwrite=True)
        self._wanted: list[Video] = []
        self._changed, self._stopping = threading.Condition(), threading.Event()
        threading.Thread(target=self._serve_wanted, daemon=True).start()

    def sweep(self, videos: Sequence[Video], workers: int) -> None:
        threading.Thread(target=self._examine_all, args=(videos, workers), daemon=True).start()

    def want(self, video: Video) -> None:
        with self._changed:
            if video.id not in self.found:
                self._wanted[:] = [video]  # only the one on the screen
                self._changed.notify()

    def scores(self, video: Video) -> Scores | None:
        is_ready = isinstance(self.found.get(video.id), list)
        return Scores.load(self._folder / f"{digest(video.id)}.npz") if is_ready else None

    def stop(self) -> None:
        self._stopping.set()
        with self._changed:
            self._changed.notify()

    def _serve_wanted(self) -> None:
        while not self._stopping.is_set():
            with self._changed:
                self._changed.wait_for(lambda: self._wanted or self._stopping.is_set())
                videos, self._wanted = self._wanted, []
            self._examine_all(videos, 1)

    def _examine_all(self, videos: Sequence[Video], workers: int) -> None:
        def tasks() -> Iterator[Task[tuple[str, Path]]]:
            for video in videos:
                if video.id not in self.found and not self._stopping.is_set():
                    yield Task(video.id, (video.id, video.path), video.path)

        job: Job[tuple[str, Path], list[Segment]] = Job(
            partial(_examine, self._choice, self._folder), tasks(), result_type=list[Segment]
        )
        try:
            with (
                suppress(RuntimeError),
                closing(run(*for_model(self._choice, job, workers), self._state)) as outcomes,
            ):  # the program is ending
                for task, outcome in outcomes:
                    self.found[task.key] = outcome
        except (EngineError, OSError) as error:
            log.warning("The detector has stopped, so there are no more proposals: %s", error)

"""The detector's view of each video, worked out in the background and kept beside the logs."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from engine.editor.projects import Video
from engine.jobs.run import Job, Stopper, Task, WithFiles, run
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
        self._sweeping, self._hurrying = Stopper(), Stopper()
        self._wanted_id, self._lock = "", threading.Lock()

    def sweep(self, videos: Sequence[Video], workers: int) -> None:
        threading.Thread(target=self._examine_all, args=(videos, workers, self._sweeping), daemon=True).start()

    def want(self, video: Video) -> None:
        """Only the video on the screen is hurried, so a film that was opened before does not hold it up."""
        with self._lock:
            if video.id not in self.found and video.id != self._wanted_id and not self._sweeping.is_stopped:
                self._hurrying.stop()
                self._wanted_id, self._hurrying = video.id, Stopper()
                threading.Thread(target=self._examine_all, args=([video], 1, self._hurrying), daemon=True).start()

    def scores(self, video: Video) -> Scores | None:
        is_ready = isinstance(self.found.get(video.id), list)
        return Scores.load(self._folder / f"{digest(video.id)}.npz") if is_ready else None

    def stop(self) -> None:
        with self._lock:
            self._sweeping.stop()
            self._hurrying.stop()

    def _examine_all(self, videos: Sequence[Video], workers: int, stopper: Stopper) -> None:
        def tasks() -> Iterator[Task[tuple[str, Path]]]:
            for video in videos:
                if video.id not in self.found and not stopper.is_stopped:
                    yield Task(video.id, (video.id, video.path), video.path)

        job: Job[tuple[str, Path], list[Segment]] = Job(
            partial(_examine, self._choice, self._folder), tasks(), result_type=list[Segment]
        )
        try:
            with (
                suppress(RuntimeError),
                closing(run(*for_model(self._choice, job, workers), self._state, stopper)) as outcomes,
            ):  # it was stopped, or the program is ending
                for task, outcome in outcomes:
                    if not stopper.is_stopped:
                        self.found[task.key] = outcome
        except (EngineError, OSError) as error:
            log.warning("The detector has stopped, so there are no more proposals: %s", error)

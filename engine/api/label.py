"""`engine label`."""

import logging
import secrets
import threading
from contextlib import suppress
from pathlib import Path
from typing import Self

from werkzeug.serving import make_server

from engine.api.relabel import CALL_FILE, relabel
from engine.editor.app import make_app
from engine.editor.projects import LabelFile, Project, Relabelled
from engine.editor.proposals import Proposals
from engine.jobs.run import worker_count
from engine.wiring.inputs import list_videos
from relabel.review import QUEUE_FILE
from trainer.models.choice import ModelChoice
from transitions.dataset.reader import is_dataset, read_manifest
from transitions.dataset.writer import home_of
from transitions.errors import InputError, UsageError, log
from transitions.io.storage import local_path, locate
from transitions.video.reader import duration_seconds


class Editor:
    """A running editor. Close it, or use it in a `with`, to stop it and bring a relabelled dataset up to date."""

    def __init__(self, project: Project, choice: ModelChoice, port: int, dataset: str | Path | None) -> None:
        self._project, self._dataset, token = project, dataset, secrets.token_urlsafe(24)
        self._proposals = Proposals(choice, project.folder)
        logging.getLogger("werkzeug").setLevel(logging.ERROR)  # its lines would hold the token
        try:
            self._server = make_server("127.0.0.1", port, make_app(project, self._proposals, token), threaded=True)
        except SystemExit:  # how Werkzeug reports it
            raise UsageError(f"the port {port} is in use; choose another --port") from None
        self.url = f"http://127.0.0.1:{self._server.port}/{token}/"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        if len(project.videos) == 1:
            self._proposals.want(project.videos[0])
        elif not dataset:  # a dataset's order is known from relabelling
            self._proposals.sweep(project.videos, max(1, worker_count(None) // 2))

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
        self._proposals.stop()
        if self._dataset and self._project.has_changed:
            log.info("Taking the edits into %s.", self._dataset)
            relabel(out=self._dataset)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def label(
    videos: str | Path, *, labels: str | Path | None = None, model: str | Path | None = None, port: int = 0
) -> Editor:
    """Starts the editor in the background, and returns it. Open its `url` in a browser.

    Args:
        videos: A video, a folder of them, or a relabelled dataset.
        labels: For videos, the label file to edit or to begin; by default labels.json in the current folder.
        model: The compact model that proposes transitions; by default the bundled detector.
        port: On 127.0.0.1; by default any that is free.
    """
    folder, choice = locate(videos), ModelChoice(model)
    if not choice.scores_frames:
        raise UsageError("the editor shows per-frame scores, which only a compact model gives")
    if is_dataset(folder) and not labels:
        if not (folder / CALL_FILE).is_file():
            raise UsageError(f"{folder} was not made by `engine relabel`; to label loose videos, give --labels")
        if not (home_of(folder, read_manifest(folder)) / QUEUE_FILE).is_file():
            log.info("%s was made by an earlier release or elsewhere, so it is relabelled first.", folder)
            relabel(out=videos)
        return Editor(Relabelled(folder.name, home_of(folder, read_manifest(folder))), choice, port, videos)
    project = LabelFile(list_videos(videos), local_path(labels or "labels.json"))
    for video in (video for video in project.videos if project.log_of(video).path.exists()):
        with suppress(InputError):  # the page says so when the video is opened
            if project.is_behind(video):
                project.edit(video, None, duration_seconds(video.path))
    return Editor(project, choice, port, None)

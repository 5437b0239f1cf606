"""The editor's web application. Everything lies below a secret path, and videos go by number, never by name."""

from pathlib import Path
from typing import Any

import numpy as np
from flask import Blueprint, Flask, Response, abort, request, send_from_directory
from pydantic import BaseModel, Field, ValidationError

from engine.editor.frames import Frames, OpenVideos
from engine.editor.listing import Listing
from engine.editor.projects import Project, Video
from engine.editor.proposals import Proposals
from relabel.edits import Clash, Edit, Mark, Review
from transitions.errors import EngineError, InputError
from transitions.labels import Segment

_STATIC = Path(__file__).with_name("static")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # the pictures are the user's footage, and stay off the browser's disk
}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
"""Windows' registry often has the wrong one for scripts."""


class NewMark(BaseModel):
    """The page gives frames, and their times come from the video."""

    start: int = Field(ge=0)
    end: int
    type: str | None = Field(default=None, max_length=100)
    is_ignored: bool = False


class Change(BaseModel):
    action: str = Field(max_length=200)
    remove: list[Mark] = []
    add: list[NewMark] = []
    restore: list[Mark] = []
    """Marks from the history, as they were."""
    finished: bool | None = None


def make_app(project: Project, proposals: Proposals, token: str) -> Flask:
    app, pages = Flask(__name__, static_folder=None), Blueprint("editor", __name__, url_prefix=f"/{token}")
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=2**24)
    open_videos, listing = OpenVideos(), Listing(project, proposals)

    def video_at(number: int) -> Video:
        return project.videos[number] if number < len(project.videos) else abort(404)

    @pages.get("/")
    @pages.get("/<name>")
    def static_file(name: str = "index.html") -> Response:
        return send_from_directory(_STATIC, name, mimetype=_TYPES.get(Path(name).suffix))

    @pages.get("/videos")
    def videos() -> dict[str, Any]:
        return listing.page(request.args.get("text", ""), request.args.get("count", 100, int))

    @pages.get("/videos/<int:number>")
    def video_facts(number: int) -> dict[str, Any]:
        video = video_at(number)
        review, frames = project.review(video), open_videos.get(video.path)
        proposals.want(video)
        given = (
            [mark.span for mark in review.edits[0].add if not mark.is_ignored] if video.given is None else video.given
        )
        return {
            "id": video.id,
            "times": frames.times.round(4).tolist(),
            "duration": frames.duration,
            "fps": frames.fps,
            "size": frames.size,
            "given": [_shown(span, frames) for span in given],
            "notes": [_shown(note.span, frames) | {"text": f"{note.action}: {note.reason}"} for note in video.notes],
            "review": _review(review, frames),
        }

    @pages.get("/videos/<int:number>/proposals")
    def video_proposals(number: int) -> dict[str, Any]:
        video = video_at(number)
        found, scores, frames = proposals.found.get(video.id), proposals.scores(video), open_videos.get(video.path)
        if not (scores and isinstance(found, list)):
            return {"error": found.reason} if isinstance(found, InputError) else {"waiting": True}
        curve = np.interp(frames.times, scores.times, scores.change) * 100
        return {"curve": curve.round().astype(int).tolist(), "proposals": [_shown(span, frames) for span in found]}

    @pages.get("/videos/<int:number>/frames/<int:frame>")
    def picture(number: int, frame: int) -> Response:
        reach_frames = request.args.get("reach", type=int)
        frames = open_videos.get(video_at(number).path, for_thumbnails=reach_frames is not None)
        if frame >= len(frames.times):
            abort(404)
        long_side = min(max(32, request.args.get("side", 960, int) // 32 * 32), 1920)
        jpeg = frames.jpeg(frames.quickest_near(frame, reach_frames or 0), long_side, "difference" in request.args)
        return Response(jpeg, mimetype="image/jpeg")

    @pages.get("/videos/<int:number>/review")
    def review(number: int) -> dict[str, Any]:
        video = video_at(number)
        return _review(project.review(video), open_videos.get(video.path))

    @pages.post("/videos/<int:number>/review")
    def change(number: int) -> dict[str, Any]:
        video, wanted = video_at(number), Change.model_validate(request.get_json())
        frames = open_videos.get(video.path)
        added = [*(_mark(each, frames) for each in wanted.add), *wanted.restore]
        edit = Edit(action=wanted.action, remove=wanted.remove, add=added, finished=wanted.finished)
        return _review(project.edit(video, edit, frames.duration), frames)

    @app.errorhandler(EngineError)
    @app.errorhandler(OSError)
    @app.errorhandler(ValidationError)
    def refuse(error: Exception) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 409 if isinstance(error, Clash) else 422

    @app.after_request
    def guard(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    app.register_blueprint(pages)
    return app


def _mark(new: NewMark, frames: Frames) -> Mark:
    if not new.start < new.end < len(frames.times):
        raise Clash("A label must end after it starts, and inside the video.")
    start_time, end_time = frames.times[[new.start, new.end]].round(6).tolist()
    span = Segment(
        start_time=start_time,
        end_time=end_time,
        start_frame=new.start,
        end_frame=new.end,
        transition_type=None if new.is_ignored else new.type,
    )
    return Mark(span=span, is_ignored=new.is_ignored, is_checked=True)


def _shown(span: Segment, frames: Frames) -> dict[str, Any]:
    """In frames. Times are the one thing that every label file has, and one of no length is the cut into its frame."""
    start, end = sorted(frames.nearest(seconds) for seconds in (span.start_time, span.end_time))
    end = max(end, 1)
    return {"start": min(start, end - 1), "end": end, "type": span.transition_type, "score": span.score}


def _review(review: Review, frames: Frames) -> dict[str, Any]:
    def shown(mark: Mark) -> dict[str, Any]:
        return _shown(mark.span, frames) | {
            "is_ignored": mark.is_ignored,
            "is_checked": mark.is_checked,
            "stored": mark.model_dump(),
        }

    history = [
        edit.model_dump(include={"action", "by", "at", "finished", "is_import"})
        | {"remove": list(map(shown, edit.remove)), "add": list(map(shown, edit.add))}
        for edit in review.edits[1:]
    ]
    return {"marks": list(map(shown, review.marks)), "finished": review.is_finished, "history": history}

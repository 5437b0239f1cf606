"""The list of videos, the most useful first."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from engine.editor.projects import Project, Video
from engine.editor.proposals import Found, Proposals
from relabel.edits import Review
from trainer.scoring.comparison import toucher
from trainer.scoring.mistakes import SLACK_SECONDS
from transitions.errors import InputError
from transitions.labels import Segment

_DISPUTED_BELOW = 0.05


class Standing(NamedTuple):
    state: str
    """new, given, edited, finished or unreadable."""
    labels: int
    disputed: int
    doubt: float
    """About how many of the detector's calls are wrong, or go against the labels."""


def standing_of(video: Video, labels: Sequence[Segment] | None, review: Review | None, found: Found | None) -> Standing:
    """What a person has decided is no longer disputed or in doubt."""
    count = len(labels or ())
    if review and review.is_finished:
        return Standing("finished", count, 0, 0)
    if isinstance(found, InputError):
        return Standing("unreadable", count, 0, 0)
    state = "edited" if review and review.is_edited else "new" if labels is None else "given"
    marks = [*(mark for mark in review.marks if mark.is_checked), *review.deleted] if review else []
    is_decided = toucher([mark.span for mark in marks], SLACK_SECONDS)
    if video.given is not None:
        actions = [note.action for note in video.notes if not is_decided(note.span)]
        return Standing(
            state, count, actions.count("disputed"), sum(a in ("added", "suspected", "unconfirmed") for a in actions)
        )
    is_labelled = toucher(labels or (), SLACK_SECONDS)
    doubts = [(each, each.score or 0) for each in found or () if not is_decided(each)]
    if labels is None:
        return Standing(state, count, 0, sum(min(score, 1 - score) for _, score in doubts))
    is_seen = toucher([each for each in found or () if (each.score or 0) >= _DISPUTED_BELOW], SLACK_SECONDS)
    disputed = 0 if found is None else sum(not is_seen(label) and not is_decided(label) for label in labels)
    return Standing(state, count, disputed, sum(score for each, score in doubts if not is_labelled(each)))


class Listing:
    """A video's standing is worked out again only when its log or its proposals have changed."""

    def __init__(self, project: Project, proposals: Proposals) -> None:
        self._project, self._proposals = project, proposals
        self._logs = [project.log_of(video).path.name for video in project.videos]
        self._known: dict[int, tuple[object, Standing]] = {}

    def page(self, text: str, count: int) -> dict[str, Any]:
        """The first `count` videos whose id holds the `text`."""
        logs = {path.name: path.stat().st_size for path in self._project.folder.glob("*.jsonl")}
        rows = [(n, v, self._standing(n, v, logs.get(self._logs[n]))) for n, v in enumerate(self._project.videos)]
        wanted = [row for row in rows if text.casefold() in row[1].id.casefold()]
        wanted.sort(key=lambda row: (row[2].state in ("finished", "unreadable"), -row[2].disputed, -row[2].doubt))
        return {
            "title": self._project.title,
            "total": len(rows),
            "finished": sum(standing.state == "finished" for _, _, standing in rows),
            "matching": len(wanted),
            "videos": [{"number": n, "id": video.id, **standing._asdict()} for n, video, standing in wanted[:count]],
        }

    def _standing(self, number: int, video: Video, log_bytes: int | None) -> Standing:
        found = self._proposals.found.get(video.id)
        if self._known.get(number, (None,))[0] != (version := (log_bytes, found is None)):
            standing = Standing("unreadable", 0, 0, 0)
            with suppress(InputError):
                review, entry = self._project.review(video) if log_bytes else None, self._project.entry_of(video)
                labels = review.spans(ignored=False) if review else entry.segments if entry else None
                standing = standing_of(video, labels, review, found)
            self._known[number] = version, standing
        return self._known[number][1]

"""Keeps held-out footage out of a relabelled dataset's training splits."""

from collections.abc import Sequence

from relabel.public import Finding, PublicVideo
from transitions.dataset.leaks import shared_footage
from transitions.sources.fingerprint import Content

Identified = tuple[PublicVideo, Content]


def without_leaks(videos: Sequence[Identified], findings: list[Finding]) -> list[Identified]:
    """Leaves out each training video that shares its source with a held-out one, and adds that to `findings`."""
    training = [content.source for video, content in videos if not video.is_held_out]
    shared = shared_footage(training, [content.source for video, content in videos if video.is_held_out])
    kept = []
    for video, content in videos:
        if video.is_held_out or content.source not in shared:
            kept.append((video, content))
        else:
            findings.append(Finding(video.name, "training video that is also a test video", "left out of training"))
    return kept

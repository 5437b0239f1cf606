"""What is wrong with labels on their face, and the repairs that need no pixels."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from relabel.public import NOT_READ, Finding, Pair, PublicDataset, PublicVideo

LONGEST_PLAUSIBLE_FRAMES = 250
_CUT_BELOW_SECONDS = 0.1
_UNREAD_TO_SHOW = 30
_ROWS = (
    *("videos", "  found", "  unlabelled", "  with no transition", "  with no frame count", "  unsorted"),
    *("labels", "  cuts", "  gradual", "  zero-width", "  reversed", "  duplicate", "  overlapping another"),
    *("  sharing an end with another", "  over 250 frames", "  ending at the frame count", "  past the frame count"),
)


def _counts(video: PublicVideo) -> Counter[str]:
    counts = Counter({"videos": 1, "  found": video.path is not None, "  unlabelled": video.spans is None})
    if video.spans is None:
        return counts
    spans, in_frames = video.spans, video.unit == "frames"
    counts.update(
        {
            "labels": len(spans),
            "  with no transition": not spans,
            "  unsorted": spans != sorted(spans, key=lambda s: s[0]),
        }
    )
    counts.update(
        {"  duplicate": len(spans) - len(set(spans)), "  with no frame count": in_frames and not video.frame_count}
    )
    for start, end in spans:
        is_cut = end - start == 1 if in_frames else end - start < _CUT_BELOW_SECONDS
        counts[
            "  reversed" if end < start else "  zero-width" if end == start else "  cuts" if is_cut else "  gradual"
        ] += 1
        counts["  over 250 frames"] += in_frames and end - start > LONGEST_PLAUSIBLE_FRAMES
        if video.frame_count:
            counts.update(
                {
                    "  ending at the frame count": end == video.frame_count,
                    "  past the frame count": end > video.frame_count,
                }
            )
    ordered = sorted(spans)
    for earlier_end, (start, _) in zip(accumulate((end for _, end in ordered), max), ordered[1:]):
        counts.update(
            {"  overlapping another": start < earlier_end, "  sharing an end with another": start == earlier_end}
        )
    return counts


def audit(dataset: PublicDataset) -> dict[str, dict[str, int]]:
    """Counts by split, of the labels as they were given."""
    splits: dict[str, Counter[str]] = defaultdict(Counter)
    for video in dataset.videos:
        for split in (video.split, "all"):
            splits[split].update(_counts(video))
    return {
        split: {row.strip(): int(splits[split][row]) for row in _ROWS} for split in sorted(splits, key="all".__eq__)
    }


def format_audit(dataset: PublicDataset, findings: Sequence[Finding], examples: int = 3) -> str:
    counts = audit(dataset)
    lines = [f"{dataset.format:<32}" + "".join(f"{split:>14}" for split in counts)]
    lines += [
        f"{row:<32}" + "".join(f"{split[row.strip()]:>14,}" for split in counts.values())
        for row in _ROWS
        if counts["all"][row.strip()] or row in _ROWS[:2]
    ]
    by_kind = defaultdict(list)
    for finding in findings:
        by_kind[finding.kind].append(finding)
    for kind, found in by_kind.items():
        # A repaired line is a guess that its user should be able to check, and an unread file may be their labels.
        shown = found[: {"stray line": len(found), NOT_READ: _UNREAD_TO_SHOW}.get(kind, examples)]
        lines += ["", f"{kind}: {len(found):,}", *(f"  {finding.place}: {finding.detail}" for finding in shown)]
    return "\n".join(lines)


def nearest_frames(seconds: Sequence[float], times: np.ndarray) -> list[int]:
    """`times` ends with the video's duration, so a time at or past the end gives the frame count."""
    return [int(frame) for frame in np.searchsorted((times[:-1] + times[1:]) / 2, seconds)]


def frame_pairs(
    video: PublicVideo, times: np.ndarray, rate_if_damaged: float | None, findings: list[Finding]
) -> list[Pair]:
    """The video's labels as sorted, distinct pairs of frames that it has."""
    frames, pairs = len(times) - 1, set()
    for given, (start, end) in zip(video.spans or (), _in_frames(video, times, rate_if_damaged, findings)):

        def report(kind: str, repair: str, given: object = given) -> None:
            findings.append(Finding(video.name, kind, f"{given}: {repair}"))

        if end < start:
            start, end = end, start
            report("reversed label", "swapped")
        if start == end:
            start = max(0, end - 1)
            end = start + 1
            report("zero-width label", f"read as the cut {start, end}")
        if start >= frames - 1 or end <= 0:
            report("label outside the video", "dropped")
            continue
        if (pair := (max(start, 0), min(end, frames - 1))) in pairs:
            report("duplicate label", "dropped")
        elif pair != (start, end):
            report("label that runs off the video", f"shortened to {pair}")
        pairs.add(pair)
    return sorted(pairs)


def _in_frames(
    video: PublicVideo, times: np.ndarray, rate_if_damaged: float | None, findings: list[Finding]
) -> Iterator[list[int]]:
    frames, shift = len(times) - 1, 0
    if video.frame_count and video.frame_count != frames:
        # One extra frame is one that the labellers' decoder dropped at the start, as TransNetV2's authors found.
        shift = int(frames == video.frame_count + 1)
        repair = "labels moved one frame on" if shift else "labels checked against the pixels"
        findings.append(
            Finding(video.name, "frame count disagrees", f"{frames} frames, not {video.frame_count}; {repair}")
        )
    for span in video.spans or ():
        if video.unit == "seconds":
            yield nearest_frames(span, times)
        elif rate_if_damaged:  # lost frames have put the count out, but not the clock
            yield nearest_frames([frame / rate_if_damaged for frame in span], times)
        else:
            yield [int(frame) + shift for frame in span]

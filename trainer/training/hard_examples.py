"""Turns a model's mistakes into stretches to train on."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from trainer.detect.shots import Mined, Stretch
from trainer.scoring.mistakes import Mistakes, surroundings
from trainer.scoring.spans import Span, SpanIndex
from transitions.labels import Segment

_CONTEXT_SECONDS = 2.0
_MOST_PER_VIDEO = 10
"""One restless video must not crowd out the rest."""


def _spread(spans: list[Span]) -> list[Span]:
    return spans[:: 1 + (len(spans) - 1) // _MOST_PER_VIDEO] if spans else []


def around_mistakes(mistakes: Mistakes) -> list[Span]:
    """The stretches of one video that hold its `mistakes`, with enough around them to judge by."""
    return _spread(surroundings([*mistakes.misses, *mistakes.false_alarms], _CONTEXT_SECONDS))


def around_false_alarms(clean: Mapping[Path, Mined], mistakes: Mapping[Path, Mistakes]) -> dict[Path, Mined]:
    """The parts of each video's `clean` stretches that hold the false alarms among its `mistakes`."""
    hard = {}
    for path in (path for path in clean if path in mistakes):
        stretches, parts = clean[path].stretches, []
        index = SpanIndex(stretches)
        alarms_by_stretch: dict[int, list[Segment]] = defaultdict(list)
        for alarm in mistakes[path].false_alarms:
            for number in index.touching(alarm.start_time, alarm.end_time):
                alarms_by_stretch[number].append(alarm)
        for number, alarms in sorted(alarms_by_stretch.items()):
            first, last = stretches[number]
            parts += [(max(first, start), min(last, end)) for start, end in surroundings(alarms, _CONTEXT_SECONDS)]
        hard[path] = clean[path]._replace(stretches=[Stretch(*part) for part in _spread(parts)])
    return hard

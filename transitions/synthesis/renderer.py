"""Turns a plan into frames, and measures its labels from those frames."""

from collections import deque
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from random import Random

from transitions.effects import Effect
from transitions.labels import Segment
from transitions.picture import Picture
from transitions.sources.library import Library
from transitions.synthesis.disturbances import DISTURBANCES
from transitions.synthesis.easing import EASINGS
from transitions.synthesis.finishes import finished, masking, shown_frames
from transitions.synthesis.layers import LAYERS, Stage
from transitions.synthesis.looks import LOOKS
from transitions.synthesis.plan import Clip, Join, Plan
from transitions.synthesis.track import Grade, Track
from transitions.synthesis.visibility import is_faint, shows

_MOTION_FRAMES = 4


class Rendering:
    """Iterate it once for the pictures. Then `segments` holds the labels and `faint` the joins left unlabelled."""

    def __init__(self, plan: Plan, library: Library, effects: Mapping[str, Effect]) -> None:
        self.plan, self._library, self._effects = plan, library, effects
        self.segments: list[Segment] = []
        self.faint: list[Segment] = []
        self._grade: Grade | None = None
        self._latest: Picture | None = None
        stage = Stage(library.size, float(library.fps), self._clip(plan.inset) if plan.inset else iter(()))
        self._layers = [
            (layer.span(plan.frames), LAYERS[layer.name](stage, layer.amount, Random(layer.seed)))
            for layer in plan.layers
        ]
        self._shown, self._masking = shown_frames(plan), masking(plan)

    def __iter__(self) -> Iterator[Picture]:
        return iter(finished(self._edit(), self.plan, self._library.size, self._library.fps))

    def _edit(self) -> Iterator[Picture]:
        plan, frame = self.plan, 0
        recent: deque[Picture] = deque(maxlen=_MOTION_FRAMES)
        cut: Effect | None = None
        pictures = self._clip(plan.clips[0])
        for number, (start, clip) in enumerate(zip(plan.clip_starts, plan.clips)):
            join = plan.joins[number] if number < len(plan.joins) else None
            pure_frames = start + clip.frames - (join.frames if join else 0) - frame
            for bare in islice(pictures, pure_frames):
                self._latest = bare
                picture = self._with_layers(bare, frame)
                if cut:
                    motion = recent if cut.family == "jump_cut" else ()
                    self._label(frame - 1, frame, cut.name, is_faint(recent[-1], picture, motion, self._masking))
                    cut = None
                    recent.clear()
                recent.append(picture)
                yield picture
                frame += 1
            if join:
                outgoing, pictures = pictures, self._clip(plan.clips[number + 1])
                if join.frames:
                    yield from self._transition(join, frame, outgoing, pictures)
                    frame += join.frames
                    recent.clear()
                else:
                    cut = self._effects[join.effect]

    def _transition(
        self, join: Join, first: int, outgoing: Iterator[Picture], incoming: Iterator[Picture]
    ) -> Iterator[Picture]:
        """At each end, frames in which the effect does not show become the pure shot and stay out of the label."""
        begin, ease = self._effects[join.effect].begin, EASINGS[join.easing]
        assert begin
        blend = begin(self._library.size, join.seed)
        start_frame, started, faint = first - 1, False, True
        # Frames that look like the incoming shot are pure only if no later one shows the effect again.
        unsettled: list[tuple[Picture, Picture]] = []
        for step, a, b in zip(range(join.frames), outgoing, incoming):
            frame = first + step
            mixed, a, b = (
                self._with_layers(picture, frame) for picture in (blend(a, b, ease(step / join.frames)), a, b)
            )
            faint = faint and all(is_faint(a, other, masking=self._masking) for other in (b, mixed))
            started = started or shows(mixed, a)
            if not started:
                start_frame = frame
                yield a
            elif shows(mixed, b):
                yield from (earlier for earlier, _ in unsettled)
                unsettled.clear()
                yield mixed
            else:
                unsettled.append((mixed, b))
        yield from (pure for _, pure in unsettled)
        self._label(max(start_frame, 0), first + join.frames - len(unsettled), join.effect, faint)

    def _label(self, start_frame: int, end_frame: int, effect: str, faint: bool) -> None:
        # Where frames are repeated, the last pure one lingers and the first may come late.
        start_frame = int(self._shown.searchsorted(start_frame, "right")) - 1
        end_frame = int(self._shown.searchsorted(end_frame))
        segment = Segment.at_rate(start_frame, end_frame, self._library.fps, effect)
        (self.faint if faint else self.segments).append(segment)

    def _with_layers(self, picture: Picture, frame: int) -> Picture:
        if self._layers:
            picture = picture.copy()
            for span, painter in self._layers:
                if frame in span:
                    painter(picture, frame)
        return picture

    def _clip(self, clip: Clip) -> Iterator[Picture]:
        track = Track(self._library.size, float(self._library.fps), clip.frames, clip.speed)
        for look in clip.looks:
            LOOKS[look.name](track, look.amount, Random(look.seed))
        for each in sorted(clip.disturbances, key=lambda each: list(DISTURBANCES).index(each.name)):
            DISTURBANCES[each.name](track, each.span(clip.frames), each.amount, Random(each.seed))
        sources = self._library.pictures(clip.shot, (clip.first_frame + track.source_frame).tolist(), clip.seed)
        if clip.grade == "own":
            self._grade = None
        elif clip.grade == "match" and self._latest is not None:
            first = next(sources)
            self._grade, sources = Grade.between(first, self._latest), chain([first], sources)
        if self._grade:
            self._grade.set_on(track)
        return track.apply(sources, Random(clip.seed + clip.first_frame))

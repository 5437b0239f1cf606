"""Planner and renderer together: an index in, a labelled video out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from transitions.dataset.record import Event, Record, Sample, ShotUse
from transitions.effects import Effect
from transitions.errors import EngineError, InputError, UsageError
from transitions.picture import Picture, Size
from transitions.sources.cache import MemoryCache
from transitions.sources.library import Library
from transitions.sources.shot import Shot
from transitions.synthesis.finishes import small_picture_steps
from transitions.synthesis.plan import Clip, Plan
from transitions.synthesis.planner import Planner
from transitions.synthesis.renderer import Rendering
from transitions.synthesis.sampler import EffectSampler
from transitions.synthesis.settings import Settings
from transitions.synthesis.soundtrack import soundtrack
from transitions.version import code_version
from transitions.video.container import MAX_PIXELS
from transitions.video.encoder import QUICK, Encoding, encode

_MAX_ATTEMPTS = 200
_GOLDEN_SHARE = 0.6180339887


@dataclass(frozen=True)
class Made[Result]:
    video: Result
    record: Record
    skipped: list[InputError]
    """Shots that could not be read, and were replaced by others."""


def parse_size(size: str | tuple[int, int]) -> Size:
    try:
        width, height = map(int, size.lower().replace("×", "x").split("x") if isinstance(size, str) else size)
    except ValueError:
        raise UsageError(f"a size is WIDTHxHEIGHT, such as 640x360, not '{size}'") from None
    if width % 2 or height % 2 or min(width, height) < 16 or max(width, height) > 8192 or width * height > MAX_PIXELS:
        raise UsageError(f"the size {width}x{height} must have even sides, from 16 pixels up to 8K")
    return Size(width, height)


def parse_fps(fps: str | float | Fraction) -> Fraction:
    """23.976, 29.97 and 59.94 stand for the exact NTSC rates."""
    try:
        rate = Fraction(str(fps))
    except ValueError, ZeroDivisionError:
        raise UsageError(f"a frame rate is a number or a fraction, such as 25 or 30000/1001, not '{fps}'") from None
    if not 1 <= rate <= 240:
        raise UsageError(f"the frame rate {fps} must lie between 1 and 240")
    ntsc = Fraction(round(rate) * 1000, 1001)
    return ntsc if rate.denominator > 1 and abs(rate - ntsc) < 0.005 else rate.limit_denominator(1001)


class Synthesiser:
    def __init__(
        self,
        settings: Settings,
        shots: Sequence[Shot],
        size: Size,
        fps: Fraction,
        *,
        effects: str | Iterable[str] = "all",
        custom_effects: Sequence[Effect] = (),
        seed: int = 0,
        val_fraction: float = 0.0,
        cache: MemoryCache | None = None,
    ) -> None:
        sampler = EffectSampler(settings.transitions, effects, custom_effects, seed)
        self.planner = Planner(settings, sampler, shots, fps, seed, val_fraction)
        self.library = Library(size, fps, cache or MemoryCache(0))
        self._quantisers = settings.quantiser

    def key(self, index: int) -> str:
        return f"{self.planner.split_of(index)}-s{self.planner.seed}-{index:08d}"

    def render(self, plan: Plan) -> Rendering:
        return Rendering(plan, self.library, self.planner.sampler.known)

    def make[Result](self, index: int, consume: Callable[[Rendering], Result], first_attempt: int = 0) -> Made[Result]:
        """Passes the video's pictures through `consume`, planning again for as long as a shot proves unreadable."""
        skipped: list[InputError] = []
        for attempt in range(first_attempt, first_attempt + _MAX_ATTEMPTS):
            rendering = self.render(self.planner.plan(index, attempt))
            try:
                return Made(consume(rendering), self._record(rendering), skipped)
            except InputError as error:
                skipped.append(error.with_traceback(None))
        raise EngineError(f"too many shots are unreadable to make video {index}; the last was {skipped[-1]}")

    def pictures(self, index: int) -> Made[list[Picture]]:
        return self.make(index, list)

    def quantiser(self, index: int) -> int:
        """Videos that follow each other cover the range evenly, so that a few of them foretell the size of all."""
        if not self._quantisers:
            return QUICK.quantiser
        low, high = self._quantisers
        drawn = low + int((high + 1 - low) * (index * _GOLDEN_SHARE % 1))
        return max(min(low, QUICK.quantiser), round(drawn - small_picture_steps(self.library.size, 360)))

    def sample(self, index: int, encoding: Encoding, audio: bool, first_attempt: int = 0) -> Made[Sample]:
        size, fps = self.library.size, self.library.fps

        def to_mp4(rendering: Rendering) -> bytes:
            sound = soundtrack(rendering.plan, fps) if audio else None
            return encode(rendering, size, fps, encoding, sound, QUICK._replace(quantiser=self.quantiser(index)))

        made = self.make(index, to_mp4, first_attempt)
        return Made(Sample.of(self.key(index), made.video, made.record), made.record, made.skipped)

    def _record(self, rendering: Rendering) -> Record:
        plan, fps = rendering.plan, self.library.fps
        placed = zip(plan.clips, plan.clip_starts)
        shots = [self._use(clip, start, "shot") for clip, start in placed if clip.shot.kind != "graphic"]
        shots += [
            self._use(plan.inset, layer.start_frame, "inset")
            for layer in plan.layers
            if plan.inset and layer.name == "picture_in_picture"
        ]
        return Record(
            fps=float(fps),
            frames=plan.frames,
            duration=float(plan.frames / fps),
            width=self.library.size.width,
            height=self.library.size.height,
            source="synth",
            split=plan.split,
            tier=1,
            segments=rendering.segments,
            shots=[use for use in shots if use.fingerprint not in ("black", "white")],
            events=list(_events(rendering)),
            made_by=code_version(),
        )

    def _use(self, clip: Clip, start_frame: int, role: str) -> ShotUse:
        fps, shot = self.library.fps, clip.shot
        return ShotUse(
            file=shot.name,
            fingerprint=shot.fingerprint,
            start_time=shot.start_seconds + float(clip.first_frame / fps),
            end_time=shot.start_seconds + float((clip.first_frame + clip.source_frames) / fps),
            start_frame=start_frame,
            frames=clip.frames,
            role=role,
            cut_from=shot.cut_from,
        )


def _events(rendering: Rendering) -> Iterator[Event]:
    plan = rendering.plan
    for join, start in zip(plan.joins, plan.clip_starts[1:]):
        span = range(start, start + join.frames + 1) if join.frames else range(start - 1, start + 1)
        yield Event.over(span, "join", join.effect, join.easing)
    for segment in rendering.faint:
        yield Event.over(
            range(segment.frames[0], segment.frames[1] + 1), "ignore", "faint_join", str(segment.transition_type)
        )
    for clip, start in zip(plan.clips, plan.clip_starts):
        whole = range(start, start + clip.frames)
        if clip.shot.kind == "graphic":
            yield Event.over(whole, "graphic", clip.shot.name.split("-")[0])
        if clip.speed != 1:
            yield Event.over(whole, "look", "speed", f"{clip.speed:.3g}")
        if clip.grade == "match":
            yield Event.over(whole, "look", "matched_colours")
        for kind, treatments in (("look", clip.looks), ("disturbance", clip.disturbances)):
            for each in treatments:
                span = each.span(clip.frames)
                yield Event.over(whole[span.start : span.stop], kind, each.name, f"{each.amount:.3g}")
    for kind, treatments in (("layer", plan.layers), ("finish", plan.finishes)):
        for each in treatments:
            yield Event.over(each.span(plan.frames), kind, each.name, f"{each.amount:.3g}")

"""What a vision-language model is asked, and how its answers are written."""

from collections.abc import Iterable

PROMPT = (
    "List every shot transition in this video: cuts, dissolves, fades, wipes and other effects. "
    "A transition starts at the last frame that shows only the old shot, "
    "and ends at the first that shows only the new one. "
    "Flashes, camera moves and captions are not transitions. "
    'Answer with only a JSON array of {"start_time": seconds, "end_time": seconds} in order, or [] if there are none.'
)


def format_answer(spans: Iterable[tuple[float, float]]) -> str:
    return "[" + ", ".join(f'{{"start_time": {start:.2f}, "end_time": {end:.2f}}}' for start, end in spans) + "]"

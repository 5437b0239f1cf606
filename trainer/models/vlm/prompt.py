"""What a vision-language model is asked, and how its answers are written."""

import re
from collections.abc import Iterable
from typing import NamedTuple

PROMPT = (
    "List every shot transition in this video: cuts, dissolves, fades, wipes and other effects. "
    "A transition starts at the last frame that shows only the old shot, "
    "and ends at the first that shows only the new one. "
    "Flashes, camera moves and captions are not transitions. "
    'Answer with only a JSON array of {"start_time": seconds, "end_time": seconds} in order, or [] if there are none.'
)
_OBJECT = re.compile(r"\{([^{}]*)\}")
_FIELD = re.compile(r"""\b(start|end)(?:_time)?["']?\s*:\s*["']?(\d{1,6}(?:\.\d*)?)(?![\d:e])""")


def format_answer(spans: Iterable[tuple[float, float]]) -> str:
    return "[" + ", ".join(f'{{"start_time": {start:.2f}, "end_time": {end:.2f}}}' for start, end in spans) + "]"


class Answer(NamedTuple):
    spans: list[tuple[float, float]]
    readable: bool
    """False if it was cut short or partly or wholly something else, so that `spans` may lack some."""


def parse_answer(text: str) -> Answer:
    """Takes code fences, thoughts, quoted numbers, either kind of quote, and reversed ends in its stride."""
    text = text.rpartition("</think>")[2]
    objects = [{name: float(value) for name, value in _FIELD.findall(body)} for body in _OBJECT.findall(text)]
    spans = [(min(ends.values()), max(ends.values())) for ends in objects if len(ends) == 2]
    if not objects:
        return Answer([], re.fullmatch(r"\s*(```(json)?)?\s*\[\s*\]\s*(```)?\s*", text) is not None)
    closed = "[" not in text or "]" in text[text.rfind("}") :]
    return Answer(spans, closed and len(spans) == len(objects))

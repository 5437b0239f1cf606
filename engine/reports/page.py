"""Puts a page's data and scripts into one HTML file."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

_FOLDER = Path(__file__).parent
_LENGTH_EDGES_SECONDS = (0, 0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 32)


def counts(title: str, values: Iterable[object] | Mapping[Any, int]) -> dict[str, Any]:
    return {"title": title, "bars": [[str(name), count] for name, count in Counter(values).most_common()]}


def histogram(title: str, seconds: Sequence[float] | np.ndarray) -> dict[str, Any]:
    edges = _LENGTH_EDGES_SECONDS
    heights = np.histogram(np.round(seconds, 6), (*edges, np.inf))[0].tolist()
    names = [*(f"{low} to {high} s" for low, high in pairwise(edges)), f"over {edges[-1]} s"]
    used = np.flatnonzero(heights)
    return {"title": title, "bars": list(zip(names, heights))[used[0] : used[-1] + 1] if len(used) else []}


def format_page(data: dict[str, Any]) -> str:
    """The page that shows `data`."""
    # With "<" escaped, no file name can close the data's script element; the scripts only ever set text.
    payload = json.dumps(data).replace("<", "\\u003c")
    style, code = ((_FOLDER / name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title></title><style>{style}</style><body>"
        f'<script id="data" type="application/json">{payload}</script><script>{code}</script></body></html>\n'
    )

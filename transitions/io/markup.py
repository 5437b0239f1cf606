"""Users' text, made safe to put into Markdown and LaTeX."""

import re

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " "}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
_LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"}


def markdown_text(text: str) -> str:
    """Whatever could be Markdown or HTML becomes a character reference."""
    risky = r"[^\w .,:+%/()-]|:(?! )|(?<![^\W_])_|_(?![^\W_])|(?<=www)\."
    return re.sub(risky, lambda match: f"&#{ord(match[0])};", text)


def latex_text(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))

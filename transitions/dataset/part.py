"""One of several runs that make a dataset together."""

import re
from dataclasses import dataclass
from typing import Self

from transitions.errors import UsageError


@dataclass(frozen=True)
class Part:
    number: int
    count: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Job arrays count from 0 or from 1, so part N is part 0."""
        match = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
        if not match or not int(match[1]) <= int(match[2]) > 0:
            raise UsageError(f"a part is I/N, such as 3/8, with I from 0 to N - 1 or from 1 to N; not '{text}'")
        return cls(int(match[1]) % int(match[2]), int(match[2]))

    @property
    def name(self) -> str:
        return f"part-{self.number}-of-{self.count}"

"""Which effects a job uses, and how often."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from random import Random
from statistics import median

from transitions.effects import BUILT_IN, Effect, select
from transitions.errors import UsageError
from transitions.synthesis.settings import Transitions, require_known

_GROUPS = ("xfade", "editor", "broadcast")


class EffectSampler:
    def __init__(self, settings: Transitions, words: str | Iterable[str], custom: Sequence[Effect], seed: int) -> None:
        self.known = dict(BUILT_IN)
        for effect in custom:
            if self.known.setdefault(effect.name, effect) is not effect:
                raise UsageError(f"there is already an effect called '{effect.name}'")
        self._dealt, self._seed = settings.dealt, seed
        shares = self._shares(settings)
        self.edge_shares = {name: share for name, share in settings.edge_shares.items() if share}
        words = words if isinstance(words, str) else ",".join(words)
        if words.strip().lower() != "all":
            chosen = select(words, self.known)
            # A family brings its broadcast effects only to a preset that has them.
            chosen = [e for e in chosen if e.group != "broadcast" or e.name in shares or e.name in words.lower()]
            # What is asked for by name is used even where the preset leaves it out.
            usual = median([shares[e.name] for e in chosen if e.name in shares] or [1])
            shares = {e.name: shares.get(e.name, usual) for e in chosen if not e.edge}
            self.edge_shares = {e.name: self.edge_shares.get(e.name, 0.1) if shares else 1 for e in chosen if e.edge}
        if not shares and not self.edge_shares:
            raise UsageError("transitions.shares leaves no effect to use")
        self.shares = shares
        self._names, self._cumulative = list(shares), list(accumulate(shares.values()))
        self._hands: dict[int, tuple[int, list[str]]] = {}

    def _shares(self, settings: Transitions) -> dict[str, float]:
        joining = [effect for effect in self.known.values() if not effect.edge]
        try:
            require_known("transitions.shares", settings.shares, [*_GROUPS, *(effect.name for effect in joining)])
        except ValueError as error:
            raise UsageError(str(error)) from None
        shares = {name: share for name, share in settings.shares.items() if name not in _GROUPS}
        for group in _GROUPS:
            rest = [effect.name for effect in joining if effect.group == group and effect.name not in shares]
            shares |= {name: settings.shares.get(group, 0) / len(rest) for name in rest}
        # A user's own effect should be seen without setting a share: one join in fifty.
        custom_share = sum(shares.values()) / 50 or 1
        return {e.name: share for e in joining if (share := shares.get(e.name, custom_share))}

    def draw(self, index: int, slot: int, rng: Random) -> Effect:
        """The effect for a video's join number `slot`. When dealt, each slot runs through all before repeating one."""
        if not self._dealt:
            return self.known[rng.choices(self._names, cum_weights=self._cumulative)[0]]
        deal, card = divmod(index, len(self._names))
        if slot not in self._hands or self._hands[slot][0] != deal:
            self._hands[slot] = deal, Random(f"{self._seed}/{slot}/{deal}").sample(self._names, len(self._names))
        return self.known[self._hands[slot][1][card]]

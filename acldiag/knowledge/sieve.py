"""Picks, from many rules, the few that are worth trying on a text."""

from collections.abc import Iterable
from functools import partial
from typing import Generic, Protocol, TypeVar

import stringzilla  # type: ignore[import-not-found, unused-ignore]

from acldiag.knowledge.notation import Template

# From this length on, stringzilla's search makes up for its slower call.
LONG_TEXT = 500


class _Rule(Protocol):
    @property
    def templates(self) -> Iterable[Template]: ...


R = TypeVar("R", bound=_Rule)


class Sieve(Generic[R]):
    def __init__(self, rules: Iterable[R]) -> None:
        self._rules = list(rules)
        self._users: dict[str, set[int]] = {}
        for index, rule in enumerate(self._rules):
            for clue in (clue for template in rule.templates for clue in template.clues()):
                self._users.setdefault(clue, set()).add(index)

    def rules_for(self, lowered: str) -> list[R]:
        """In their order. No other rule has a template that matches."""
        holds = lowered.__contains__
        if len(lowered) >= LONG_TEXT:
            holds = partial(stringzilla.contains, lowered.encode(errors="replace"))
        found = set[int]().union(*map(self._users.__getitem__, filter(holds, self._users)))
        return [self._rules[index] for index in sorted(found)]

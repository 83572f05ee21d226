"""How kinds refine one another, and which follow from which."""

from functools import cache
from typing import Literal, get_args

from msgspec import field

from acldiag.knowledge.entries import Schema, SomeText, SomeTexts
from acldiag.knowledge.files import RuleFiles
from acldiag.knowledge.terms import KINDS, Kind

Scope = Literal["task", "stream", "device", "process", "host", "job"]
SCOPES: tuple[str, ...] = get_args(Scope)


class Relation(Schema, frozen=True, kw_only=True):
    effects: SomeTexts = field(name="effect")
    causes: SomeTexts = field(name="of")
    within: Scope
    because: SomeText

    def __post_init__(self) -> None:
        for key, kinds in (("effect", self.effects), ("of", self.causes)):
            if unknown := [kind for kind in kinds if kind not in KINDS]:
                raise ValueError(f"'{key}' has '{unknown[0]}', which is no kind; the kinds are {', '.join(KINDS)}")


class _Kind(Schema, frozen=True):
    means: str = ""
    refines: Kind | None = None


class Kinds:
    def __init__(self, files: RuleFiles) -> None:
        self.meaning: dict[str, str] = {}
        self._parent: dict[str, str | None] = {}
        for entry in files.entries("kind", "tables/kinds.toml"):
            kind = entry.load(_Kind)
            if entry.id not in KINDS or entry.id in self.meaning:
                raise entry.error("the kinds are fixed, since runbooks branch on them")
            self.meaning[entry.id] = kind.means or entry.id
            self._parent[entry.id] = kind.refines
        self._relations = [entry.load(Relation) for entry in files.entries("fallout", "tables/kinds.toml")]
        self.relation = cache(self._relation)

    def lineage(self, kind: str) -> list[str]:
        """The kind and each vaguer kind that it refines."""
        parent = self._parent[kind]
        return [kind, *self.lineage(parent)] if parent else [kind]

    def describe_one_event(self, first: str, second: str) -> bool:
        """Whether one kind is the other described better. Every kind refines `unknown`, so that does not count."""
        if "unknown" in (first, second):
            return first == second
        return first in self.lineage(second) or second in self.lineage(first)

    def _relation(self, effect: str, cause: str, scope: str) -> Relation | None:
        """The reason why `effect` follows from `cause`, for two events that share `scope` and nothing narrower."""
        causes = self.lineage(cause)[:-1] or [cause]
        for relation in self._relations:
            reaches = SCOPES.index(relation.within) >= SCOPES.index(scope)
            if reaches and effect in relation.effects and any(kind in relation.causes for kind in causes):
                return relation
        return None

"""What a recognised line means: its kind, its weight as evidence, and what to do."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, Literal

from msgspec import field

from acldiag.knowledge.entries import NO_TEXTS, Condition, Entry, Schema, SomeTexts, Texts
from acldiag.knowledge.files import RuleFiles
from acldiag.knowledge.terms import ROLES, Action, Confidence, Kind, Role, Strength, check_action
from acldiag.wording import binary_size

_PLACEHOLDER = re.compile(r"\{(\w+)(?::(size|hex|cuda|nccl|at))?\}")
_pieces = lru_cache(maxsize=4096)(_PLACEHOLDER.split)
_GUARD = re.compile(r"\{(\w+):(if|unless)\}")


class Signature(Schema, frozen=True, kw_only=True):
    kind: Kind = "unknown"
    action: Action = "collect-more"
    role: Role = "cause"
    stated_confidence: Confidence | None = field(name="confidence", default=None)
    titles: SomeTexts = field(name="title")
    because: str = ""
    remedies: Texts = NO_TEXTS
    collect: Texts = NO_TEXTS
    refines: str | None = None
    when: Condition = field(default_factory=Condition)
    decides: bool = False
    """The codes on the same line do not count."""
    yields: bool = False
    """Counts only where nothing else explains the failure."""
    sticky: bool = False
    asynchronous: bool = False
    finishes: bool = False
    """The job ended well here, so weak errors before it were survived."""
    tolerated: bool = False
    """The program carries on after this line, so it counts only where the log ends with it."""
    closing: bool = False
    """Counts only among a process's last words."""
    victim: bool = False
    """It follows from the end of another process."""
    noted: bool = False
    """Though harmless, it is worth a note."""
    vague: bool = False
    """Its words may say more, so the reasons are tried on them."""
    ending: Literal["passed", "finished", "stopping", "failed", "killed"] | None = None
    """What the line says of how a process ended."""

    @property
    def strength(self) -> Strength:
        return ROLES[self.role]

    @property
    def confidence(self) -> str:
        return self.stated_confidence or ("likely" if self.strength >= Strength.FALLOUT else "possible")


class _Fault(Signature, frozen=True, kw_only=True):
    """Only a harmless signature may go without these."""

    kind: Kind
    action: Action
    remedies: SomeTexts


class Signatures:
    def __init__(self, files: RuleFiles) -> None:
        self._entries = {entry.id: entry for entry in files.entries("signature", "tables/signatures/*.toml")}
        self._built: dict[str, Signature] = {}
        self._refinements: dict[str, list[Signature]] = {}
        self.conditions: dict[str, tuple[Any, ...]] = {}
        """For each field, the values that any signature's `when` names."""
        for signature in (self[id] for id, entry in self._entries.items() if "when" in entry.data):
            if not signature.refines:
                raise self._entries[signature.id].error("'refines' is missing")
            self._refinements.setdefault(signature.refines, []).append(signature)
            for name, values in signature.when.items():
                self.conditions[name] = self.conditions.get(name, ()) + values

    def __contains__(self, id: str) -> bool:
        return id in self._entries

    def __getitem__(self, id: str) -> Signature:
        if id not in self._built:
            self._built[id] = _build(self._merged(self._entries[id], ()))
        return self._built[id]

    def ids(self) -> list[str]:
        return list(self._entries)

    def refine(self, id: str, fields: Mapping[str, Any]) -> str:
        """The most exact signature whose condition these fields meet."""
        for refined in self._refinements.get(id, ()):
            if holds(refined.when, fields):
                return self.refine(refined.id, fields)
        return id

    def _merged(self, entry: Entry, path: tuple[str, ...]) -> Entry:
        parent = entry.data.get("refines")
        if not isinstance(parent, str):
            return entry
        if parent not in self._entries or parent in path:
            raise entry.error(f"'refines' names '{parent}', which is no signature or leads back here")
        inherited = self._merged(self._entries[parent], (*path, entry.id)).data
        return Entry(entry.file, entry.section, entry.id, inherited | entry.data)


def holds(when: Condition, fields: Mapping[str, Any]) -> bool:
    return all(fields.get(name) in values for name, values in when.items())


def fill(text: str, values: Mapping[str, Any]) -> str | None:
    """The text with its {placeholders} filled, or None if a value is missing."""
    if "{" not in text:
        return text
    filled, *rest = _pieces(text)
    for name, style, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        if (value := values.get(name)) in (None, "") and style != "at":
            return None
        filled += _spelled(value, style) + after
    return filled


def fitting(texts: Iterable[str], values: Mapping[str, Any]) -> list[str]:
    """The texts whose guards, {name:if} and {name:unless}, all hold, without the guards."""

    def is_met(name: str, test: str) -> bool:
        return (values.get(name) not in (None, "") and values[name] is not False) == (test == "if")

    return [_GUARD.sub("", text) for text in texts if all(is_met(*guard) for guard in _GUARD.findall(text))]


def _spelled(value: Any, style: str | None) -> str:
    if style == "at":
        return f" at {value}" if value else ""
    if style is None or not isinstance(value, int):
        return str(value)
    match style:
        case "size":
            return binary_size(value)
        case "cuda":
            return f"{value // 1000}.{value % 1000 // 10}"
        case "nccl":
            return f"{value // 10000}.{value // 100 % 100}.{value % 100}"
    return f"{value:#x}"


def _build(entry: Entry) -> Signature:
    signature = entry.load(Signature if entry.data.get("role") == "harmless" else _Fault)
    check_action(entry, entry.data.get("kind"), entry.data.get("action"))
    return signature

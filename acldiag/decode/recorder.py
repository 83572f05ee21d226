"""Makes the record of one message: the shapes that match it, and which of them leads."""

from typing import Any, NamedTuple

from acldiag.decode.assembly import assemble
from acldiag.decode.chatter import is_quiet
from acldiag.decode.envelopes import ERROR_LEVELS
from acldiag.decode.messages.parser import Line
from acldiag.decode.messages.traceback import exception_in
from acldiag.decode.shapes import Hit, Matching, Shapes
from acldiag.decode.state import Fields, LogState, Tested
from acldiag.knowledge import Knowledge
from acldiag.memo import Memo, size_of_first
from acldiag.record import UNRECOGNISED, Record

EXCEPTION_SHAPE = "python-exception"


class _Meaning(NamedTuple):
    lead: Hit
    shape: str
    shapes: tuple[str, ...]
    codes: tuple[str, ...]
    signature: str | None
    fields: Fields
    tested: list[Tested]


_Said = tuple[str, frozenset[int], tuple[tuple[str, Any], ...]]
"""A message, its anchors, and those fields of its head that any condition looks at."""


class Recorder:
    def __init__(self, knowledge: Knowledge, shapes: Shapes) -> None:
        self._shapes, self._signatures, self._by_id = shapes, knowledge.signatures, knowledge.grammar.shapes
        conditions = (name for shape in self._by_id.values() for name in shape.when)
        self._conditions = {"quiet", "traced", *conditions, *knowledge.signatures.conditions}
        # Every rank says the same.
        self._read = Memo(self._reading, 5, size_of_first)

    def record(self, line: Line, number: int, log: LogState, *, is_raised: bool) -> Record | None:
        head, message = line.head, line.text
        level = str(head["level"]).lower() if "level" in head else ""
        if not (line.anchors or is_raised or level in ERROR_LEVELS):
            return None
        head = head | {"level": level, "quiet": is_quiet(head)} if level else head.copy()
        if is_raised:
            head["traced"] = True
        said = message, line.anchors, tuple([item for item in head.items() if item[0] in self._conditions])
        try:
            (hits, weighed, tested, tries), meaning = self._read[said]
        except TypeError:  # A user's envelope gave a list.
            (hits, weighed, tested, tries), meaning = self._reading(said)
        log.spend(tries)
        log.weighed += weighed
        log.tested += tested
        if not hits and (level not in ERROR_LEVELS or _is_continuation(message)):
            return None
        whole = line.prefix + message
        text, shift = whole.strip(), len(whole.lstrip()) - len(message)
        if not hits:
            return assemble(Record(log.name, number, text, UNRECOGNISED, start=max(0, shift)), head)
        if meaning is None:
            found = [_with_earlier_parts(hit, head, number, log) for hit in reversed(hits)]
            meaning = self._meaning(hits, found, head)
        log.tested += meaning.tested
        record = Record(log.name, number, text, meaning.shape)
        record.codes, record.shapes, record.signature = meaning.codes, meaning.shapes, meaning.signature
        record.span = max(0, meaning.lead.start + shift), min(len(text), meaning.lead.end + shift)
        record.start = max(0, shift)
        if "thread" in head and _tells_of_another_process(meaning, head):
            head["writer_thread"] = head.pop("thread")
        return assemble(record, head | meaning.fields)

    def _reading(self, said: _Said) -> tuple[Matching, _Meaning | None]:
        """With no meaning where that depends on the earlier parts of a multi-line record."""
        message, anchors, head = said[0], said[1], dict(said[2])
        matching = self._shapes.match(anchors, message, head)
        hits = matching.hits
        if head.get("traced") and not any(hit.codes or hit.shape.id == EXCEPTION_SHAPE for hit in hits):
            raised = dict(zip(("type", "message"), exception_in(message), strict=True))
            hits[:] = [hit for hit in hits if hit.shape.fallback != "no-shape"]
            hits.append(Hit(self._by_id[EXCEPTION_SHAPE], raised, (), 0, len(message)))
        if not hits or any(hit.shape.part_of is not None for hit in hits):
            return matching, None
        return matching, self._meaning(hits, [hit.fields for hit in reversed(hits)], head)

    def _meaning(self, hits: list[Hit], found: list[Fields], head: Fields) -> _Meaning:
        own = {name: value for fields in found for name, value in fields.items()}
        fields, listed = head | own, self._signatures.conditions
        tested = [Tested(value, listed[name]) for name, value in fields.items() if name in listed]
        signatures = {hit.shape.id: self._signature(hit, fields) for hit in hits}
        hits = sorted(hits, key=lambda hit: self._weight(hit, signatures[hit.shape.id]), reverse=True)
        lead, codes = hits[0], tuple(dict.fromkeys(code for hit in hits for code in hit.codes))
        shape = UNRECOGNISED if lead.shape.fallback == "no-shape" else lead.shape.id
        shapes = tuple(hit.shape.id for hit in hits)
        return _Meaning(lead, shape, shapes, codes, signatures[lead.shape.id], own | lead.fields, tested)

    def _signature(self, hit: Hit, fields: Fields) -> str | None:
        return self._signatures.refine(hit.shape.signature, fields) if hit.shape.signature else None

    def _weight(self, hit: Hit, id: str | None) -> tuple[bool, int, int]:
        """A harmless signature still beats none, and boilerplate loses to what stands before it."""
        signature = self._signatures[id] if id else None
        if signature is None:
            return False, 1 if hit.codes else -1 - hit.shape.masks, hit.shape.locates
        return signature.decides, 0 if signature.yields else 2 * signature.strength, hit.shape.locates


def _tells_of_another_process(meaning: _Meaning, head: Fields) -> bool:
    names = meaning.fields.keys() - head.keys()
    return meaning.lead.shape.ends_launch or not names.isdisjoint(("pid", "worker_pid", "worker_rank"))


def _is_continuation(message: str) -> bool:
    return message.startswith("  ") or not any(map(str.isalpha, message))


def _with_earlier_parts(hit: Hit, head: Fields, number: int, log: LogState) -> Fields:
    shape = hit.shape
    if shape.part_of is None:
        return hit.fields
    thread = head.get("thread") if shape.per_thread else None
    key = (shape.part_of, head.get("pid"), head.get("prefix_pid"), head.get("prefix_rank"), thread)
    return log.parts.add(key, number, hit.fields, opens=shape.opens, closes=shape.closes)

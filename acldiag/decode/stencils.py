"""Gives the records of a storm's lines without decoding each.

A wording that keeps coming is probed, one number at a time. Where a number only passes into the record, the records of
later lines are copies with their own numbers filled in.
"""

import re
from collections import Counter
from collections.abc import Callable
from functools import reduce
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from acldiag.decode.lines import LineDecoder
from acldiag.knowledge import stamps
from acldiag.memo import ZEROED
from acldiag.record import Record

# Probing costs as much as decoding this many lines.
WORTH_PROBING = 50
MOST_WORDINGS, LONGEST_LINE = 2000, 2000
# A longer one may be the number that stands for no id.
LONGEST_NUMBER = 9
_IDS = ("thread", "stream", "task")
_STAMP = re.compile(stamps.PATTERN)
_CONTENT = attrgetter(*Record.__slots__)


class _Stencil(NamedTuple):
    fixed: Callable[[bytes], Any]
    """Takes the parts of a line that must equal those of one that was decoded."""
    ids: list[tuple[str, slice]]
    fields: list[tuple[str, slice]]
    stamp: slice | None
    free_digits: list[int]
    """The last of each number that may vary, outside the stamp."""
    models: dict[Any, Record]


class Stencils:
    """Those of one log."""

    def __init__(self, decoder: LineDecoder, name: str) -> None:
        self._decoder, self._name = decoder, name
        self._seen: Counter[bytes] = Counter()
        self._stencils: dict[bytes, _Stencil | None] = {}

    def record_of(self, line: bytes, number: int) -> Record | None:
        """None if it must be decoded."""
        stencil = self._stencils.get(line.translate(ZEROED))
        if stencil is None or (model := stencil.models.get(stencil.fixed(line))) is None:
            return None
        return _copy(model, stencil, line, number)

    def learn(self, line: bytes, record: Record) -> None:
        """From a line that gave this one record, and took no part in a message or a multi-line record."""
        if len(line) > LONGEST_LINE or not line.isascii() or line.decode().rstrip() != record.text:
            return
        if len(self._seen) > MOST_WORDINGS:
            self._seen, self._stencils = Counter(), {}
        self._seen[wording := line.translate(ZEROED)] += 1
        if self._seen[wording] == WORTH_PROBING:
            self._stencils[wording] = self._probe(line)
        stencil = self._stencils.get(wording)
        if stencil and len(stencil.models) < MOST_WORDINGS and self._is_model(record, stencil):
            stencil.models[stencil.fixed(line)] = record.like(0, "")

    def _is_model(self, record: Record, stencil: _Stencil) -> bool:
        """The probed line may have had other fixed parts, under which a number meant less."""
        other = reduce(_nudged, stencil.free_digits, record.text)
        decoded = self._decoder.line(other, 1, self._decoder.start(self._name))
        copy = _copy(record, stencil, other.encode(), 1)
        return copy is not None and list(map(_CONTENT, decoded)) == [_CONTENT(copy)]

    def _probe(self, line: bytes) -> _Stencil | None:
        text, spelled = line.decode(), self._decoder.numerals.places(line)
        if (usual := self._values(text)) is None:
            return None
        start = self._decoder.envelopes.peel(text).start
        times = (each.span() for each in _STAMP.finditer(text) if stamps.read_stamp(each[0]) == usual["stamp"])
        stamp = next(times, None) if usual["stamp"] else None
        unread = [range(*each.span()) for each in stamps.impossible_in(text)]
        free, ids, fields = [], [], []
        for number in re.finditer(r"\d+", text):
            at, end = number.span()
            if any(at in each for each in unread):
                continue
            other = _nudged(text, end - 1)
            if (values := self._values(other)) is None or (at >= start and not spelled.isdisjoint(range(at, end))):
                continue
            changed = [name for name in values.keys() | usual.keys() if values.get(name) != usual.get(name)]
            if stamp and stamp[0] <= at and end <= stamp[1]:
                free += [(at, end)] if changed == ["stamp"] else []
                continue
            is_plain = end - at <= LONGEST_NUMBER and text[at - 1 : at] != "-"
            if is_plain and all(self._is_filled(name, values, int(other[at:end])) for name in changed):
                free.append((at, end))
                ids += [(name, slice(at, end)) for name in changed if name in _IDS]
                fields += [(name[1:], slice(at, end)) for name in changed if name not in _IDS]
        bounds = [None, *(bound for span in free for bound in span), None]
        fixed = itemgetter(*map(slice, bounds[::2], bounds[1::2]))
        free_digits = [end - 1 for at, end in free if not (stamp and stamp[0] <= at < stamp[1])]
        return _Stencil(fixed, ids, fields, slice(*stamp) if stamp else None, free_digits, {})

    def _is_filled(self, name: str, values: dict[str, Any], number: int) -> bool:
        return (name in _IDS or name.startswith(".")) and type(values.get(name)) is int and values[name] == number

    def _values(self, text: str) -> dict[str, Any] | None:
        """All that decoding gives, and all that it looked at to decide. A field's name has a dot before it."""
        log = self._decoder.start(self._name)
        records = self._decoder.line(text, 1, log)
        if len(records) != 1 or log.in_message or log.parts.steps:
            return None
        values = {name: getattr(records[0], name) for name in Record.__slots__ if name not in ("text", "fields")}
        tested = [value for value, listed in log.tested if any(map(_may_be_filled_in, listed))]
        decided = {"weighed": log.weighed, "tested": tested}
        return values | decided | {f".{name}": value for name, value in records[0].fields.items()}


def _copy(model: Record, stencil: _Stencil, line: bytes, number: int) -> Record | None:
    record = model.like(number, text := line.decode().rstrip())
    for name, place in stencil.ids:
        setattr(record, name, int(line[place]))
    for name, place in stencil.fields:
        record.fields[name] = int(line[place])
    if stencil.stamp:
        record.stamp = stamps.read_stamp(text[stencil.stamp])
    return record if record.stamp or not stencil.stamp else None


def _nudged(text: str, at: int) -> str:
    return f"{text[:at]}{(int(text[at]) or 8) % 8 + 1}{text[at + 1 :]}"


def _may_be_filled_in(value: Any) -> bool:
    return isinstance(value, int) and 0 <= value < 10**LONGEST_NUMBER

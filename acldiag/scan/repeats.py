"""Counts the lines of an error storm without decoding each.

Two lines that differ only in some numbers, none of which the decoder weighed, and that land in the same folds, show
that those numbers do not matter. From then on, a line of that wording is looked up by the rest of its bytes.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from operator import itemgetter
from typing import Any, ClassVar, NamedTuple

from acldiag.decode.state import LogState, PartKey, Step, Tested
from acldiag.knowledge.stamps import impossible_in
from acldiag.record import Record
from acldiag.scan.summary import KEPT_OF_A_KIND, Fold
from acldiag.sources.blocks import decode_line

LONGEST_LINE = 16 << 10
MOST_BYTES = 4 << 20
MOST_SILENT = 1024
_VARIANT_BYTES = 400
_BLANK_DIGITS = bytes(ord("0") if byte in b"0123456789abcdefABCDEF" else byte for byte in range(256))
_NUMBER = re.compile(rb"0+")
_DECIMAL = re.compile(rb"\d")
_NEAR_HEX = re.compile(rb"[xX](?<=\b[1-9a-fA-F].)[0-9a-fA-F]")


class Outcome(NamedTuple):
    """What decoding a line came to."""

    folds: tuple[Fold, ...]
    """One for each record."""
    weighed: tuple[str, ...]
    tested: list[Tested]
    steps: dict[PartKey, Step]
    is_error: bool
    is_logged_error: bool
    """A traceback on the next line was caught."""
    relay: str
    """The log's, when the line was read."""
    garbled: tuple[str, ...] = ()
    """Times and hex marks that cannot be read. Such a line does not show which digits of a sound one matter."""

    def identity(self) -> tuple[Any, ...]:
        """To a condition, all the integers that it does not list are alike."""
        tested = tuple(
            None if type(value) is int and value not in listed else repr(value) for value, listed in self.tested
        )
        return self.folds, self.weighed, self.garbled, tested, repr(self.steps) if self.steps else ""

    def course(self) -> tuple[Any, ...]:
        """Lines that took one course through the grammar have their numbers in the same roles."""
        shapes = tuple(fold.records[0].shapes for fold in self.folds)
        return shapes, len(self.weighed), len(self.garbled), len(self.tested), len(self.steps)


Settle = Callable[[Outcome, int, int, bytes], None]
Deciding = Callable[[bytes, set[tuple[int, int]]], set[int]]
"""The offsets in a line at which other digits may change its meaning. Only those within the spans are asked for."""


class _Variant:
    __slots__ = ("course", "first", "hits", "is_error", "is_logged_error", "is_silent", "latest", "outcome", "steps")

    def __init__(self, outcome: Outcome, line: bytes) -> None:
        self.outcome, self.course, self.first = outcome, outcome.course(), line
        self.steps, self.is_error, self.is_logged_error = outcome.steps, outcome.is_error, outcome.is_logged_error
        self.is_silent = not (outcome.folds or outcome.steps)
        self.hits, self.latest = 0, (0, line)


class Wording:
    """Lines that are equal but for their digits, so each number has the same place in all of them."""

    __slots__ = ("by_key", "by_outcome", "course", "free", "is_alike", "key", "spelled", "traps")

    def __init__(self) -> None:
        self.course: tuple[Any, ...] | None = None
        """That of the lines which set numbers free. It says nothing about lines of another."""
        self.free: set[tuple[int, int]] = set()
        self.spelled: set[tuple[int, int]] = set()
        self.traps: list[tuple[slice, set[bytes]]] = []
        """For a free number that a condition tests, the values that the condition lists."""
        self.is_alike: Callable[[bytes], bool] | None = None
        """A further test that a line must pass to be counted."""
        self.key: Callable[[bytes], Any] = bytes
        self.by_key: dict[Any, _Variant] = {}
        self.by_outcome: dict[tuple[Any, ...], _Variant] = {}

    def set_free(self, spans: set[tuple[int, int]], course: tuple[Any, ...]) -> None:
        self.free, self.course = self.free | spans, course
        bounds = [None, *chain.from_iterable(sorted(self.free)), None]
        self.key = itemgetter(*map(slice, bounds[::2], bounds[1::2]))
        usual = (each for each in self.by_outcome.values() if each.course == course and not self.is_trapped(each.first))
        self.by_key = {self.key(each.first): each for each in usual}

    def is_trapped(self, line: bytes) -> bool:
        return any(line[place] in values for place, values in self.traps)


def _traps(
    line: bytes, spans: set[tuple[int, int]], tested: list[Tested], of_twin: list[Tested]
) -> list[tuple[slice, set[bytes]]] | None:
    """None if a tested field varies, and none of these numbers is seen to be it."""
    traps: dict[tuple[int, int], set[bytes]] = {}
    for value, listed in (each for each, other in zip(tested, of_twin, strict=True) if each.value != other.value):
        places = [(start, end) for start, end in spans if line[start:end] in _spellings([value], end - start)]
        if not places:
            return None
        for start, end in places:
            traps.setdefault((start, end), set()).update(_spellings(listed, end - start))
    return [(slice(*span), values) for span, values in traps.items() if values]


def _garbled(line: bytes, outcome: Outcome) -> tuple[str, ...]:
    times = impossible_in(decode_line(line)) if outcome.folds else ()
    return *(each[0] for each in times), *("x" for _ in _NEAR_HEX.finditer(line))


def _spellings(values: Iterable[Any], width: int) -> set[bytes]:
    texts = (format(value, f"0{width}{base}") for value in values if type(value) is int for base in "dxX")
    return {text.encode() for text in texts if len(text) == width}


class Repeats:
    BLANK: ClassVar[bytes] = _BLANK_DIGITS

    def __init__(self, log: LogState, deciding: Deciding, settle: Settle) -> None:
        """`settle` gets an outcome, how many lines were counted for it, and the last such line's number and text."""
        self._log, self._deciding, self._settle = log, deciding, settle
        self._wordings: dict[bytes, Wording] = {}
        self._size = 0
        self.counted = 0
        """How many of the latest lines were known."""
        self.silent: set[bytes] = set()
        """Some lines that give no record."""

    def uncounted(self, lines: Iterable[tuple[int, bytes]], errors: list[int]) -> Iterator[tuple[int, bytes]]:
        """Counts the numbered lines that it knows, and yields the rest. `errors` gets the counted errors' numbers."""
        wording_of, blank, silent, log, counted = self._wordings.get, self.BLANK, self.silent, self._log, 0
        for numbered in lines:
            number, line = numbered
            # The lines after a warning's heading are its text, whatever they mean elsewhere.
            wording = wording_of(line.translate(blank)) if number > log.warning_until else None
            variant = wording and wording.by_key.get(wording.key(line))
            if variant and wording and wording.is_alike and not wording.is_alike(line):
                variant = None
            for place, values in wording.traps if wording else ():
                if line[place] in values:
                    variant = None
            if variant and (not variant.steps or log.parts.replay(variant.steps, number)):
                variant.hits += 1
                variant.latest = numbered
                counted += 1
                if variant.is_error:
                    errors.append(number)
                elif variant.is_silent and len(silent) < MOST_SILENT:
                    silent.add(line)
                if variant.is_logged_error:
                    log.logged_error_at = number
            else:
                yield numbered
        self.counted = counted

    def learn(self, line: bytes, outcome: Outcome) -> None:
        if len(line) > LONGEST_LINE or any(len(fold.records) < KEPT_OF_A_KIND for fold in outcome.folds):
            return
        if self._size > MOST_BYTES:
            self.forget_all()
        if garbled := _garbled(line, outcome):
            outcome = outcome._replace(garbled=garbled)
        blanked = line.translate(self.BLANK)
        wording = self._wordings.get(blanked) or self._wordings.setdefault(blanked, Wording())
        if wording.course not in (None, outcome.course()):
            return
        variant = wording.by_outcome.setdefault(outcome.identity(), _Variant(outcome, line))
        spans = self._varying(wording, blanked, line, variant.first)
        if spans and (traps := _traps(line, spans | wording.free, outcome.tested, variant.outcome.tested)) is not None:
            wording.traps += [trap for trap in traps if trap not in wording.traps]
            self._set_free(wording, spans, variant.course, line)
        if not wording.is_trapped(line):
            wording.by_key[wording.key(line)] = variant
        self._size += len(line) + _VARIANT_BYTES

    def forget(self, test: Callable[[Record], bool]) -> None:
        """From now on, it yields the lines that gave such a record."""
        self.flush()
        for blanked, wording in list(self._wordings.items()):
            if any(test(fold.records[0]) for each in wording.by_outcome.values() for fold in each.outcome.folds):
                del self._wordings[blanked]

    def forget_all(self) -> None:
        self.flush()
        self._wordings.clear()
        self.silent.clear()
        self._size = 0

    def flush(self) -> None:
        for variant in chain.from_iterable(wording.by_outcome.values() for wording in self._wordings.values()):
            if variant.hits:
                self._settle(variant.outcome, variant.hits, *variant.latest)
                variant.hits = 0

    def _set_free(self, wording: Wording, spans: set[tuple[int, int]], course: tuple[Any, ...], line: bytes) -> None:
        wording.set_free(spans, course)

    def _may_vary(self, line: bytes, start: int, end: int) -> bool:
        return bool(_DECIMAL.search(line, start, end))

    def _varying(self, wording: Wording, blanked: bytes, line: bytes, twin: bytes) -> set[tuple[int, int]]:
        """The further numbers in which they differ, less those that a rule may spell out or read as a code."""
        if wording.key(line) == wording.key(twin):
            return set()
        numbers = {number.span() for number in _NUMBER.finditer(blanked)} - wording.free - wording.spelled
        spans = {(at, end) for at, end in numbers if line[at:end] != twin[at:end] and self._may_vary(line, at, end)}
        if spans:
            places = self._deciding(line, spans)
            spelled = {span for span in spans if not places.isdisjoint(range(*span))}
            spans -= spelled
            # Hex digits may look like a numeral by chance, so such a number is asked about again.
            wording.spelled |= {span for span in spelled if line[slice(*span)].isdigit()}
        return spans

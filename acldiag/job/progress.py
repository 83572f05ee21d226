"""Reads work from a log's ordinary lines: one wording, said again and again with numbers that move on."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from acldiag.decode.envelopes import Envelopes, json_object, undecorated, wrapped_lines
from acldiag.decode.lines import LineDecoder
from acldiag.knowledge.grammar import Grammar
from acldiag.knowledge.sieve import Sieve
from acldiag.memo import Memo, once
from acldiag.scan.output import Key, Tally
from acldiag.sources.blocks import decode_line

# In whole public logs, a failure is followed by at most 16 lines of one wording.
WORK_STEPS = 17
# Fewer will do for a wording that the process was already repeating.
RESUMED_STEPS = 8
# Where several ranks print them, each must print this many: all may print one or two more as they go down.
RANKS_STEPS = 5
FEWEST_STEPS = 3
# Python flushes up to this much of its stdout after a traceback.
BUFFERED_BYTES = 8192
_ONES = bytes.maketrans(b"23456789", b"1" * 8)
# A pattern that begins with one plain character is searched for much faster.
_CLOCKS = re.compile(r"\d(?:\d{3}[-/]\d\d[-/]\d\dT?|\d*:\d\d(?::\d\d(?:[.,]\d+)?)?)")
_NUMBER = re.compile(r"\d\d{0,17}(?:\.\d{1,18})?(?:[eE][-+]?\d{1,3})?")
_NAMED_STEP = re.compile(r"(?i)(?<![a-z])(?:global_)?(?:step|iter(?:ation)?|batch)s?\W{0,12}(\d{1,12})(?![\d.])")
_SPEAKS_AS = re.compile(r"(?i)\[rank ?\d+\]|\bprocess rank:? \d")
_OF_TRAINING = re.compile(r"(?i)loss|(?<![a-z])(?:epoch|step|it|iter|iteration|batch|episode)s?(?![a-z])|损失|[步轮]")
_STEP_AND_LOSS = re.compile(r"(?i)\W{0,3}(?:epoch|step|iter).{0,80}loss\W{1,4}\d+\.\d")
_LONE_INTEGER = re.compile(r"(?<![\w.-])\d{1,12}(?![\w-]|\.\w)")
_DONE = re.compile(r"(?<![\d.])(\d{1,12}) ?/ *(\d{1,12})(?![\d.])")
_OUT_OF = re.compile(r"(?<![\d.])(\d{1,12}) ?/ ?\d")


class Said(NamedTuple):
    """An ordinary line."""

    head: dict[str, Any]
    text: str
    is_aside: bool
    is_warning: bool


class Reader:
    def __init__(self, grammar: Grammar, envelopes: Envelopes) -> None:
        self._asides, self._envelopes = Sieve(grammar.asides.values()), envelopes
        self.read, self._is_aside = Memo(self._read, 6).__getitem__, Memo(self._has_rule, 4)

    def _has_rule(self, wording: bytes) -> bool:
        text = wording.decode()
        return any(rule.matches(text) for rule in self._asides.rules_for(text.lower()))

    def _read(self, line: bytes) -> Said:
        text = decode_line(line)
        if (value := json_object(text)) and "log" in value and (lines := wrapped_lines(value)):
            text = lines[0][0]
        text = undecorated(text).rstrip()
        start, head, _ = self._envelopes.peel(text)
        text = text[start:].strip()
        is_warning = str(head.get("level")).lower() in ("w", "warn", "warning") or "Warning: " in text
        is_aside = is_warning or head.get("head") == "cann" or not text
        return Said(head, text, is_aside or self._is_aside[text.encode(errors="replace").translate(_ONES)], is_warning)


@lru_cache(maxsize=4)
def reader_for(decoder: LineDecoder) -> Reader:
    return Reader(decoder.knowledge.grammar, decoder.envelopes)


class Series:
    """One writer's lines of one wording."""

    def __init__(self, key: Key, first: Tally, reader: Reader) -> None:
        (self._name, self.wording), self._reader = key, reader
        self.tallies, self.count, self.is_named = [first], first.count, bool(self._name)
        self.first_line, self.last_line = first.first_line, first.last_line

    @property
    def said(self) -> Said:
        return self._reader.read(self.tallies[-1].last)

    @property
    def rank(self) -> int | None:
        return self._stated_rank if self._name else None

    @once
    def _stated_rank(self) -> int | None:
        """A prefix gives it; or the words do, where a setting like `lora_rank: 8` cannot pass for it."""
        stated = (self.said.head.get(name) for name in ("prefix_rank", "rank", "worker_rank"))
        is_own = self._name.startswith(b"rank") and (self.is_work or _SPEAKS_AS.search(self.said.text))
        in_words = int(re.sub(rb"\D", b"", self._name)) if is_own else None
        return next((rank for rank in stated if rank is not None), in_words)

    @property
    def pid(self) -> int | None:
        return self.said.head.get("prefix_pid") if self._name else None

    @property
    def is_work(self) -> bool:
        return self.count >= FEWEST_STEPS and self.moves_on

    @once
    def moves_on(self) -> bool:
        longest = max(self.tallies, key=lambda tally: tally.count)
        ends = {(self.tallies[0].first, self.tallies[-1].last), (longest.first, longest.last)}
        if all(first == last for first, last in ends):
            return False
        # Some programs log their steps as warnings, to get past the default level.
        if self.said.is_aside and not (self.said.is_warning and _STEP_AND_LOSS.match(self.said.text)):
            return False
        pairs = (pair for both in ends for pair in zip(*map(self._numbers, both), strict=False))
        return any(one < other or (one != other and one % 1) for one, other in pairs)

    @once
    def is_unbuffered(self) -> bool:
        """A logger and a progress bar write each line out at once."""
        return "printed" in self.said.head or "level" in self.said.head or "%|" in self.said.text

    @once
    def names_steps(self) -> bool:
        return bool(_OF_TRAINING.search(self.said.text))

    @once
    def counts(self) -> bool:
        """A whole number rises that is no part of a name."""
        first, last = (self._reader.read(line).text for line in (self.tallies[0].first, self.tallies[-1].last))
        columns = zip(*(_LONE_INTEGER.findall(_CLOCKS.sub("", text)) for text in (first, last)), strict=False)
        return any(int(other) - int(one) >= RESUMED_STEPS for one, other in columns)

    @once
    def is_complete(self) -> bool:
        """Its last line has reached its total."""
        found = _DONE.search(_CLOCKS.sub("", self.said.text))
        return bool(found and found[1] == found[2])

    def may_be_flushed(self, start: int, end: int) -> bool:
        """Whether those between two lines could have been printed before the first, and held back by Python."""
        return not self.is_unbuffered and self.between(start, end) * len(self.tallies[-1].last) <= BUFFERED_BYTES

    def step_in(self, line: bytes) -> int | None:
        """The number that is called a step or is out of a total; or else the first whole number that rose."""
        text = _CLOCKS.sub("", self._reader.read(line).text)
        if found := _NAMED_STEP.search(text) or _OUT_OF.search(text):
            return int(found[1])
        columns = zip(*map(self._numbers, (self.tallies[0].first, self.tallies[-1].last, line)), strict=False)
        return next((int(own) for first, last, own in columns if first < last and not (first % 1 or last % 1)), None)

    def between(self, start: int, end: int) -> int:
        """How many lie strictly between two lines. A tally that straddles one is taken as evenly spread."""
        total = 0.0
        for tally in self.tallies:
            inside = min(tally.last_line, end - 1) - max(tally.first_line, start + 1) + 1
            total += tally.count * max(0, inside) / (tally.last_line - tally.first_line + 1)
        return int(total)

    def _numbers(self, line: bytes) -> list[float]:
        return list(map(float, _NUMBER.findall(_CLOCKS.sub("", self._reader.read(line).text))))


class Progress:
    """The ordinary output of one stretch of a log."""

    def __init__(self, tallies: Iterable[tuple[Key, Tally]], reader: Reader) -> None:
        self.reader, self._tallies = reader, sorted(tallies, key=lambda each: each[1].first_line)
        self._starts = [tally.first_line for _, tally in self._tallies]

    @once
    def series(self) -> dict[Key, Series]:
        """Without the lines that are said once and name no writer. Those are the most, and show no work."""
        found: dict[Key, Series] = {}
        repeated = {key for key, count in Counter(map(itemgetter(0), self._tallies)).items() if count > 1}
        for key, tally in self._tallies:
            if series := found.get(key):
                series.tallies.append(tally)
                series.count, series.last_line = series.count + tally.count, tally.last_line
            elif key[0] or tally.count > 1 or key in repeated:
                found[key] = Series(key, tally, self.reader)
        return found

    def all_series(self) -> dict[Key, Series]:
        return {key: self._series_of(key, tally) for key, tally in self._tallies}

    def _series_of(self, key: Key, tally: Tally) -> Series:
        return self.series.get(key) or Series(key, tally, self.reader)

    def within(self, start: int, end: int) -> "Progress":
        return Progress(self._tallies[bisect_right(self._starts, start) : bisect_right(self._starts, end)], self.reader)

    @once
    def work(self) -> list[Series]:
        return [series for series in self.series.values() if series.is_work]

    @once
    def _writers(self) -> Counter[bytes]:
        return Counter(wording for (_, wording), series in self.series.items() if series.is_work)

    def shows_work(self, series: Series, start: int, end: int) -> bool:
        steps = series.between(start, end) if series.last_line > start else 0
        return steps >= RANKS_STEPS and steps * self._writers[series.wording] >= WORK_STEPS

    def goes_straight_on(self, first: int, last: int, end: int, *, is_child: bool) -> bool:
        """Whether the steps before line `first` go on after line `last`, and are not merely flushed late."""
        for series in (each for each in self.work if each.rank is None):
            before = next((each for each in reversed(series.tallies) if each.last_line < first), None)
            after = next((each for each in series.tallies if each.first_line > last), None)
            if not before or not after or self.has_wordings(2, last, after.first_line):
                continue
            old, new, count = series.step_in(before.last), series.step_in(after.first), series.between(last, end)
            is_later = count >= WORK_STEPS if series.is_unbuffered or is_child else not series.may_be_flushed(last, end)
            if is_later and old is not None and new is not None and new >= old:
                return True
        return False

    def bytes_between(self, start: int, end: int) -> int:
        tallies = self._tallies[bisect_right(self._starts, start) : bisect_right(self._starts, end - 1)]
        return sum(tally.count * len(tally.last) for _, tally in tallies)

    def wordings(self, start: int, end: int, *, with_warnings: bool = False) -> Iterator[tuple[bytes, Tally]]:
        """Each that a program, not a library or an uploader, begins to use strictly between two lines. In order."""
        seen = set()
        for index in range(bisect_right(self._starts, start), bisect_right(self._starts, end - 1)):
            (_, wording), tally = self._tallies[index]
            if wording not in seen and (
                not (said := self.reader.read(tally.first)).is_aside or (with_warnings and said.is_warning)
            ):
                seen.add(wording)
                yield wording, tally

    def has_wordings(self, count: int, start: int, end: int, *, with_warnings: bool = False) -> bool:
        return len(list(islice(self.wordings(start, end, with_warnings=with_warnings), count))) >= count

    def last_said(self, before: int, rank: int | None) -> tuple[int, Said] | None:
        """The line just before another, unless it is a step or plainly another rank's."""
        earlier = (each for each in self._tallies if each[1].last_line < before)
        for key, tally in sorted(earlier, key=lambda each: -each[1].last_line)[:WORK_STEPS]:
            said, series = self.reader.read(tally.last), self._series_of(key, tally)
            if not said.is_aside and not series.is_work and (rank is None or series.rank in (None, rank)):
                return tally.last_line, said
        return None

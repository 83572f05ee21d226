"""Follows the steps that each writer prints, to tell when a job last did any work."""

import math
import re
from collections import OrderedDict
from dataclasses import replace
from typing import NamedTuple

from acldiag.job.progress import Progress, Reader, Series
from acldiag.scan.output import Key, Passage
from acldiag.scan.summary import LogSummary

MOST_WORDINGS = 10_000
# Lines that come this many times as often as any count are the steps themselves, and the count is of epochs.
FINER = 20
_RESULT = re.compile(r"(?i)loss|reward|accuracy")
# "step 7", or "7/100" where that is no date and no amount of memory or power.
_COUNTER = re.compile(
    r"(?i)(?<![a-z])(?P<name>epoch|step|iter(?:ation)?|batch)s?\W{0,12}(?P<named>\d{1,12})(?!\.?\d)"
    r"(?: ?/ *(?P<of>\d+))?"
    r"|(?<![\w./])(?P<done>\d{1,12}) ?/ *(?P<total>\d{1,12})(?![\d/]|\.\d| ?(?:[kmgt]i?b|[gw])\b)"
)


class Count(NamedTuple):
    numbers: tuple[int, ...]
    """Such as an epoch and a step. Empty if the line counts nothing."""
    is_last: bool
    """A step that is called so has reached its total, and so has every other number."""

    @classmethod
    def of(cls, text: str) -> "Count":
        found = list(_COUNTER.finditer(text))
        numbers = tuple(int(each["named"] or each["done"]) for each in found)
        totals = tuple(int(each["of"] or each["total"] or -1) for each in found)
        return cls(numbers, numbers == totals and any(each["name"] for each in found))


class Position(NamedTuple):
    """Where one writer's lines of one wording have got to."""

    series: Series
    file: str
    counter: Count
    moved_at: float
    """When its count last changed. Never, if it has always been the same."""
    has_wrapped: bool


class _Log(NamedTuple):
    opening: Passage
    """It stands for the log, whose name changes in a rotation."""
    size: tuple[int, int]
    positions: dict[Key, Position]


class Steps:
    """Work is a count that changes, or a wording that is new.

    Other lines that repeat are work too, unless they ran beside the counted steps, as a monitor's do.
    """

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._logs: dict[int, _Log] = {}
        self._first_seen: OrderedDict[bytes, float] = OrderedDict()
        self._beside: set[bytes] = set()
        self.worked_at = -math.inf

    def look(self, logs: list[LogSummary], now: float) -> None:
        self._logs = {id(log.passages[0]): self._read(log, now) for log in logs if log.passages}
        positions = self._positions()
        counted = [each for each in positions if each.counter.numbers and each.moved_at > -math.inf]
        if any(each.moved_at == now for each in counted):
            most = FINER * max(each.series.count for each in counted)
            ends = {each.file: each.series.last_line for each in sorted(counted, key=lambda e: e.series.last_line)}
            self._beside = {
                each.series.wording
                for each in positions
                if each.series.count <= most
                and each.series.first_line < ends.get(each.file, math.inf)
                and not _RESULT.search(each.series.said.text)
            }

    def latest(self) -> list[Position]:
        """Each writer's place in the steps that the job printed last."""
        positions = self._positions()
        steps = [each for each in positions if each.moved_at > -math.inf and each.series.count >= 2]
        steps = [each for each in steps if each.counter.numbers] or [each for each in steps if each.series.is_work]
        if not steps:
            return []
        last = max(steps, key=lambda each: (each.moved_at, each.series.last_line))
        return [each for each in positions if each.series.wording == last.series.wording]

    def _positions(self) -> list[Position]:
        return [each for log in self._logs.values() for each in log.positions.values()]

    def _read(self, log: LogSummary, now: float) -> _Log:
        size = (log.bytes, log.lines)
        before = self._logs.get(id(log.passages[0]), _Log(log.passages[0], (-1, -1), {}))
        if before.size == size:
            return before
        progress = Progress((each for passage in log.passages for each in passage.items()), self._reader)
        positions = {}
        for key, series in progress.all_series().items():
            # The tallies go on changing.
            series.tallies = [replace(tally) for tally in series.tallies]
            if not series.said.is_aside:
                positions[key] = self._position(series, log.name, before.positions.get(key), now)
        return _Log(log.passages[0], size, positions)

    def _position(self, series: Series, file: str, before: Position | None, now: float) -> Position:
        if before and before.series.tallies[-1].last == series.tallies[-1].last:
            return before._replace(series=series, file=file)
        count, first_seen = Count.of(series.said.text), self._first_seen.setdefault(series.wording, now)
        self._first_seen.move_to_end(series.wording)
        if len(self._first_seen) > MOST_WORDINGS:
            self._first_seen.popitem(last=False)
        earlier = before.counter if before else Count.of(self._reader.read(series.tallies[0].first).text)
        has_counted = count.numbers != earlier.numbers
        has_moved = has_counted or (not count.numbers and series.moves_on and series.wording not in self._beside)
        if has_moved or first_seen == now:
            self.worked_at = now
        moved_at = now if has_moved else before.moved_at if before else -math.inf
        has_wrapped = count.numbers < earlier.numbers or series.count > math.prod(n + 1 for n in count.numbers)
        return Position(series, file, count, moved_at, has_wrapped or bool(before and before.has_wrapped))

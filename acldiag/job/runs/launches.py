"""Splits one log into the launches that were appended to it, with or without stamps.

The dead do no work. So a launch begins where, after a death, the log's opening lines come again or work starts afresh;
or where more follows a launcher's report than the rest of a dying job would print.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice, pairwise

from acldiag.findings.finding import Finding
from acldiag.job.progress import BUFFERED_BYTES, WORK_STEPS, Progress, Reader, Series
from acldiag.job.runs.run import ANY_ZONE, RESTART_TAKES
from acldiag.job.timeline import Timeline
from acldiag.knowledge.stamps import with_year
from acldiag.knowledge.terms import Strength
from acldiag.memo import once
from acldiag.record import NO_YEAR, Record
from acldiag.scan.output import tallies_in
from acldiag.scan.summary import LogSummary

OPENING_WORDINGS = 12
START_UP_WORDINGS = 8
LONGEST_EPILOGUE = 300
# It begins two lines below its entry, unless other hosts print in between.
QUOTE_FOLLOWS = 12


@dataclass(eq=False)
class Launch:
    """One log's share of a run."""

    log: LogSummary
    records: list[Record]
    findings: list[Finding]
    progress: Progress
    end: int
    """The line after its last."""

    @once
    def deaths(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_death]

    @once
    def quotes(self) -> dict[Record, Record]:
        """Each line that a launcher's summary quotes, with the entry that names the worker."""
        quotes: dict[Record, Record] = {}
        entry = None
        for record in self.records:
            if record.message and record.message.is_quoted:
                quotes |= {record: entry} if entry and record.first_line - entry.line <= QUOTE_FOLLOWS else {}
            elif record.pid and "local_rank" in record.fields:
                entry = record
        return quotes

    def death_after(self, line: int) -> Finding | None:
        return next(iter(self.deaths[(at := bisect_right(self.deaths, line, key=_line)) : at + 1]), None)

    def between(self, start: int, end: int) -> list[Finding]:
        return self.findings[bisect_right(self.findings, start, key=_line) : bisect_left(self.findings, end, key=_line)]


def launches_of(
    log: LogSummary, records: list[Record], findings: Mapping[Record, Finding], timeline: Timeline, reader: Reader
) -> list[Launch]:
    """The oldest first."""

    def launch(log: LogSummary, records: list[Record], progress: Progress, end: int) -> Launch:
        return Launch(log, records, [findings[each] for each in records if each in findings], progress, end)

    progress = Progress(tallies_in(log.passages), reader)
    whole = launch(log, records, progress, log.lines + 2)
    _mark_caught_at_the_top(whole)
    if not (cuts := list(_cuts(whole, timeline))):
        return [whole]
    lines = [record.line for record in records]
    return [
        launch(
            replace(log, first=None if start else log.first, last=log.last if end > log.lines else None),
            records[bisect_right(lines, start) : bisect_right(lines, end)],
            progress.within(start, end),
            end + 1,
        )
        for start, end in pairwise([0, *cuts, whole.end])
    ]


def may_be_caught(death: Finding) -> bool:
    """A `try` at a script's top level prints what an uncaught exception would, and a program may outlive its child."""
    message = death.record.message
    is_bare = not (death.is_lasting or death.ending or death.yields or "prefix_rank" in death.record.fields)
    return death.is_death and is_bare and message is not None and bool(message.frames and message.reasons)


def _mark_caught_at_the_top(log: Launch) -> None:
    end = next((each.record.line for each in log.findings if each.ends_launch), log.end)
    for finding in (each for each in log.findings if may_be_caught(each) and each.record.line < end):
        record = finding.record
        if message := record.message:
            is_child = message.frames[0].function == "_bootstrap"
            if log.progress.goes_straight_on(record.first_line, record.last_line, end, is_child=is_child):
                message.handling = "caught"


@dataclass
class _Dead:
    """What is known of the failure of the launch that is being read."""

    begun: int
    """The line before the launch's first."""
    first_error: int
    ranks: set[int] = field(default_factory=set)
    pids: set[int] = field(default_factory=set)
    spoken: set[int] = field(default_factory=set)
    """The ranks that gave a reason of their own."""
    has_died: bool = False
    """A device's fault alone leaves the process alive."""
    never_began: bool = True
    is_over: bool = False
    """By a launcher's or a scheduler's word."""
    time: datetime | None = None
    near: datetime | None = None
    """That of a line beside it, where it has none."""

    def add(self, stop: Finding, timeline: Timeline) -> None:
        record = stop.record
        if record.rank is not None and ("rank_is_local" not in record.fields or record.message):
            self.ranks.add(record.rank)
        self.pids.update(filter(None, [record.fields.get("prefix_pid")]))
        self.has_died |= stop.is_death
        self.never_began &= "program" in record.fields and record.message is None and stop.ending == "failed"
        self.is_over |= stop.ends_launch
        self.time, self.near = timeline.own.get(record, self.time), timeline.near.get(record)


def _cuts(log: Launch, timeline: Timeline) -> Iterator[int]:
    """The last line of each launch but the latest."""
    stops = [each for each in log.findings if (each.is_death or each.is_lasting) and each.record not in log.quotes]
    quoted_until = {entry: quote.last_line for quote, entry in log.quotes.items()}
    reports = [each.record.line for each in stops if each.ends_launch]
    begun, seen, dead = 0, 0, None
    for stop, following in zip(stops, [*stops[1:], None], strict=False):
        errors = [each for each in log.between(seen, stop.record.line + 1) if each.strength >= Strength.FALLOUT]
        errors = [each for each in errors if not each.record.is_warning]
        dead = dead or _Dead(begun, min(each.record.first_line for each in (*errors, stop)))
        dead.add(stop, timeline)
        dead.spoken.update(each.record.rank for each in errors if each.has_own_reason and each.record.rank is not None)
        start, seen = quoted_until.get(stop.record, stop.record.last_line), stop.record.line
        next_report = next(iter(reports[(at := bisect_right(reports, start)) : at + 1]), log.end)
        gap = _Gap(log, dead, start, following, next_report)
        cut = gap.start_up_again() or gap.fresh_work()
        if cut := cut or (gap.after_the_end(timeline) if stop.ends_launch else gap.another_program()):
            yield cut
            begun, seen, dead = cut, cut, None


class _Gap:
    """What lies between one death and the next."""

    def __init__(self, log: Launch, dead: _Dead, start: int, following: Finding | None, next_report: int) -> None:
        self._log, self._progress, self._dead, self._following = log, log.progress, dead, following
        self._start, self._next_report = start, next_report
        self._end = following.record.first_line if following else log.end

    def start_up_again(self) -> int | None:
        """A slow rank may print its opening lines after a quick one has died, so more must follow them."""
        progress, dead = self._progress, self._dead
        if not progress.has_wordings(2, self._start, self._end):
            return None
        openings = (islice(progress.wordings(begun, dead.first_error), OPENING_WORDINGS) for begun in {0, dead.begun})
        opening = {wording for wordings in openings for wording, _ in wordings}
        opening -= {series.wording for series in progress.work if series.count >= WORK_STEPS}
        again = [each.first_line for wording, each in progress.wordings(self._start, self._end) if wording in opening]
        if len(again) < max(2, min(len(opening), 4)):
            return None
        has_outcome = any(each.is_success or (self._following and _is_own_failure(each)) for each in self._later)
        is_sure = dead.is_over and not self._only_other_ranks_fail
        return again[0] - 1 if is_sure or self._work or (dead.has_died and not dead.ranks and has_outcome) else None

    def fresh_work(self) -> int | None:
        """Printing does not outlive a device's fault, and other ranks' steps say nothing of a dead one."""
        starts = map(self._fresh_from, self._work if self._dead.has_died else ())
        return min((line - 1 for line in starts if line), default=None)

    def another_program(self) -> int | None:
        """With no launcher or ranks, a whole start-up after a death is another run's, if something comes of it."""
        dead, progress, following = self._dead, self._progress, self._following
        if not dead.has_died or dead.ranks or dead.pids or dead.is_over:
            return None
        # A program that was refused at its start raises nothing.
        is_raised = following and following.record.message and not (following.ending or following.yields)
        if dead.never_began and following and is_raised and not _lacks_a_file(following):
            return self._start
        if not progress.has_wordings(2 * START_UP_WORDINGS, self._start, self._end, with_warnings=True):
            return None
        failures = [each for each in (*self._later, following) if each and each.strength >= Strength.FALLOUT]
        # A script's next command lacks the file that the dead one was to write.
        if any(_is_own_failure(each) and not _lacks_a_file(each) for each in failures if each.is_death):
            return self._start
        is_long = progress.has_wordings(5 * START_UP_WORDINGS, self._start, self._end)
        is_long = is_long and progress.bytes_between(self._start, self._end) > BUFFERED_BYTES
        has_outcome = any(each.names_steps for each in self._work) or any(e.ending == "passed" for e in self._later)
        return self._start if is_long and (has_outcome or (following and not following.victim)) else None

    def after_the_end(self, timeline: Timeline) -> int | None:
        """Other nodes' last errors may follow a launcher's report, and so may the next command of a script."""
        dead, later = self._dead, self._later
        anew = [each for each in later if each.has_own_reason or (each.kind == "aborted" and not each.ending)]
        has_failure = any(each.is_death or each.strength >= Strength.CAUSE for each in later)
        # A rank that has said why it died can neither fail again nor wait.
        if self._later_ranks & dead.spoken & dead.ranks:
            return self._start
        # PyTorch names every rank that dies, so what dies unnamed after them is another program. That may only be the
        # script's next command, if it lacks a file.
        unnamed = (each for each in anew if each.record.rank is None)
        if dead.ranks and any(each.action != "fix-setup" or each.strength >= Strength.CAUSE for each in unnamed):
            return self._start
        if (has_failure or self._says(START_UP_WORDINGS)) and self._is_much_later(timeline):
            return self._start
        if self._only_other_ranks_fail:
            return None
        if anew:
            is_new = self._says(START_UP_WORDINGS, with_warnings=True)
        elif has_failure or any(each.is_success for each in later):
            is_new = self._says(2 * START_UP_WORDINGS)
        else:
            is_new = self._next_report - self._start > LONGEST_EPILOGUE and self._says(4 * START_UP_WORDINGS)
        return self._start if is_new else None

    @once
    def _later(self) -> list[Finding]:
        """Up to the next report of a launcher's."""
        return self._log.between(self._start, self._next_report)

    @once
    def _later_ranks(self) -> set[int | None]:
        return {each.record.rank for each in self._later if each.strength >= Strength.FALLOUT and not each.ending}

    @property
    def _only_other_ranks_fail(self) -> bool:
        """Another node goes on until it misses the dead one."""
        others = self._later_ranks - {None}
        is_waiting = not any(each.has_own_reason for each in self._later)
        return bool(others and self._dead.ranks) and others.isdisjoint(self._dead.ranks) and is_waiting

    @once
    def _work(self) -> list[Series]:
        if self._end - self._start < 2:
            return []
        return [each for each in self._progress.work if self._progress.shows_work(each, self._start, self._end)]

    def _says(self, wordings: int, *, with_warnings: bool = False) -> bool:
        return self._progress.has_wordings(wordings, self._start, self._next_report, with_warnings=with_warnings)

    def _is_much_later(self, timeline: Timeline) -> bool:
        records = self._log.records
        records = records[bisect_right(records, self._start, key=lambda each: each.line) :][: 10 * OPENING_WORDINGS]
        records = [each for each in records if each.line < self._next_report]
        if (died := self._dead.time or self._dead.near) is None:
            return False
        for record in records:
            is_reborn = record.fields.get("prefix_rank", -1) in self._dead.ranks or "starts" in record.fields
            if is_reborn and timeline.own.get(record, died) - died > RESTART_TAKES:
                return True
        tallies = islice(self._progress.wordings(self._start, self._next_report), OPENING_WORDINGS)
        printed = (self._progress.reader.read(tally.first).head.get("printed") for _, tally in tallies)
        # Many stamps have no year, so only the day and the time are compared.
        stamps = filter(None, (*map(timeline.own.get, records), *printed))
        times = [with_year(stamp.replace(year=NO_YEAR), died) for stamp in stamps]
        return bool(self._dead.time and times) and all(abs(time - died) > ANY_ZONE for time in times)

    def _fresh_from(self, series: Series) -> int | None:
        after = next((each for each in series.tallies if each.first_line > self._start), None)
        before = next((each for each in reversed(series.tallies) if each.last_line <= self._start), None)
        if after is None:
            return None
        # A monitor, a listing or a table may follow a death too. A wording that is new must look like the job's.
        has_started_up = self._progress.has_wordings(START_UP_WORDINGS, self._start, after.first_line)
        if not before and not series.names_steps and not (has_started_up and series.counts):
            return None
        old, new = series.step_in(before.last) if before else None, series.step_in(after.first)
        is_restarted = old is not None and new is not None and new < old - 1
        if self._dead.is_over:
            goes_on = before and not is_restarted and not self._progress.has_wordings(5, self._start, after.first_line)
            return None if goes_on or (self._only_other_ranks_fail and not is_restarted) else after.first_line
        if self._dead.ranks or series.rank is not None or series.pid:
            is_of_the_dead = series.rank is None or not self._dead.ranks
            is_same_writer = series.rank in self._dead.ranks or series.pid in self._dead.pids
            is_same_writer |= not self._dead.ranks and not self._dead.pids and not before and series.is_unbuffered
            return after.first_line if is_same_writer or (is_restarted and is_of_the_dead) else None
        others = self._progress.bytes_between(self._start, after.first_line)
        is_more_than_flushed = others + series.between(self._start, self._end) * len(after.last) > BUFFERED_BYTES
        return after.first_line if is_restarted or is_more_than_flushed else None


def _lacks_a_file(finding: Finding) -> bool:
    return finding.kind == "host" and finding.action == "fix-setup" and finding.strength < Strength.CAUSE


def _is_own_failure(finding: Finding) -> bool:
    """A parent's exception only reports its child's."""
    return finding.has_own_reason and not finding.ending


def _line(finding: Finding) -> int:
    return finding.record.line

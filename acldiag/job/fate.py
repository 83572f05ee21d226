"""What became of each error. Nothing else decides whether one was survived."""

import re
from collections import Counter
from collections.abc import Iterator
from posixpath import dirname, splitext

from acldiag.decode.recorder import EXCEPTION_SHAPE
from acldiag.findings.finding import Finding
from acldiag.job.lifetimes import outlived_by_the_clock
from acldiag.job.noise import Baseline, sameness
from acldiag.job.process import Fate, Process
from acldiag.job.progress import RESUMED_STEPS, WORK_STEPS, Series
from acldiag.job.runs.launches import Launch
from acldiag.job.timeline import Timeline
from acldiag.knowledge.terms import WAITING_KINDS, Strength
from acldiag.memo import once
from acldiag.record import Record
from acldiag.wording import wording_of

# How many different things a program must say to show that it went on, without repeating any step.
GOES_ON_WORDINGS = 40
# The same, where it then died of something else.
LIVED_ON_WORDINGS = 10
# A script may close with this many after a program's last words.
CLOSING_WORDINGS = 6
TOLERATED_LINES = 3
# A working program that makes the same failing call this often does not check it.
REPEATED_CALLS = 3
# After these, a message tends to quote its data.
SAME_CHARACTERS = 48
# A refused call leaves the device as it was, so a test may provoke it.
REFUSALS = ("capacity", "invalid-use", "out-of-memory")
OUTERMOST = ("<module>", "main", "_main", "run", "train", "fit", "wrapper")
_PYTHON_WARNS = re.compile(rb"\.py:\d+: \w*Warning: ")


def settle(processes: list[Process], launches: list[Launch], timeline: Timeline, baseline: Baseline | None) -> None:
    """Gives each error a fate, and leaves each process only the findings that still count."""
    owners = {record: process for process in processes for record in process.records}
    beside: dict[str, list[Launch]] = {}
    for launch in launches:
        beside.setdefault(dirname(launch.log.name), []).append(launch)
    for launch in launches:
        if any(finding.strength for finding in launch.findings):
            for finding, fate in _Judge(launch, beside[dirname(launch.log.name)], owners).fates():
                owners[finding.record].fates[finding.record] = fate
    for process in processes:
        process.fates |= dict.fromkeys(outlived_by_the_clock(process, timeline), Fate.SURVIVED)
    for finding in _known(processes, baseline) if baseline else ():
        owners[finding.record].fates[finding.record] = Fate.KNOWN
    for process in processes:
        process.passed = [each for each in process.findings if process.has_passed(each.record)]
        process.findings = [each for each in process.findings if not process.has_passed(each.record)]


class _Judge:
    """Of the errors of one launch in one log."""

    def __init__(self, launch: Launch, beside: list[Launch], owners: dict[Record, Process]) -> None:
        self._launch, self._progress, self._beside, self._owners = launch, launch.progress, beside, owners
        self._errors = [finding for finding in launch.findings if finding.strength and finding.record in owners]
        self._outlived: set[str] = set()
        self._has_failed = False

    def fates(self) -> Iterator[tuple[Finding, Fate]]:
        for finding in self._errors:
            fate = self._fate(finding)
            if fate is Fate.SURVIVED:
                self._outlived.add(_opening(finding))
            self._has_failed |= fate in (Fate.FATAL, Fate.OPEN) and not finding.victim and not finding.yields
            yield finding, fate

    def _fate(self, finding: Finding) -> Fate:
        record, is_weak = finding.record, finding.strength < Strength.CAUSE
        handling = record.message and record.message.handling
        if "uploader" in record.fields and not finding.ending and not finding.is_lasting:
            return Fate.SURVIVED
        if finding.is_lasting:
            return Fate.FATAL
        if (handling == "ignored" and is_weak) or self._follows_orderly_stop(finding):
            return Fate.SHUTDOWN
        if finding.is_death:
            return Fate.FATAL
        if (
            "caught" in record.fields
            or self._went_on(finding)
            or self._ended_well(finding)
            or self._is_tolerated(finding)
            or self._is_beside_the_point(finding)
            or self._ran_until_stopped(finding)
        ):
            return Fate.SURVIVED
        if finding.closing and not self._is_among_last_words(finding):
            return Fate.SURVIVED
        if not self._launch.death_after(record.line):
            if self._is_outlived_unseen(finding):
                return Fate.SURVIVED
            if _opening(finding) in self._outlived and not self._ends_in_traceback(finding):
                return Fate.CHRONIC
            # Libraries warn, and their threads trip, while a process that has done its work goes down.
            is_in_library = handling == "thread" and record.message and not any(f.own for f in record.message.frames)
            if is_in_library and is_weak and self._progress.has_wordings(2, record.last_line, self._launch.end):
                return Fate.SURVIVED
            if (record.is_warning or handling == "ignored" or (is_in_library and is_weak)) and self._has_worked:
                return Fate.SHUTDOWN
        return Fate.OPEN

    def _went_on(self, finding: Finding) -> bool:
        line = finding.record.last_line
        # What is printed after a death is another program's, or was flushed late.
        first_death = next((each for each in self._launch.deaths if each.record.line > line and not each.victim), None)
        end = first_death.record.first_line if first_death else self._launch.end
        for series in self._work_of(finding.record):
            is_resumed = series.first_line < line < series.last_line and series.between(line, end) >= RESUMED_STEPS
            is_done = not self._launch.deaths and series.between(line, end) >= 2 and series.is_complete
            is_done = is_done and (series.names_steps or series.first_line < line)
            # A listing or a monitor's table may follow a failure, so a grave error needs more than any new wording.
            is_grave = finding.strength >= Strength.CAUSE or _gives_up(finding)
            is_steps = not is_grave or series.first_line < line or series.names_steps or series.counts
            if is_resumed or is_done or (is_steps and self._progress.shows_work(series, line, end)):
                return not self._may_be_late(finding, series)
        # A layer's own error may be the reason for what fails after it, however much is said in between.
        is_specific = finding.strength >= Strength.CAUSE or (finding.codes and self._ends_badly)
        if is_specific and not finding.record.is_warning and not _is_traceback(finding):
            return False
        if (death := self._launch.death_after(finding.record.line) or self._last_traceback(after=line)) is None:
            return self._progress.has_wordings(GOES_ON_WORDINGS, line, end)
        death = first_death if first_death and death.victim and _is_traceback(finding) else death
        is_same_relay = finding.record.fields.get("prefix_pid") == death.record.fields.get("prefix_pid")
        # No exception that was caught makes a process crash later.
        is_crash = _is_traceback(finding) and death.strength >= Strength.FALLOUT and death.kind == "host"
        is_own = is_same_relay and _may_be_one_writer(finding.record, death.record)
        is_own = is_own and (death.has_own_reason or (is_crash and not death.victim))
        if (
            is_own
            and finding.record.is_warning
            and death.record.shape != EXCEPTION_SHAPE
            and death.kind != finding.kind
        ):
            return True
        return is_own and self._progress.has_wordings(LIVED_ON_WORDINGS, line, death.record.first_line)

    def _is_beside_the_point(self, finding: Finding) -> bool:
        """A program runs on after a warning, and a script after a command. Each explains only some exceptions."""
        record = finding.record
        if not (topics := record.fields.get("explains")) or record.message:
            return False
        later = (each.record for each in self._errors if each.record.line > record.line)
        if errors := [each.fields for each in later if not each.is_warning and "explains" not in each.fields]:
            told = (each.get("message") or each["type"] == "KeyboardInterrupt" for each in errors if "type" in each)
            return any(told) and not any(topic in each for each in errors for topic in topics.split())
        needed = record.fields.get("outlived_by")
        if needed is not None and self._progress.has_wordings(needed, record.line, self._launch.end):
            return True
        if "child_shell" in record.fields and self._progress.work and self._times_said[record.words] >= REPEATED_CALLS:
            return True
        # A job's stderr may hold nothing else to show that Python ran.
        wordings = self._progress.wordings(record.line, self._launch.end, with_warnings=True)
        return any(_PYTHON_WARNS.search(tally.first) for _, tally in wordings)

    @once
    def _times_said(self) -> Counter[str]:
        said: Counter[str] = Counter()
        for each in self._errors:
            said[each.record.words] += each.record.count
        return said

    def _ran_until_stopped(self, finding: Finding) -> bool:
        """A lone process that an error had ended would not be there for a scheduler to stop."""
        record, stop = finding.record, self._launch.death_after(finding.record.line)
        if not (stop and stop.ends_launch and stop.kind == "aborted") or finding.strength >= Strength.CAUSE:
            return False
        is_caught = record.message is not None and record.message.handling == "caught"
        says_more = self._progress.has_wordings(1, record.last_line, stop.record.first_line)
        return (is_caught or finding.closing or "explains" in record.fields) and says_more and self._is_lone_process

    @once
    def _is_lone_process(self) -> bool:
        """Of several, one may fail and leave the others waiting."""
        named = (each.rank is not None or "prefix_pid" in each.fields for each in self._launch.records)
        return not any(named) and not any(each.kind in WAITING_KINDS for each in self._errors)

    def _may_be_late(self, finding: Finding, series: Series) -> bool:
        """A program that gives up flushes its stdout after its last words. Then none of that stands before them."""
        record = finding.record
        is_all_after = series.first_line > record.line and not self._progress.has_wordings(1, 0, record.first_line)
        return is_all_after and _gives_up(finding) and series.may_be_flushed(record.last_line, self._launch.end)

    def _is_outlived_unseen(self, finding: Finding) -> bool:
        """stderr cannot show the steps after an exception that a helper caught, if those went to stdout."""
        if not _is_traceback(finding) or finding.kind != "host" or _gives_up(finding) or self._has_worked:
            return False
        streams = [each for each in self._beside if self._is_of_same_job(each)]
        is_caught = finding.record.message and finding.record.message.handling == "caught"
        is_alive = not self._launch.deaths and not any(each.deaths for each in streams)
        has_steps = any(series.count >= WORK_STEPS for each in streams for series in each.progress.work)
        return bool(is_caught and is_alive and has_steps and finding.strength < Strength.CAUSE)

    def _last_traceback(self, *, after: int) -> Finding | None:
        """One that the log ends in. Frameworks such as Hydra catch it, print it and exit."""
        last = self._final_traceback
        return last if last and last.record.first_line > after else None

    def _ends_in_traceback(self, finding: Finding) -> bool:
        """In a later one; or in this one, which leaves the program nothing to go on with."""
        is_last = _is_traceback(finding) and _gives_up(finding)
        is_last = is_last and not self._progress.has_wordings(1, finding.record.last_line, self._launch.end)
        return is_last or self._last_traceback(after=finding.record.last_line) is not None

    @property
    def _ends_badly(self) -> bool:
        return bool(self._launch.deaths or self._final_traceback)

    @once
    def _final_traceback(self) -> Finding | None:
        last = next((each for each in reversed(self._errors) if _is_traceback(each)), None)
        goes_on = last and self._progress.has_wordings(CLOSING_WORDINGS + 1, last.record.last_line, self._launch.end)
        return None if goes_on else last

    def _work_of(self, record: Record) -> list[Series]:
        """Many jobs print their steps from one process, and those stand for all. Not so if each prints its own."""
        work, rank, pid = self._progress.work, self._owners[record].rank, record.fields.get("prefix_pid")
        rank = record.rank if rank is None else rank
        own = [each for each in work if (each.rank is not None and each.rank == rank) or (each.pid and each.pid == pid)]
        wordings = {each.wording for each in own}
        return [*own, *(each for each in work if each.wording not in wordings)]

    def _ended_well(self, finding: Finding) -> bool:
        """A program that checks nothing exits 0 after any fault, but a test that passes has checked."""
        is_weak = finding.strength < Strength.CAUSE or finding.record.is_warning
        for good in self._good_endings:
            is_later = good.record.file != finding.record.file or good.record.line > finding.record.line
            is_enough = is_weak or (good.ending == "passed" and finding.kind in REFUSALS)
            # A script echoes the status of its last command, which may be a `tee`.
            is_doubtful = "echoed" in good.record.fields and self._last_traceback(after=0) is not None
            if is_later and is_enough and not is_doubtful and _may_be_one_writer(finding.record, good.record):
                return True
        return False

    @once
    def _good_endings(self) -> list[Finding]:
        """A recorded status may be in a file of its own, or in the job's other stream."""
        launches = [self._launch, *(each for each in self._beside if self._is_of_same_job(each))]
        found = (each for launch in launches if not launch.deaths for each in launch.findings if each.is_success)
        return [] if self._launch.deaths else list(found)

    def _is_of_same_job(self, other: Launch) -> bool:
        if other is self._launch:
            return False
        is_status = any(record.fields.get("writer") == "acldiag-run" for record in other.records[-1:])
        return is_status or _stem(other.log.name) == _stem(self._launch.log.name)

    def _is_tolerated(self, finding: Finding) -> bool:
        if finding.tolerated and self._owners[finding.record].is_system:
            jobs = [each for each in self._beside if each is not self._launch]
            return any(each.progress.work for each in jobs) and not any(each.deaths for each in jobs)
        if not finding.tolerated or self._launch.end - self._launch.records[-1].line <= TOLERATED_LINES + 1:
            return False
        return all(each.tolerated or each.closing for each in self._errors)

    def _is_among_last_words(self, finding: Finding) -> bool:
        record, death = finding.record, self._launch.death_after(finding.record.line)
        if not death and finding.is_unrecognised and self._follows_success(record):
            return False
        # A kernel log has no last words, and CANN's helpers log errors in any plog.
        if self._owners[record].is_system or not self._launch.log.passages:
            return False
        # stderr alone does not show how far the job got, if its steps went to stdout.
        if (
            not death
            and not self._has_worked
            and any(self._is_of_same_job(e) and e.progress.work for e in self._beside)
        ):
            return False
        steps = (each for each in self._progress.series.values() if each.first_line < record.line < each.last_line)
        if not death and any(each.moves_on for each in steps):
            return False
        end = death.record.first_line if death else self._launch.end
        return not self._progress.has_wordings(CLOSING_WORDINGS + 1, finding.record.last_line, end)

    def _follows_success(self, record: Record) -> bool:
        """What a script trips over while it tidies up does not undo a recorded success."""
        ended = max((each.record.line for each in self._good_endings if each.record.file == record.file), default=0)
        return bool(ended) and not any(self._progress.shows_work(e, ended, record.line) for e in self._progress.work)

    def _follows_orderly_stop(self, finding: Finding) -> bool:
        if self._has_failed or not (finding.victim or finding.yields) or finding.ending:
            return False
        return any(each.record.line < finding.record.line for each in self._orderly_stops)

    @once
    def _orderly_stops(self) -> list[Finding]:
        return [each for each in self._launch.findings if each.ending == "stopping"][:1]

    @once
    def _has_worked(self) -> bool:
        """In a short extract every error counts."""
        is_long = self._progress.has_wordings(GOES_ON_WORDINGS, 0, self._launch.end)
        return is_long or any(series.count >= RESUMED_STEPS for series in self._progress.work)


def _known(processes: list[Process], baseline: Baseline) -> list[Finding]:
    """The good run's errors are noise, bar a death, and one that it outlived while this job ends in nothing else."""
    errors = [(each, process) for process in processes for each in process.findings if each.strength]
    counting = {each for each, process in errors if not process.has_passed(each.record)}
    known = {each: was for each, _ in errors if (was := baseline.outlived.get(sameness(each))) is not None}
    has_new_reason = any(each.has_own_reason for each in counting.difference(known))
    ended_it = {each for each in counting if each.is_death or (known.get(each) and not has_new_reason)}
    return [each for each in known if each not in ended_it]


def _opening(finding: Finding) -> str:
    """With the function that caught it: the same words from elsewhere are another matter."""
    frames = finding.record.message.frames[:1] if finding.record.message else []
    return f"{wording_of(finding.record.words)[:SAME_CHARACTERS]} {[each.function for each in frames]}"


def _gives_up(finding: Finding) -> bool:
    """By its words, or because what caught it has nothing left to go on with."""
    frames = finding.record.message.frames if finding.record.message else []
    is_outermost = bool(frames) and (frames[0].function in OUTERMOST or not frames[0].own)
    return is_outermost or "gives_up" in finding.record.fields


def _is_traceback(finding: Finding) -> bool:
    return bool(finding.record.message and finding.record.message.frames and finding.record.message.reasons)


def _may_be_one_writer(one: Record, other: Record) -> bool:
    pairs = ((one.rank, other.rank), (one.fields.get("prefix_pid"), other.fields.get("prefix_pid")))
    return all(first == second or None in (first, second) for first, second in pairs)


def _stem(name: str) -> str:
    """The same for a job's two streams: slurm-9.out and slurm-9.err, or stdout.log and stderr.log."""
    return splitext(name)[0].replace("stderr", "stdout").replace("error", "output").replace("err", "out")

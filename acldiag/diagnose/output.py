"""Whether what was saved of a job, such as a dump or a stack, is of another moment than the end of its output."""

from datetime import datetime, timedelta

from acldiag.decode import decoder_for
from acldiag.decode.assembly import assemble
from acldiag.diagnose.causes import Cause
from acldiag.job.process import Process
from acldiag.job.progress import Progress, Series, reader_for
from acldiag.job.runs.run import ANY_ZONE
from acldiag.knowledge import Knowledge
from acldiag.knowledge.stamps import with_year
from acldiag.memo import once
from acldiag.record import Record
from acldiag.scan.output import tallies_in
from acldiag.scan.stamped import time_of
from acldiag.scan.summary import LogSummary

NO_END = 1 << 62
HOUR = timedelta(hours=1)
# Containers mostly run in UTC, and Ascend hosts in China's zone.
USUAL_ZONES = (timedelta(), 8 * HOUR)
# A job goes on for this long, or for a few steps, between the last step that it prints and its last call.
UNPRINTED, UNPRINTED_STEPS = timedelta(minutes=5), 3
# A host runs ahead of its device, and clocks drift.
SAME_MOMENT = timedelta(minutes=1)


class Output:
    """The ordinary lines of a run. Each answer is a reason in words, or None if they show nothing of the kind."""

    def __init__(self, run: list[Process], logs: list[LogSummary], knowledge: Knowledge) -> None:
        self._run, self._logs, self._knowledge = run, logs, knowledge

    def outlived(self, last_call: datetime | None) -> str | None:
        """For a state that looks like a hang. The time of its last call is in UTC, and the output's zone is unknown."""
        working = [each for each in self._progress if each.work]
        if working and all(map(self._ends_in_farewell, working)):
            return "the job's output says that it finished"
        if not last_call or not (span := self._span(utc := last_call.replace(tzinfo=None))):
            return None
        start, end = span
        slack = max(UNPRINTED, UNPRINTED_STEPS * (end - start) / max(each.count for each in self._steps))
        local = last_call.astimezone().utcoffset() or timedelta()
        is_among_steps = any(start - SAME_MOMENT <= utc + zone < end for zone in (*USUAL_ZONES, local))
        may_stop_there = any(_is_in_some_zone(utc, end - zone, slack) for zone in (timedelta(), local))
        return "the job's steps went on after that" if is_among_steps and not may_stop_there else None

    def began_after(self, fault: datetime | None) -> str | None:
        """For a device's fault, which a program that checks nothing outlives. So steps after it clear nothing."""
        if fault and (span := self._span(fault)):
            is_older = fault < span[0] - UNPRINTED and not _is_in_some_zone(fault, span[1], UNPRINTED)
            return "the job's steps began after it" if is_older else None
        if any(each.start and each.has_cann_log() for each in self._run):
            return None
        ends = [(each, max(each.work, key=_last_line)) for each in self._progress if each.work]
        are_over = [last.is_complete or each.has_wordings(1, last.last_line, NO_END) for each, last in ends]
        is_in_order = all(are_over) if are_over else any(map(self._ends_in_farewell, self._progress))
        return "the job's output has no dates, and ends with no error" if is_in_order else None

    @once
    def _progress(self) -> list[Progress]:
        reader = reader_for(decoder_for(self._knowledge))
        # A log that makes no process is this run's, unless another's is known by it.
        files = {file for process in self._run for file in process.files}
        logs = (log for log in self._logs if log.passages and (log.name in files or not log.folds))
        return [Progress(tallies_in(log.passages), reader) for log in logs]

    @once
    def _steps(self) -> list[Series]:
        """A monitor goes on printing while the job hangs."""
        return [series for progress in self._progress for series in progress.work if series.names_steps]

    def _ends_in_farewell(self, progress: Progress) -> bool:
        """A rank that says so for itself may have left the others waiting."""
        if not (last := progress.last_said(NO_END, None)) or any(each.last_line > last[0] for each in progress.work):
            return False
        text, is_own = last[1].text, not last[1].head.keys().isdisjoint(("prefix_rank", "rank", "worker_rank"))
        return not is_own and "farewell" in self._knowledge.grammar.facts_in(text)

    def _span(self, near: datetime) -> tuple[datetime, datetime] | None:
        """From the first step to the last."""
        reader = reader_for(decoder_for(self._knowledge))
        lines = (line for series in self._steps for line in (series.tallies[0].first, series.tallies[-1].last))
        stamps = (time_of(assemble(Record("", 0, "", "step"), dict(reader.read(line).head))) for line in lines)
        times = [with_year(stamp, near) for stamp in stamps if stamp]
        return (min(times), max(times)) if times else None


def without_old_dumps(causes: list[Cause], output: Output) -> tuple[list[Cause], list[str]]:
    """A kernel's dump stays in its folder through all later runs. Also returns a note on those that were left out."""
    records = [event.lead.record for cause in causes for event in (cause.event, *cause.alike, *cause.victims)]
    if not records or not all("dumped_tensors" in record.fields for record in records):
        return causes, []
    newest = max(records, key=lambda record: record.time or datetime.max)
    if reason := output.began_after(newest.time):
        return [], [f"a kernel failed and left {newest.file}, which is taken for an earlier run's: {reason}"]
    return causes, []


def _is_in_some_zone(moment: datetime, end: datetime, slack: timedelta) -> bool:
    """Whether it is at the end, or up to `slack` later, on a clock that is whole hours off."""
    return abs(moment - end) <= ANY_ZONE and (moment - end + SAME_MOMENT) % HOUR <= slack + SAME_MOMENT


def _last_line(series: Series) -> int:
    return series.last_line

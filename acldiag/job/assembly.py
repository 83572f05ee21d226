"""Sorts the logs into runs of processes whose errors have their fates."""

from bisect import insort
from typing import NamedTuple

from acldiag.decode import decoder_for
from acldiag.findings.finding import Finding, finding_of
from acldiag.job.fate import settle
from acldiag.job.identity import join
from acldiag.job.last_words import last_words
from acldiag.job.noise import NO_NOISE, Baseline, Noise, Sameness, sameness, settings_of, silenced
from acldiag.job.process import Fate, Process
from acldiag.job.progress import reader_for
from acldiag.job.runs.folders import superseded
from acldiag.job.runs.launches import Launch, launches_of
from acldiag.job.runs.lives import lives
from acldiag.job.runs.splitting import split_runs
from acldiag.job.runs.system_logs import place
from acldiag.job.timeline import Timeline
from acldiag.job.writers import disown_shared_relays, writers
from acldiag.knowledge import Knowledge
from acldiag.record import Record
from acldiag.scan.summary import Summary

MOST_EARLIER_RUNS = 100


class Job(NamedTuple):
    records: list[Record]
    findings: dict[Record, Finding]
    timeline: Timeline
    launches: dict[Record, Launch]
    latest: list[Process]
    beside: list[Process]
    """Faults in kernel logs that are not old, but not the latest run's cause either."""
    earlier: list[list[Process]]
    """Those that failed, latest first."""
    files: list[str]
    silenced: list[Record]


def job_of(summary: Summary, knowledge: Knowledge, noise: Noise = NO_NOISE) -> Job:
    logs = [(log, log.records()) for log in sorted(summary.logs, key=lambda log: log.name)]
    quiet = [each for _, of_log in logs for each in sorted(silenced(of_log, knowledge, noise.window), key=_line)]
    if gone := set(quiet):
        logs = [(log, [record for record in of_log if record not in gone]) for log, of_log in logs]
    findings = {each: found for _, of_log in logs for each in of_log if (found := finding_of(each, knowledge))}
    reader, envelopes = reader_for(decoder_for(knowledge)), decoder_for(knowledge).envelopes
    for log, of_log in logs:
        for record in list(last_words(log, of_log, findings, reader, knowledge)):
            if noise.window.is_ignored(record.text) or silenced([record], knowledge, noise.window):
                quiet.append(record)
            elif finding := finding_of(record, knowledge):
                findings[record] = finding
                insort(of_log, record, key=_line)
    records, timeline = [record for _, of_log in logs for record in of_log], Timeline(logs)
    failures = {record for record, finding in findings.items() if finding.strength and not finding.closing}

    def processes_of(launches: list[Launch]) -> list[Process]:
        parts = (writers(each, knowledge.grammar, envelopes.of_path(each.log.name)) for each in launches)
        joined = join([part for of_launch in parts for part in of_launch])
        processes = [life for process in joined for life in lives(process, failures, timeline)]
        for process in processes:
            process.findings = [findings[record] for record in process.records if record in findings]
        settle(processes, launches, timeline, noise.baseline)
        return processes

    folders: dict[str, list[Launch]] = {prefix: [] for prefix in superseded(logs, timeline)}
    current: list[Launch] = []
    over: list[list[Launch]] = []
    for log, of_log in logs:
        disown_shared_relays(of_log)
        *earlier, last = launches_of(log, of_log, findings, timeline, reader)
        over += ([launch] for launch in reversed(earlier))
        next((folders[prefix] for prefix in folders if log.name.startswith(prefix)), current).append(last)
    over += folders.values()
    processes = processes_of(current)
    kernel_logs = {file for process in processes if process.is_system for file in process.files}
    has_job_log = len(kernel_logs) < len(logs) or any(each.has_failed() and not each.is_system for each in processes)
    latest, beside, before = place(split_runs(processes), processes, has_job_log=has_job_log)
    before += map(processes_of, over[:MOST_EARLIER_RUNS])
    failed = [run for run in before if any(process.has_failed() for process in run)][:MOST_EARLIER_RUNS]
    launches = {record: each for of_run in (current, *over) for each in of_run for record in each.records}
    return Job(records, findings, timeline, launches, latest, beside, failed, [log.name for log, _ in logs], quiet)


def baseline_of(summary: Summary, knowledge: Knowledge) -> Baseline:
    """Launches before the good one failed, so their errors are no noise."""
    outlived: dict[Sameness, bool] = {}
    for process in (job := job_of(summary, knowledge)).latest + job.beside:
        for finding in (each for each in (*process.passed, *process.findings) if each.strength):
            went_on = process.fates.get(finding.record) is Fate.SURVIVED
            outlived[sameness(finding)] = went_on and outlived.get(sameness(finding), True)
    return Baseline(outlived, settings_of(summary))


def _line(record: Record) -> int:
    return record.line

"""Words a cause as an incident."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any, TypeVar

from acldiag.diagnose.account import account_of
from acldiag.diagnose.causes import Cause, Ranking
from acldiag.diagnose.events import Event, is_primary
from acldiag.diagnose.facts import facts_of
from acldiag.diagnose.kernel import Kernels
from acldiag.diagnose.place import locate, where_of_process
from acldiag.diagnose.versions import CLASH_KINDS, Clash, clashes
from acldiag.findings.finding import Finding, refilled
from acldiag.job.assembly import Job
from acldiag.job.process import Fate, Process
from acldiag.job.runs.launches import may_be_caught
from acldiag.knowledge import Knowledge
from acldiag.knowledge.codes import domain_of
from acldiag.knowledge.terms import Strength
from acldiag.memo import once
from acldiag.record import Record
from acldiag.report import Evidence, Fallout, Incident, Remedy, Where
from acldiag.wording import named_ranks, plural

MOST_EVIDENCE = 6
MOST_CODES = 12
LONGEST_NOTE = 200
SAME_MOMENT = timedelta(minutes=45)
ASYNCHRONOUS = "launches are asynchronous, so a traceback or a file and line shows only where it was noticed"
STICKY = "it is sticky: later calls in this process fail too, until it restarts"
BUNDLE = "Pack the logs for the report: acldiag bundle PATH... -o report.tar.gz"

T = TypeVar("T")


class Wording:
    def __init__(self, knowledge: Knowledge, job: Job, ranking: Ranking) -> None:
        self._knowledge, self._job, self._timeline, self._ranking = knowledge, job, job.timeline, ranking
        self._kernels = Kernels(knowledge, job)

    @once
    def _facts(self) -> dict[str, Any]:
        return facts_of(self._job, self._knowledge)

    @once
    def _clashes(self) -> list[Clash]:
        return list(clashes(self._facts, self._knowledge))

    def incident(self, cause: Cause) -> Incident:
        event = cause.event
        where, locators = self._place(cause)
        account = account_of(cause, self._job)
        frame = account.frame and f"{account.frame.file}:{account.frame.line}"
        values = {"frame": frame or "the place that raised it", "own_frame": frame, "has_frame": bool(frame)}
        found = self._clashes if event.lead.kind in CLASH_KINDS else []
        values["clash"] = found[0].remedy if found else ""
        lead = refilled(event.lead, self._knowledge, vars(where) | values, self._facts)
        same = [*event.same, *(each for other in cause.alike[:3] for each in (other.lead, *other.same))]
        telling = sorted(filter(is_primary, same), key=lambda finding: -finding.strength)
        distinct = {each.record.shape: each.record for each in telling[::-1] if each.record.shape != lead.record.shape}
        others = map(Evidence.of, (*lead.evidence, *locators, *reversed(distinct.values())))
        is_final = any(map(_is_final, (event, *cause.alike, *cause.victims)))
        launch = self._job.launches.get(lead.record)
        is_in_doubt = bool(launch and launch.progress.work and all(map(may_be_caught, (lead, *launch.deaths))))
        is_in_plog = lead.record.fields.get("head") == "cann" and not (launch and launch.progress.work)
        incident = Incident(
            lead.kind,
            lead.title,
            lead.action,
            lead.confidence,
            lead.because or f"the log reports that {self._knowledge.kinds.meaning[lead.kind]}",
            runtime=next((each.runtime for each in (lead, *same, *event.later) if each.runtime), None),
            where=where,
            codes=self._codes(event, telling),
            evidence=_each_line_once([*account.quotes, *others])[:MOST_EVIDENCE],
            fallout=_each_title_once([*self._victims(cause), *self._own_fallout(event)]),
            remedies=list(lead.remedies) or [Remedy("Collect the logs of every process of the job, and triage them.")],
            collect=list(lead.collect),
            notes=_unique(
                [
                    *_other_deaths(cause),
                    *(clash.note for clash in found),
                    *lead.notes,
                    *_spread(cause),
                    *_model_notes([lead, *event.same]),
                ]
            ),
            reason=account.reason,
            frames=account.frames,
            operator=where.kernel or account.operator,
            is_final=is_final,
            may_clear=is_in_doubt if is_final else not is_in_plog,
        )
        views = [other.process for other in cause.alike[:3] if _is_another_view(event, other)]
        self._kernels.describe(incident, lead.record, [event.process, *views])
        self._qualify(incident, cause)
        return incident

    def _place(self, cause: Cause) -> tuple[Where, list[Record]]:
        """What the event's own lines leave open, another view of it may give."""
        event = cause.event
        where, locators = locate(event, self._knowledge)
        views = [locate(other, self._knowledge)[0] for other in cause.alike[:3] if _is_another_view(event, other)]
        if event.process.is_system and isinstance(cause.blamed, Process):
            views.append(where_of_process(cause.blamed))
        for view in views:
            known = {name: value for name, value in vars(where).items() if value is not None}
            where = replace(view, **known | event.lead.place)
        return where, locators

    def _qualify(self, incident: Incident, cause: Cause) -> None:
        event, doubts = cause.event, []
        if event.lead.record in event.process.guessed:
            doubts.append("the decisive line names no process; it is placed by the lines around it")
        if event.process.rank_is_local and incident.where.rank is not None and "rank" not in event.lead.place:
            doubts.append("the rank is the one printed in a group or on one host, and may differ from the job-wide one")
        if event.process.is_system and not self._coincides(cause):
            doubts.append("no clock ties this kernel log line to the job; check that it is from the same moment")
        if doubts and incident.confidence == "proven":
            incident.confidence = "likely"
        incident.notes += doubts
        if incident.where.kernel:
            is_settled = incident.confidence == "proven" and incident.action != "collect-more"
            incident.collect = [text for text in incident.collect if not is_settled and "kernel_name" not in text]
        if incident.kind == "runtime-bug" and not any("acldiag bundle" in each.text for each in incident.remedies):
            incident.remedies.append(Remedy(BUNDLE))

    def _coincides(self, cause: Cause) -> bool:
        others = [each for each in (*cause.alike, *cause.victims) if not each.process.is_system]
        own = self._timeline.own.get(cause.event.lead.record)
        times = filter(None, (self._timeline.near.get(each.lead.record) for each in others))
        return not others or (own is not None and any(abs(time - own) <= SAME_MOMENT for time in times))

    def _codes(self, event: Event, telling: list[Finding]) -> list[str]:
        """The cause's own, inner first, with those that the same process shows them surfacing as."""
        tables, advice = self._knowledge.codes, self._knowledge.advice
        describe_one = self._knowledge.kinds.describe_one_event
        own = [id for id in event.lead.codes if advice.get(id).strength > Strength.GENERIC]
        shared = (id for each in telling for id in each.codes if advice.get(id).strength >= Strength.CAUSE)
        codes = _unique([*own, *(id for id in shared if describe_one(advice.get(id).kind or "", event.lead.kind))])
        stated = {id for finding in event.process.findings for id in finding.record.codes}
        nearby = _unique(id for each in event.same for id in each.codes)
        codes = (
            codes or [id for id in nearby if advice.get(id).strength > Strength.GENERIC] or event.lead.codes or nearby
        )
        codes = _unique([*codes, *sorted(outer for id in codes for outer in tables.chain(id) & stated)])
        return sorted(codes, key=lambda id: (domain_of(id) == "aicore", -len(tables.chain(id))))[:MOST_CODES]

    def _victims(self, cause: Cause) -> Iterator[Fallout]:
        groups: dict[str, list[Event]] = defaultdict(list)
        for victim in cause.victims:
            groups[victim.lead.kind].append(victim)
        for victims in sorted(groups.values(), key=lambda victims: -len(victims)):
            findings = [finding for each in victims for finding in (each.lead, *each.same, *each.later)]
            title, rank = self._common_title([victim.lead for victim in victims]), cause.event.process.rank
            if cause.is_awaited and rank is not None and victims[0].lead.kind == "communication":
                title = f"timed out: their waits lead to rank {rank}, so a longer timeout will not help"
            yield Fallout(
                title,
                _unique(id for finding in findings for id in finding.record.codes)[:MOST_CODES],
                len(victims),
                sorted({each.process.rank for each in victims if each.process.rank is not None}),
                self._ranking.because(victims[0], cause.event),
                self._delay(cause.event, victims),
            )

    def _own_fallout(self, event: Event) -> Iterator[Fallout]:
        groups: dict[str, list[Finding]] = defaultdict(list)
        for finding in (each for each in event.later if not each.ending):
            groups[finding.kind if is_primary(finding) else "unknown"].append(finding)
        ranks = [] if event.process.rank is None else [event.process.rank]
        for kind, findings in sorted(groups.items(), key=lambda group: group[0] == "unknown"):
            relation = self._knowledge.kinds.relation(kind, event.lead.kind, "process")
            count = _count(findings)
            if kind == "unknown" and count < 3 and not any(finding.record.codes for finding in findings):
                continue
            yield Fallout(
                self._common_title(findings)
                if kind != "unknown"
                else f"{plural(count, 'more error')} in the same process",
                _unique(id for finding in findings for id in finding.record.codes)[:MOST_CODES],
                count,
                ranks,
                relation.because if relation else "each layer that a failure passes through reports it again",
            )

    def _common_title(self, findings: list[Finding]) -> str:
        first = max(findings, key=lambda finding: finding.strength)
        alike = {finding.title for finding in findings if finding.signature == first.signature}
        if len(alike) == 1 or first.signature is None:
            return first.title
        plain = (title for title in self._knowledge.signatures[first.signature].titles if "{" not in title)
        return next(plain, self._knowledge.kinds.meaning[first.kind])

    def _delay(self, cause: Event, victims: list[Event]) -> float | None:
        def clock(event: Event) -> tuple[str, str | None, object]:
            return event.process.site, event.process.host, event.lead.record.fields.get("clock")

        start = self._timeline.own.get(cause.lead.record)
        times = [self._timeline.own.get(each.lead.record) for each in victims if clock(each) == clock(cause)]
        delays = [(time - start).total_seconds() for time in times if time and start and time > start]
        return min(delays) if delays and "rank" not in cause.lead.place else None


def _is_another_view(event: Event, other: Event) -> bool:
    """Whether one of the two names no process, so that both may be the same."""
    return (
        any(each.process.pid is None and each.process.rank is None for each in (event, other))
        and (None in (event.process.host, other.process.host) or event.process.host == other.process.host)
        and event.process is not other.process
        and not (event.process.is_system and other.process.is_system)
    )


def _count(findings: list[Finding]) -> int:
    """stdout repeats what the plog says, so only the file that says it most counts."""
    counts: Counter[str] = Counter()
    for finding in findings:
        counts[finding.record.file] += finding.record.count
    return max(counts.values(), default=0)


def _is_final(event: Event) -> bool:
    """A failed task and a collective's timeout are not outlived either."""
    findings = (each for each in (event.lead, *event.same, *event.later) if each.strength >= Strength.FALLOUT)
    has_stopped = any(
        each.asynchronous or each.sticky or each.runtime or "wait" in each.record.fields for each in findings
    )
    return has_stopped or Fate.FATAL in event.process.fates.values()


def _other_deaths(cause: Cause) -> Iterator[str]:
    """A rerun needs these fixed too, unless a fault of the device or a lost peer brought them about."""
    lead = cause.event.lead
    if lead.is_lasting or not lead.is_death or not lead.has_own_reason or not lead.record.message:
        return
    events = (cause.event, *cause.alike, *cause.victims)
    findings = (each for event in events for each in (event.lead, *event.same, *event.later))
    deaths = (
        each.record.message
        for each in findings
        if each.is_death and (each.kind == "host" or each.is_read) and not each.victim and not each.ending
    )
    types = {reason.text.partition(":")[0] for reason in lead.record.message.reasons}
    for message in deaths:
        if message and message.reasons and types.isdisjoint(each.text.partition(":")[0] for each in message.reasons):
            yield f"another process died of {textwrap.shorten(message.reasons[-1].text, LONGEST_NOTE)}"
            return


def _spread(cause: Cause) -> Iterator[str]:
    event = cause.event
    others = {each.process for each in cause.alike if not _is_another_view(event, each)} - {event.process}
    if ranks := {process.rank for process in others if process.rank is not None} - {event.process.rank}:
        yield f"the same failure shows on {named_ranks(ranks)}"
    elif others:
        yield f"the same failure shows in {plural(len(others), 'other process', 'other processes')}"
    repeats = [each for each in event.same if each.record.shapes == event.lead.record.shapes]
    if (count := _count([event.lead, *repeats])) > 2:
        yield f"the decisive line stands {count:,} times; this is the first"


def _model_notes(findings: list[Finding]) -> Iterator[str]:
    if any(finding.asynchronous for finding in findings):
        yield ASYNCHRONOUS
    if any(finding.sticky for finding in findings):
        yield STICKY


def _each_title_once(fallout: list[Fallout]) -> list[Fallout]:
    """Two logs that name no process may both report one event."""
    seen = [(each.title, each.ranks) for each in fallout]
    return [each for index, each in enumerate(fallout) if seen.index(seen[index]) == index]


def _each_line_once(lines: list[Evidence]) -> list[Evidence]:
    first: dict[tuple[str, int, str], Evidence] = {}
    for each in lines:
        first.setdefault((each.file, each.line, each.text[:40]), each)
    return list(first.values())


def _unique(items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))

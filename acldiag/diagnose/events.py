"""Makes one event of a process's findings: the line that leads, and the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from acldiag.decode.recorder import EXCEPTION_SHAPE
from acldiag.findings.finding import Finding
from acldiag.job.process import Fate, Process
from acldiag.job.timeline import Timeline
from acldiag.knowledge.kinds import Kinds
from acldiag.knowledge.terms import WAITING_KINDS, Strength
from acldiag.record import Record


@dataclass(eq=False)
class Event:
    process: Process
    lead: Finding
    same: list[Finding] = field(default_factory=list)
    """Other descriptions of it, and repeats."""
    later: list[Finding] = field(default_factory=list)

    @property
    def is_fatal(self) -> bool:
        """Whether its process is known to have died. A kernel log only tells of others."""
        return self.process.is_system or Fate.FATAL in self.process.fates.values()


def weight(finding: Finding) -> tuple[bool, Strength]:
    """A wrapper weighs less than anything that a process said itself."""
    return not finding.yields and (finding.strength > Strength.ECHO or not finding.victim), finding.strength


def raises_incident(finding: Finding) -> bool:
    return finding.strength >= (Strength.CAUSE if finding.record.is_warning else Strength.ECHO)


def is_primary(finding: Finding) -> bool:
    return weight(finding) >= (True, Strength.CAUSE)


def events_of(process: Process, kinds: Kinds, timeline: Timeline) -> list[Event]:
    """Usually one. A second cause that the first cannot explain is an event of its own."""
    findings = _in_order([finding for finding in process.findings if finding.strength], timeline)
    events: list[Event] = []
    while any(map(raises_incident, findings)):
        event, rest = Event(process, _lead(findings, process, kinds)), []
        for finding in findings:
            if finding is event.lead:
                continue
            if is_primary(finding) and _is_independent(finding, event.lead, kinds):
                rest.append(finding)
            elif kinds.describe_one_event(finding.kind, event.lead.kind):
                event.same.append(finding)
            else:
                event.later.append(finding)
        events.append(event)
        findings = rest
    return events


def _in_order(findings: list[Finding], timeline: Timeline) -> list[Finding]:
    """Within a file by line, since one file may mix clocks; the files by their first finding."""
    first: dict[str, tuple[datetime, str, int]] = {}
    for finding in sorted(findings, key=lambda finding: finding.record.line):
        first.setdefault(finding.record.file, timeline.order(finding.record))
    return sorted(findings, key=lambda finding: (first[finding.record.file], *_inward(finding.record)))


def _inward(record: Record) -> tuple[int, int, int]:
    """Within a message, the innermost reason comes first."""
    lines = [reason.line for reason in record.message.reasons] if record.message else []
    return record.first_line, lines.index(record.line) if record.line in lines else len(lines), record.line


def _lead(findings: Sequence[Finding], process: Process, kinds: Kinds) -> Finding:
    findings = _without_later_waits(findings, process)
    candidates = list(filter(is_primary, findings))
    if not candidates:
        heaviest = max(weight(finding) for finding in findings if raises_incident(finding))
        candidates = [finding for finding in findings if weight(finding) == heaviest]
        # Of equals, an exception that nothing caught beats one that something may have.
        if any(process.is_fatal(each) and not each.ending for each in candidates):
            candidates = [each for each in candidates if process.is_fatal(each) or each.record.message is None]
        # What fails after a death is its consequence, however well a rule knows it.
        if died := next((each for each in candidates if each.is_death and not each.victim), None):
            candidates = [each for each in candidates if not (each.is_death and is_after(each, died))]
    # The best of each kind; of equals, the first.
    best: dict[str, Finding] = {}
    for finding in candidates:
        if finding.kind not in best or _telling(finding) > _telling(best[finding.kind]):
            best[finding.kind] = finding
    roots = [each for each in best.values() if not any(_explains(other, each, kinds) for other in best.values())]
    lead = max(roots or best.values(), key=lambda finding: finding.strength)
    alike = [each for each in best.values() if lead.kind in kinds.lineage(each.kind)]
    return max(alike, key=lambda finding: (len(kinds.lineage(finding.kind)), finding.strength))


def is_after(one: Finding, other: Finding) -> bool:
    return one.record.file == other.record.file and one.record.first_line > other.record.last_line


def _without_later_waits(findings: Sequence[Finding], process: Process) -> Sequence[Finding]:
    """Ranks with no prefix pass for one process. Once one has died of a reason of its own, it waits for nobody."""
    died = next((each for each in findings if process.is_fatal(each) and each.record.message and not each.victim), None)
    if died is None or died.kind in (*WAITING_KINDS, "unknown", "aborted") or died.ending or died.yields:
        return findings

    def is_of_another(finding: Finding) -> bool:
        record, is_later = finding.record, is_after(finding, died)
        return finding.kind in WAITING_KINDS and (
            is_later or (finding.victim and record.message is not died.record.message)
        )

    return [each for each in findings if not is_of_another(each)]


def _telling(finding: Finding) -> tuple[Strength, bool, bool, bool]:
    is_particular = finding.is_read or (finding.record.shape != EXCEPTION_SHAPE and not finding.ending)
    return finding.strength, finding.confidence == "proven", finding.signature is not None, is_particular


def _explains(cause: Finding, effect: Finding, kinds: Kinds) -> bool:
    """A mutual edge explains nothing; strength and order settle it."""
    forward = kinds.relation(effect.kind, cause.kind, "process")
    return bool(forward and not kinds.relation(cause.kind, effect.kind, "process"))


def _is_independent(finding: Finding, lead: Finding, kinds: Kinds) -> bool:
    if finding.kind == "unknown":
        return False
    if kinds.describe_one_event(finding.kind, lead.kind):
        one, other = finding.record, lead.record
        is_comparable = one.fields.get("device_space") == other.fields.get("device_space")
        return is_comparable and one.shape == other.shape and one.device != other.device
    pairs = ((finding, lead), (lead, finding))
    is_related = any(kinds.relation(effect.kind, cause.kind, "process") for effect, cause in pairs)
    return not is_related and not {kinds.lineage(finding.kind)[1]} & (set(kinds.lineage(lead.kind)) - {"unknown"})

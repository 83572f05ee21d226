"""Sorts a run's events into independent causes and their victims."""

from dataclasses import dataclass, field
from typing import Any

from acldiag.diagnose.events import Event, is_after, is_primary, weight
from acldiag.job.process import Process, may_be_one_host
from acldiag.job.roster import Absent
from acldiag.job.timeline import Timeline
from acldiag.knowledge.kinds import Kinds
from acldiag.knowledge.terms import WAITING_KINDS, Strength

MOST_CAUSES = 50


@dataclass(eq=False)
class Cause:
    event: Event
    alike: list[Event] = field(default_factory=list)
    """The same failure in other processes, or as another log saw it."""
    victims: list[Event] = field(default_factory=list)
    blamed: Process | Absent | None = None
    """Who failed, where the event is only a report of it: the end of the waits, or whom a kernel log's fault hit."""
    fellows: list[Process | Absent] = field(default_factory=list)
    """Others that the waits end at."""
    is_awaited: bool = False
    """Other ranks' waits lead to this one."""


class Ranking:
    def __init__(self, kinds: Kinds, timeline: Timeline) -> None:
        self._kinds, self._timeline = kinds, timeline

    def causes(self, events: list[Event]) -> list[Cause]:
        events = sorted(events, key=self._order)
        candidates = self._candidates(events)
        # One event of each kind and host stands for its like, which keeps this linear in the number of ranks.
        typical = {
            (each.lead.kind, each.lead.kind == "hardware" and each.process.host): each for each in candidates[::-1]
        }
        roots = [each for each in candidates if not any(self._explains(other, each) for other in typical.values())]
        causes: list[Cause] = []
        for event in roots or candidates:
            if same := next((cause for cause in causes if self._is_one(cause.event, event)), None):
                same.alike.append(event)
            elif len(causes) < MOST_CAUSES:
                causes.append(Cause(event))
            else:
                causes[-1].alike.append(event)
        placed = set(roots or candidates)
        for event in events:
            if event not in placed:
                self._attach(event, causes)
        return causes

    def because(self, victim: Event, cause: Event) -> str:
        relation = self._kinds.relation(victim.lead.kind, cause.lead.kind, _scope(victim, cause))
        return relation.because if relation else "when one process of a job fails, the others go down with it"

    def _order(self, event: Event) -> tuple[Any, ...]:
        """By fate, strength of evidence and time. A kernel log names no rank or kernel, so it comes second."""
        lead = event.lead
        counts, strength = weight(lead)
        depth = len(self._kinds.lineage(lead.kind))
        is_second_hand = event.process.is_system and lead.kind not in ("hardware", "host")
        is_nameless = event.process.pid is None and event.process.rank is None
        # Among mere exceptions, a worker's logged one often precedes its driver's fatal one.
        is_open = is_primary(lead) and not event.is_fatal
        standing = not counts, not is_primary(lead), lead.victim, is_open, -strength, -depth, is_second_hand
        return *standing, not event.process.failed_first(by_name=True), *self._timeline.order(lead.record), is_nameless

    def _candidates(self, events: list[Event]) -> list[Event]:
        primaries = [event for event in events if is_primary(event.lead)]
        if any(event.lead.kind not in WAITING_KINDS for event in primaries):
            return primaries
        waits = primaries or [event for event in events if event.lead.kind in WAITING_KINDS]
        if waits:
            waits = sorted(waits, key=lambda event: self._timeline.order(event.lead.record))
            first_in = {event.lead.record.file: event for event in reversed(waits)}
            unexplained = [event for event in waits if not event.lead.victim]
            if dead := [event for event in events if _died_alone(event, unexplained)]:
                return dead[:1]
            is_weak = all(event.lead.strength < Strength.MECHANISM for event in waits)
            pairs = ((event, first_in.get(event.lead.record.file, waits[0])) for event in events)
            if failed := [event for event, wait in pairs if self._failed_before(event, wait, if_unknown=is_weak)]:
                return failed
        return primaries or events[:1]

    def _failed_before(self, event: Event, wait: Event, *, if_unknown: bool) -> bool:
        """A rank that dies of a mere exception, and waits for nobody, is what the others wait for."""
        lead = event.lead
        if weight(lead) != (True, Strength.FALLOUT) or lead.kind == "unknown":
            return False
        if _waits(event):
            return False
        if lead.record.file == wait.lead.record.file:
            return lead.record.line < wait.lead.record.line and (event.process.rank is not None or lead.kind == "host")
        own, theirs = (self._timeline.near.get(each.lead.record) for each in (event, wait))
        if own and theirs and event.process.site == wait.process.site:
            return own <= theirs
        return event.process.rank is not None and (if_unknown or wait.lead.action == "collect-more")

    def _explains(self, cause: Event, effect: Event) -> bool:
        scope = _scope(cause, effect)
        if not self._kinds.relation(effect.lead.kind, cause.lead.kind, scope):
            return False
        is_mutual = self._kinds.relation(cause.lead.kind, effect.lead.kind, scope)
        return not is_mutual or self._tie_break(cause) < self._tie_break(effect)

    def _tie_break(self, event: Event) -> tuple[Any, ...]:
        """Of a stall and a failed collective, a stall in a process that waits for no peer comes first."""
        stalls_alone = event.lead.kind == "hang" and not any(each.kind == "communication" for each in event.later)
        return -event.lead.strength, not stalls_alone, event.lead.kind == "hang", self._order(event)

    def _is_one(self, cause: Event, other: Event) -> bool:
        if not self._kinds.describe_one_event(cause.lead.kind, other.lead.kind):
            return False
        if cause.lead.kind in WAITING_KINDS:
            return True
        if cause.lead.kind == "hardware":
            return _scope(cause, other) != "job"
        kernels = [{record.kernel for record in each.process.records} - {None} for each in (cause, other)]
        is_named = all(each.process.pid or each.process.rank is not None for each in (cause, other))
        is_other_mechanism = other.lead.signature != cause.lead.signature and other.lead.strength == Strength.MECHANISM
        return bool(kernels[0] & kernels[1]) or not (all(kernels) or (is_named and is_other_mechanism))

    def _attach(self, event: Event, causes: list[Cause]) -> None:
        for cause in causes:
            if event.lead.victim and not cause.event.lead.victim:
                continue
            if event.lead.kind not in (*WAITING_KINDS, "unknown") and self._is_one(cause.event, event):
                cause.alike.append(event)
                return
        explaining = (cause for cause in causes if self._explains(cause.event, event))
        next(explaining, causes[0]).victims.append(event)


def _waits(event: Event) -> bool:
    if event.lead.kind in WAITING_KINDS:
        return True
    has_died = event.process.is_fatal(event.lead) and not event.lead.ending
    waits = (each for each in event.later if each.kind in WAITING_KINDS and each.strength > Strength.GENERIC)
    if not has_died:
        return any(waits)
    return any(
        not is_after(each, event.lead) and each.record.message is not event.lead.record.message for each in waits
    )


def _died_alone(event: Event, waits: list[Event]) -> bool:
    """Its launcher names it as the first, or all the others have only lost a peer. `waits` are those that have not."""
    lead, among_victims = event.lead, not waits
    if lead.victim or _waits(event):
        return False
    if "restarted" in lead.record.fields and all(is_after(each.lead, lead) for each in waits):
        return True
    if event.process.failed_first():
        return among_victims or (not lead.yields and not lead.is_unrecognised)
    return among_victims and event.is_fatal and lead.strength >= Strength.FALLOUT


def _scope(one: Event, other: Event) -> str:
    """The narrowest that they may share. Lines that name no process may be those of the other one."""
    first, second = one.process, other.process
    if not may_be_one_host(first.host, second.host):
        return "job"
    if first is second or any(each.pid is None and each.rank is None for each in (first, second)):
        return "process"
    return "host"


def process_hit(cause: Cause, run: list[Process]) -> Process | None:
    """The one whose pid the line gives, or else the only rank on that host that failed without waiting."""
    system, lead = cause.event.process, cause.event.lead
    if not system.is_system:
        return None
    here = [each for each in run if not each.is_system and may_be_one_host(each.host, system.host)]
    named = [process for process in here if process.pid and process.pid == lead.record.pid]
    failed = {
        event.process
        for event in (*cause.alike, *cause.victims)
        if event.lead.kind not in (*WAITING_KINDS, "unknown") and event.process.rank is not None
    }
    found = named or list(failed.intersection(here))
    return found[0] if len(found) == 1 else None

"""Where an event happened. The decisive line often has no ids; its neighbours do."""

from dataclasses import replace

from acldiag.diagnose.events import Event
from acldiag.job.process import Process, is_device_side, task_of
from acldiag.knowledge import Knowledge
from acldiag.record import Record
from acldiag.report import Where

# Failures of other kinds happen in a call, and a task that failed later is not their place.
_TASK_KINDS = frozenset(
    ("bad-address", "kernel-assert", "kernel-fault", "hang", "hardware", "communication", "unknown")
)


def where_of_process(process: Process) -> Where:
    device, space = process.device()
    return Where(process.host, process.rank, process.pid, device=device, device_space=space)


def locate(event: Event, knowledge: Knowledge) -> tuple[Where, list[Record]]:
    """The place, and the lines that give it."""
    lead, where = event.lead.record, where_of_process(event.process)
    locator = _locator(event, knowledge)
    same_task = [each for each in event.process.records if task_of(locator) and task_of(each) == task_of(locator)]
    lines = [locator, lead, *same_task, *(finding.record for finding in event.same)]
    # A callback's task id holds the wrap count; the plog's is the one that other lines use.
    tasks = [record.task for record in (locator, *same_task) if record.task is not None]
    where.stream, where.task = locator.stream, min(tasks, default=None)
    where.kernel = next((record.kernel for record in lines if record.kernel), None)
    where.pci = next((str(record.fields["pci"]) for record in lines if "pci" in record.fields), None)
    own = (record for record in lines[:3] if record is lead or record not in event.process.guessed)
    threads = (record.thread for record in own if record.thread and not is_device_side(record))
    where.thread = next(threads, None)
    where.time = next((record.time for record in (lead, *lines) if record.time), None)
    for space in ("driver", "user"):
        devices = [record.device for record in lines if record.fields.get("device_space") == space]
        if devices or where.device_space == space:
            where.device, where.device_space = devices[0] if devices else where.device, space
            break
    if event.process.is_system:
        where.pid = next((record.pid for record in lines if record.pid), None)
    elif lead.pid == where.pid and is_device_side(lead) and "device_pid" not in lead.fields:
        where.pid = None
    operators = [record for record in same_task if "op" in record.fields and record.shape == "exception-record"]
    where.pid = lead.fields.get("worker_pid", where.pid)
    return replace(where, **event.lead.place), [locator, *operators[:1]]


def _locator(event: Event, knowledge: Knowledge) -> Record:
    lead = event.lead.record
    if event.lead.kind not in _TASK_KINDS and task_of(lead) is None:
        return lead

    def locates(record: Record) -> int:
        return max((knowledge.grammar.shapes[shape].locates for shape in record.shapes), default=0)

    def fitness(record: Record) -> tuple[bool, bool, int, bool, int]:
        is_here = record.file == lead.file
        distance = abs(record.line - lead.line) if is_here else 0
        return record.task is not None, not is_device_side(record), locates(record), is_here, -distance

    def may_be_same(record: Record) -> bool:
        is_comparable = record.fields.get("device_space") == lead.fields.get("device_space")
        is_failure = bool(record.signature or record.codes or locates(record))
        return is_failure and (not is_comparable or record.device == lead.device)

    def names_a_place(record: Record) -> bool:
        return record.task is not None or (record.stream is not None and locates(record) > 0)

    harmless = {finding.record for finding in event.process.findings if not finding.strength}
    located = [each for each in event.process.records if names_a_place(each) and may_be_same(each)]
    return max((each for each in located if each not in harmless or locates(each)), key=fitness, default=lead)

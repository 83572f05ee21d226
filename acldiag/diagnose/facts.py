"""What the input tells of the whole job: its platform, its versions, and which logs were given."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from acldiag.job.assembly import Job
from acldiag.knowledge import Knowledge

MOST_LINES = 2000
LONGEST_LINE = 400


def facts_of(job: Job, knowledge: Knowledge) -> dict[str, Any]:
    return knowledge.grammar.facts_in("\n".join(islice(_lines(job), MOST_LINES)))


def _lines(job: Job) -> Iterator[str]:
    """One of each shape comes first, so that no storm crowds a rare line out."""
    processes = [*job.latest, *job.beside]
    records = [record for process in processes for record in process.records] or job.records
    typical = {record.shapes: record for record in reversed(records)}.values()
    yield from (record.text[:LONGEST_LINE] for record in typical)
    yield from {frame.file: None for each in typical if each.message for frame in each.message.frames}
    yield from (f"/{file}" for file in job.files[: MOST_LINES // 2])
    yield from (record.text[:LONGEST_LINE] for record in records)

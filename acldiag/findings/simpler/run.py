"""One process's lines of the runtime, with those of other logs that may tell of the same run."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Any

from acldiag.findings.context import Context
from acldiag.findings.simpler import PREFIX
from acldiag.knowledge.codes import domain_of, value_of
from acldiag.knowledge.signatures import fill
from acldiag.knowledge.terms import HBG, TRB
from acldiag.memo import once
from acldiag.record import Record

STALL = 100
_HOST_STATUS = "simpler:-"
_BLOCK_SHAPES = PREFIX + "block-"
# The longest FATAL block, with room for other writers' lines in between.
_BLOCK_LINES = 60
# With more lines than this, many processes wrote them, and searching them all for each would take quadratic time.
_MOST_TO_BORROW_FROM = 1500


class Run:
    def __init__(self, records: list[Record], context: Context) -> None:
        self.context, self.knowledge = context, context.knowledge
        self._all_own = records
        self.own = [record for record in records if _is_ours(record)]

    @once
    def others(self) -> list[Record]:
        """On hardware the device log is another file, and the host's output often names no process."""
        ours = [records for shape, records in self.context.by_shape.items() if shape.startswith(PREFIX)]
        if sum(map(len, ours)) > _MOST_TO_BORROW_FROM:
            return []
        by_file: dict[str, list[Record]] = defaultdict(list)
        for record in dict.fromkeys(chain(*ours)):
            by_file[record.file].append(record)
        own, writer = set(self.own), _writer(self._all_own)
        logs = (lines for lines in by_file.values() if _may_be_one(writer, _writer(lines)))
        return [each for each in chain(*logs) if each not in own and _may_be_one(writer, _writer([each]))]

    def find(self, shape: str) -> list[Record]:
        """The process's own lines of this shape, or else those of the one other log that has any."""
        own = having(self.own, shape)
        return own or of_one_writer(having(self.others, shape))

    def block(self, banner: Record) -> list[Record]:
        """The lines of numbers that follow a banner. An extract may have kept them without it."""
        name = banner.fields.get("banner")
        lines = [
            record
            for record in (self.own if banner in self.own else self.others)
            if record.file == banner.file
            and any(shape.startswith(_BLOCK_SHAPES) for shape in record.shapes)
            and record.fields.get("banner") == name
            and (0 if name else -_BLOCK_LINES) <= record.line - banner.line <= _BLOCK_LINES
        ]
        banners = (each.line for each in self.own if each.signature and "banner" in each.fields)
        end = min((line for line in banners if name and line > banner.line), default=banner.line + _BLOCK_LINES)
        return sorted((record for record in lines if record.line < end), key=lambda record: record.line)

    def runtime(self, lines: list[Record]) -> str | None:
        """Which runtime wrote these lines about one failure. One log may hold runs of both."""
        if told := self.context.runtime or next(filter(None, map(_shown_by, lines)), None):
            return told
        lead = lines[0]
        markers = [record for record in self.own if "runtime" in record.fields]
        if near := [record for record in markers if record.file == lead.file]:
            return str(min(near, key=lambda record: abs(record.line - lead.line)).fields["runtime"])
        named = {each.fields["runtime"] for each in markers or self.others if "runtime" in each.fields}
        if len(named) == 1:
            return str(named.pop())
        # The log head with mono_ns came in the same week as host_build_graph's own banners.
        is_recent = any("mono_ns" in record.fields for record in self.own)
        return TRB if is_recent and any(record.fields.get("reclaims") for record in lines) else None

    def say(self, text: str, /, **values: Any) -> str:
        """A sentence of tables/advice/simpler-texts.toml; empty if a value is missing."""
        return fill(self.knowledge.advice.shared(PREFIX + text).summary, values) or ""


def having(records: Iterable[Record], shape: str) -> list[Record]:
    return [record for record in records if PREFIX + shape in record.shapes]


def of_one_writer(records: list[Record]) -> list[Record]:
    """Where several logs could be meant, none is."""
    return records if len({(record.file, record.pid) for record in records}) == 1 else []


def merged_fields(records: Iterable[Record]) -> dict[str, Any]:
    """The earliest line that has a field gives it."""
    return {name: value for record in reversed(list(records)) for name, value in record.fields.items()}


def number_of(record: Record) -> int | None:
    """The latched code that a line is about. The orchestrator's stands first, and wins."""
    if PREFIX + "fatal" in record.shapes:
        return int(record.fields["number"])
    values = (value_of(id) for id in record.codes if domain_of(id) == "simpler" and not id.startswith(_HOST_STATUS))
    return next((int(value) if value.isdecimal() else STALL for value in values), None)


def _writer(records: list[Record]) -> list[set[object]]:
    return [{getattr(record, name) for record in records} - {None} for name in ("host", "pid", "rank")]


def _may_be_one(one: list[set[object]], other: list[set[object]]) -> bool:
    return all(not ours or not theirs or ours & theirs for ours, theirs in zip(one, other, strict=True))


def _is_ours(record: Record) -> bool:
    return any(shape.startswith(PREFIX) for shape in record.shapes)


def _shown_by(record: Record) -> str | None:
    fields = record.fields
    if "runtime" in fields:
        return str(fields["runtime"])
    # Only host_build_graph orchestrates on the host, while it prepares the run.
    in_prepare = fields.get("call") == "prepare_native_run" and number_of(record) is not None
    if in_prepare or fields.get("function") == "run_host_orchestration":
        return HBG
    return TRB if fields.get("ring", 0) > 0 else None

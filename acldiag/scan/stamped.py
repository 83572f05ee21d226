"""Finds the stamped lines of a block, whatever they say."""

import re
from collections.abc import Iterable
from datetime import datetime
from io import BytesIO
from itertools import count, islice

from acldiag.decode.assembly import assemble
from acldiag.decode.envelopes import Envelopes, json_object, undecorated, wrapped_message
from acldiag.decode.state import LogState
from acldiag.knowledge.stamps import read_stamp
from acldiag.record import Record
from acldiag.sources.blocks import Block, decode_line

EDGE_LINES = 12
EDGE_BYTES = 8192
_CLOCK = re.compile(rb":\d\d:\d\d")


def time_of(record: Record) -> datetime | None:
    """Its own, else its collector's."""
    return record.stamp or read_stamp(str(record.fields.get("logged", "")))


class StampedLines:
    def __init__(self, envelopes: Envelopes, log: LogState) -> None:
        self._envelopes, self._log = envelopes, log

    def first(self, block: Block) -> Record | None:
        return self._edge(enumerate(BytesIO(block.data[:EDGE_BYTES]), block.first_line))

    def last(self, block: Block) -> Record | None:
        lines = reversed(block.data[-EDGE_BYTES:].split(b"\n"))
        return self._edge(zip(count(block.first_line + block.lines, -1), lines, strict=False))

    def latest_time(self, lines: list[bytes]) -> datetime | None:
        clocked = islice(filter(_CLOCK.search, reversed(lines)), EDGE_LINES)
        return next(filter(None, (time_of(self._head(0, line)) for line in clocked)), None)

    def _edge(self, lines: Iterable[tuple[int, bytes]]) -> Record | None:
        filled = islice((each for each in lines if each[1].strip()), EDGE_LINES)
        heads = (self._head(number, line) for number, line in filled if _CLOCK.search(line))
        return next((record for record in heads if record.stamp), None)

    def _head(self, number: int, line: bytes) -> Record:
        text = decode_line(line[:EDGE_BYTES])
        text = undecorated(((value := json_object(text)) and wrapped_message(value)) or text).strip()
        fields = self._log.path_fields | self._envelopes.peel(text).fields
        return assemble(Record(self._log.name, number, text[:400], "log-edge"), fields)

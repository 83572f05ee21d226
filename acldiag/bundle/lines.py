"""Leaves lines out of a log. An empty line stands in for each, so that line numbers stay true."""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain, islice, takewhile

from acldiag.knowledge import stamps
from acldiag.scan.output import SAMPLED_LINES
from acldiag.scan.stamped import EDGE_LINES
from acldiag.scan.window import Window
from acldiag.sources.blocks import Block, count_lines

# Blocks are held back until enough lines follow them, unless the lines are huge.
MOST_HELD = 16
STAMP_REACH = 160
_STAMP = re.compile(stamps.PATTERN.encode())


def line_spans(data: bytes, offsets: Iterable[int]) -> Iterator[tuple[int, int]]:
    """The lines that hold these ascending offsets, each once."""
    end = -1
    for offset in offsets:
        if offset > end:
            start, end = data.rfind(b"\n", 0, offset) + 1, data.find(b"\n", offset)
            end = len(data) if end < 0 else end
            yield start, end


def excerpted(blocks: Iterable[Block], messages: Iterable[range]) -> Iterator[Block]:
    """Each message whole, and the lines that triage samples: those around it, and the log's first and last.

    They show whether an error was survived, where a run begins, and how long the writer lived.
    """
    wanted = _merged([range(1, 1), *messages])
    stops = [span.stop for span in wanted]

    def cut(block: Block, *more: range) -> Iterator[Block]:
        lines = range(block.first_line, block.first_line + block.lines + 1)
        near = takewhile(lambda span: span.start < lines.stop, islice(wanted, bisect_right(stops, lines.start), None))
        spans = (range(max(span.start, lines.start), min(span.stop, lines.stop)) for span in (*near, *more))
        if kept := set(chain.from_iterable(spans)):
            yield _only(block, kept)

    held: deque[Block] = deque()
    end = 1
    for block in blocks:
        held.append(block)
        if block.has_text:
            end = block.first_line + count_lines(block.data.rstrip()) + 1
        while len(held) > MOST_HELD or held[0].first_line + held[0].lines < end - SAMPLED_LINES:
            yield from cut(held.popleft())
    for block in held:
        yield from cut(block, range(end - SAMPLED_LINES, end))


def _merged(messages: list[range]) -> list[range]:
    spans: list[range] = []
    for message in sorted(messages, key=lambda each: each.start):
        start, stop = message.start - SAMPLED_LINES, message.stop + SAMPLED_LINES
        if spans and start <= spans[-1].stop:
            start, stop = spans[-1].start, max(stop, spans.pop().stop)
        spans.append(range(start, stop))
    return spans


def within(blocks: Iterable[Block], window: Window, record_lines: set[int]) -> Iterator[Block]:
    """A line with no time goes with the last one that had one. What the diagnosis rests on always stays."""

    def side(stamp: datetime | None) -> int:
        return window.is_after(stamp) - window.is_before(stamp)

    latest: datetime | None = None
    for block in blocks:
        lines = block.pieces
        numbers = range(block.first_line, block.first_line + len(lines))
        kept = record_lines.intersection(numbers)
        first, last = _stamp(lines[0]), next(filter(None, map(_stamp, islice(reversed(lines), EDGE_LINES))), None)
        if first and last and side(first) == side(last):
            latest = last
            kept.update(() if side(last) else numbers)
        else:
            for number, line in zip(numbers, lines, strict=True):
                latest = _stamp(line) or latest
                kept.update(() if side(latest) else (number,))
        if kept:
            yield _only(block, kept)


def _stamp(line: bytes) -> datetime | None:
    found = _STAMP.search(line, 0, STAMP_REACH)
    return stamps.read_stamp(found[0].decode()) if found else None


def is_stamped(data: bytes) -> bool:
    return any(map(_stamp, data.split(b"\n", EDGE_LINES)[:EDGE_LINES]))


def _only(block: Block, kept: Container[int]) -> Block:
    lines = enumerate(block.pieces, block.first_line)
    return replace(block, data=b"\n".join(line if number in kept else b"" for number, line in lines))

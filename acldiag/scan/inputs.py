"""Reduces one input, or one stretch of a huge file."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from acldiag.decode import dumps, tabular
from acldiag.decode.dumps.dump import Dump, RefusedError
from acldiag.decode.lines import LineDecoder
from acldiag.decode.log import records_of
from acldiag.record import Record
from acldiag.report import Skipped
from acldiag.scan.log import LogReducer
from acldiag.scan.summary import Fold, LogSummary, Summary
from acldiag.scan.window import Window
from acldiag.sources import Log, as_log, limits
from acldiag.sources.blocks import Block, blocks, clean, ends_lines_with_cr, foreign_encoding, is_binary
from acldiag.sources.limits import LimitError
from acldiag.sources.streams import HEAD_BYTES, Opener, Pulled, Stream, container_of
from acldiag.sources.walk import Input, reason_of

# Fixed, not derived from --jobs, so that the answer cannot depend on it.
STRETCH_BYTES = 32 * limits.MIB
WARM_UP_BYTES = 16 << 10
MOST_WARNINGS = 5


class Unit(NamedTuple):
    source: Input
    stretch: tuple[int, int] | None = None

    @property
    def size(self) -> int:
        return self.stretch[1] - self.stretch[0] if self.stretch else self.source.size or 0


def units(source: Input, decoder: LineDecoder, stretch_bytes: int = STRETCH_BYTES) -> list[Unit]:
    if source.size is None or source.size <= stretch_bytes or not _can_be_split(source, decoder):
        return [Unit(source)]
    starts = range(0, source.size, stretch_bytes)
    return [Unit(source, (start, min(start + stretch_bytes, source.size))) for start in starts]


def _can_be_split(source: Input, decoder: LineDecoder) -> bool:
    try:
        with Path(source.path).open("rb") as file:
            head = file.read(HEAD_BYTES)
    except OSError:
        return False
    is_plain = not (container_of(head) or is_binary(head) or foreign_encoding(head) or ends_lines_with_cr(head))
    is_whole = dumps.reader_for(head, source.name) or tabular.reader_for(head, decoder.exception_records)
    return is_plain and b"\n" in head and not is_whole


def warner(name: str, skipped: list[Skipped]) -> Callable[[str], None]:
    reasons: set[str] = set()

    def warn(reason: str) -> None:
        # Like the lines of a storm, reasons that differ only in their numbers are one.
        wording = re.sub(r"\d+", "0", reason)
        if wording not in reasons and len(reasons) < MOST_WARNINGS:
            reasons.add(wording)
            skipped.append(Skipped(name, reason))

    return warn


def reduce(unit: Unit, decoder: LineDecoder, window: Window) -> Summary:
    summary = Summary()
    try:
        if unit.stretch:
            _reduce_stretch(unit.source, *unit.stretch, decoder, window, summary)
            return summary
        for log in _contents(unit.source, decoder, window, summary.skipped):
            if isinstance(log, LogSummary):
                summary.logs.append(log)
                continue
            warn = warner(log.name, summary.skipped)
            reducer = LogReducer(decoder, log.name, window, warn)
            try:
                reducer.read(blocks(log.reader, warn, is_idle=reducer.is_idle))
            finally:
                summary.logs.append(reducer.summary())
    except (LimitError, OSError) as error:
        summary.skipped.append(Skipped(unit.source.name, f"read in part: {reason_of(error)}"))
    return summary


def records_in(
    source: Input, decoder: LineDecoder, skipped: list[Skipped], on_bytes: Callable[[int], None]
) -> Iterator[Record]:
    """Every record, unfolded."""

    def counted(block: Block) -> Block:
        on_bytes(block.size if block.has_text else 0)
        return block

    try:
        for log in _contents(source, decoder, Window(), skipped):
            if isinstance(log, LogSummary):
                on_bytes(log.bytes)
                yield from log.records()
                continue
            warn = warner(log.name, skipped)
            yield from records_of(decoder, log.name, map(counted, blocks(log.reader, warn)), warn)
    except (LimitError, OSError) as error:
        skipped.append(Skipped(source.name, f"read in part: {reason_of(error)}"))


def _contents(
    source: Input, decoder: LineDecoder, window: Window, skipped: list[Skipped]
) -> Iterator[Log | LogSummary]:
    """Each log, still to be read, and each dump, already reduced."""
    for stream in Opener(source, skipped).streams():
        if read := dumps.reader_for(stream.head, stream.name):
            yield _reduce_dump(stream, read, decoder, window, warner(stream.name, skipped))
        elif log := as_log(stream, source, skipped):
            yield log


def _reduce_dump(
    stream: Stream, read: dumps.Reader, decoder: LineDecoder, window: Window, warn: Callable[[str], None]
) -> LogSummary:
    """Its records do not fold: a reader gives only a few."""
    summary = LogSummary(stream.name)

    def counted(size: int) -> bytes:
        data = stream.reader.read(size)
        summary.bytes += len(data)
        return data

    try:
        for index, record in enumerate(
            read(Dump(stream.name, io.BufferedReader(Pulled(counted)), decoder.knowledge, warn))
        ):
            if window.is_before(record.stamp) or window.is_after(record.stamp):
                summary.outside += record.signature is not None
            else:
                summary.folds[index,] = Fold([record], count=1)
    except RefusedError as error:
        warn(str(error))
    return summary


def _reduce_stretch(source: Input, start: int, end: int, decoder: LineDecoder, window: Window, into: Summary) -> None:
    """A stretch owns the lines that begin in it."""
    warn = warner(source.name, into.skipped)
    reducer = LogReducer(decoder, source.name, window, warn)
    with Path(source.path).open("rb") as file:
        if start:
            begin = _next_line(file, start, end)
            file.seek(max(0, begin - WARM_UP_BYTES))
            data = file.read(min(begin, WARM_UP_BYTES)).replace(b"\0", b"")
            before = clean(data.partition(b"\n")[2] if begin > WARM_UP_BYTES else data, 0, 0)
            reducer.warm_up(replace(before, first_line=1 - before.lines))
        reducer.read(blocks(file, warn, size=end - file.tell(), is_idle=reducer.is_idle), from_start=not start)
    into.logs.append(reducer.summary())


def _next_line(file: io.BufferedReader, start: int, end: int) -> int:
    file.seek(start - 1)
    while file.tell() < end and (piece := file.readline(limits.MIB)) and not piece.endswith(b"\n"):
        pass
    return file.tell()

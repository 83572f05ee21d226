"""Reads a log in order: its candidate lines, and every line while a message is open."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from acldiag.decode import tabular
from acldiag.decode.candidates import candidates
from acldiag.decode.lines import LineDecoder
from acldiag.decode.messages.parser import WIDEST_GAP
from acldiag.decode.state import LogState
from acldiag.record import Record
from acldiag.sources.blocks import Block, decode_line

if TYPE_CHECKING:
    from acldiag.decode.stencils import Stencils

Numbered = Iterable[tuple[int, bytes]]


class Read(NamedTuple):
    number: int
    data: bytes
    records: list[Record]
    is_alone: bool
    """No message was open, so the line would read the same anywhere."""
    in_message: bool


def read_block(
    decoder: LineDecoder, block: Block, log: LogState, found: Numbered, sift: Callable[[Numbered], Numbered] = iter
) -> Iterator[Read]:
    """`found` are the block's candidates. `sift` may drop those of them that stand outside any message."""
    lines: list[bytes] = []
    # A paste's mended lines stand in for their first pieces.
    mended = dict(found) if isinstance(found, list) else {}
    done = block.first_line - 1

    def rest_of_messages() -> Iterator[Read]:
        nonlocal done
        while log.messages.any_awake(done + 1):
            if not lines:
                lines.extend(block.lines_of_text())
            if done + 1 - block.first_line >= len(lines):
                return
            done += 1
            data = mended.get(done) or lines[done - block.first_line]
            yield Read(done, data, decoder.line(decode_line(data), done, log), False, log.in_message)
            if log.unparsed and done - block.first_line > WIDEST_GAP:
                log.messages.drop(log.unparsed)

    yield from rest_of_messages()
    for number, data in sift(each for each in found if each[0] > done):
        done = number
        yield Read(number, data, decoder.line(decode_line(data), number, log), not log.in_message, log.in_message)
        yield from rest_of_messages()


def records_of(
    decoder: LineDecoder, name: str, blocks: Iterable[Block], warn: Callable[[str], None]
) -> Iterator[Record]:
    """Every record, unfolded."""
    from acldiag.decode.stencils import Stencils

    log, blocks = decoder.start(name, warn), iter(blocks)
    for first in blocks:
        if read_table := tabular.reader_for(first.data, decoder.exception_records):
            yield from read_table(chain([first], blocks), log, decoder)
            return
        stencils = Stencils(decoder, name)
        for block in chain([first], blocks):
            found = candidates(decoder, block, log, is_whole_log=block is first)
            yield from _records(decoder, block, log, found, stencils)


def _records(decoder: LineDecoder, block: Block, log: LogState, found: Numbered, stencils: "Stencils") -> list[Record]:
    records: list[Record] = []

    def uncopied(lines: Numbered) -> Numbered:
        for number, data in lines:
            if number > log.warning_until and (record := stencils.record_of(data, number)):
                records.append(record)
            else:
                yield number, data

    for read in read_block(decoder, block, log, found, uncopied):
        if read.is_alone and len(read.records) == 1 and not log.parts.steps:
            stencils.learn(read.data, read.records[0])
        records += read.records
    return records

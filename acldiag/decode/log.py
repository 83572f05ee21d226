"""Reads a log in order: its candidate lines, and every line while a message is open."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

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


Read = tuple[int, bytes, list[Record], bool]
"""A line's number, bytes and records; and whether no message was open, so that it would read the same anywhere."""


def read_block(
    decoder: LineDecoder, block: Block, log: LogState, found: Numbered, sift: Callable[[Numbered], Numbered] = iter
) -> Iterator[Read]:
    """`found` are the block's candidates. `sift` may drop those of them that stand outside any message."""
    first, any_awake = block.first_line, log.messages.any_awake
    lines: list[bytes] = []
    done = first - 1

    def rest_of_messages() -> Iterator[Read]:
        nonlocal done
        if not lines:
            lines.extend(block.lines_of_text())
            # A paste's mended lines stand in for their first pieces.
            for number, mended in found if isinstance(found, list) else ():
                lines[number - first : number - first + 1] = [mended]
        while done + 1 - first < len(lines) and any_awake(done + 1):
            done += 1
            data = lines[done - first]
            yield done, data, decoder.line(data.decode(errors="replace"), done, log), False
            if log.unparsed and done - first > WIDEST_GAP:
                log.messages.drop(log.unparsed)

    if any_awake(first):
        yield from rest_of_messages()
    for number, data in sift(each for each in found if each[0] > done):
        done = number
        yield done, data, decoder.line(decode_line(data), done, log), not log.in_message
        if any_awake(done + 1):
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
            record = stencils.record_of(data, number) if number > log.warning_until else None
            if record and not (log.relay and log.is_relayed(record.text)):
                records.append(record)
            else:
                yield number, data

    for _, data, of_line, is_alone in read_block(decoder, block, log, found, uncopied):
        if is_alone and len(of_line) == 1 and not log.parts.steps:
            stencils.learn(data, of_line[0])
        records += of_line
    return records

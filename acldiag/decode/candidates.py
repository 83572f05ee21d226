"""Picks the lines of a block that are worth decoding."""

from acldiag.decode.lines import LineDecoder
from acldiag.decode.rejoin import Paste
from acldiag.decode.shapes import GLOG_ANCHORS
from acldiag.decode.state import LogState
from acldiag.sources.blocks import BLOCK_BYTES, LONGEST_PASTE, Block, count_lines

NEWLINE = ord("\n")


def candidates(decoder: LineDecoder, block: Block, log: LogState, *, is_whole_log: bool) -> list[tuple[int, bytes]]:
    """Each with its line number. Only a short log can be a paste, so only there are wrapped lines rejoined."""
    if decoder.chatter.is_block(block, log):
        return []
    found = _anchored(decoder, block.data, block.first_line, log)
    if not found or not is_whole_log or block.size >= LONGEST_PASTE:
        return found
    mended = Paste(decoder, block.pieces).mended([number - block.first_line for number, _ in found])
    return [(index + block.first_line, line) for index, line in mended]


def _offsets(decoder: LineDecoder, data: bytes) -> list[int]:
    """A huge last line may hold a million anchors, so it is left to the decoder, which keeps to a limit of tries."""
    last = data.rfind(b"\n", 0, -1) + 1
    first = [0] if b"\n" + data[:2].lower() in map(str.encode, GLOG_ANCHORS) else []
    if len(data) - last <= BLOCK_BYTES:
        return first + decoder.shapes.prefilter.ends(data)
    return [*first, *decoder.shapes.prefilter.ends(data[:last]), last]


def _anchored(decoder: LineDecoder, data: bytes, number: int, log: LogState) -> list[tuple[int, bytes]]:
    found, end, size = [], -1, len(data)
    number -= 1
    for offset in _offsets(decoder, data):
        if offset <= end:
            continue
        start = data.rfind(NEWLINE, 0, offset) + 1
        number += 1 if start == end + 1 else 1 + count_lines(data, end + 1, start)
        if (end := data.find(NEWLINE, offset)) < 0:
            end = size
        if not (log.is_plog and decoder.chatter.runs_on(data, start, end)):
            found.append((number, data[start:end]))
    return found

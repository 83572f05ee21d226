"""Cuts a log into blocks of whole lines, free of colours and padding, with their line numbers."""

import codecs
import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import stringzilla  # type: ignore[import-not-found, unused-ignore]

from acldiag.memo import once
from acldiag.sources import limits
from acldiag.sources.streams import HEAD_BYTES, Pulled

# Small enough to stay in the processor's cache between the passes over it.
BLOCK_BYTES = 384 << 10
# A log's last lines give its last time, so they are never passed over.
LAST_BYTES = 16 << 10
LONGEST_PASTE = 256 << 10
COLOURED_BYTES = 2 << 10
TOO_LONG = f"read in part: a line is longer than the limit of {limits.LINE_BYTES // limits.MIB} MiB"
_COLOUR = re.compile(rb"\x1b\[[0-9;?]{0,40}[ -/]?[@-~]")
# What a web page or a chat puts into a paste.
_ODD_STARTS = (b"\xc2\xa0", b"\xc2\xad", b"\xe2\x80", b"\xe2\x81\xa0", b"\xe3\x80\x80")
_ODD_SPACE = re.compile(rb"\xc2\xa0|\xe2\x80[\x80-\x8a\xaf]|\xe3\x80\x80")
_NO_WIDTH = re.compile(rb"\xe2\x80\x8b|\xe2\x81\xa0|\xc2\xad")
_CONTROLS = bytes(set(range(1, 32)) - set(b"\a\b\t\n\v\f\r\x1b"))
_TEXT_LINE = re.compile(rb"[\t\r\x1b -~]{20,}")
GBK, _BEYOND_ASCII = "gb18030", bytes(range(128, 256))
# GB2312 is the common part of GBK. Unlike the whole, it is seldom what UTF-8 with a stray byte passes for.
_CODECS = {"utf_8": None, "utf_16": "utf-16", "utf_32": "utf-32", "gb2312": GBK}

# Once glibc has freed one large buffer, it keeps smaller ones instead of mapping each block's memory afresh.
bytes(8 * BLOCK_BYTES)


@dataclass
class Block:
    data: bytes
    first_line: int
    size: int
    """The bytes that it took in the log."""
    lines: int

    @property
    def has_text(self) -> bool:
        return bool(self.data) and not self.data.isspace()

    @once
    def pieces(self) -> list[bytes]:
        """What stands between its newlines, and after the last. All its readers share the list."""
        return self.data.split(b"\n")

    def lines_of_text(self) -> list[bytes]:
        return self.pieces[: -1 if self.data.endswith(b"\n") else None]


def count_lines(data: bytes, start: int = 0, end: int = sys.maxsize) -> int:
    # bytes.count alone would take as long as the whole scan.
    return int(stringzilla.count(data, b"\n", start, end))


def foreign_encoding(head: bytes) -> str | None:
    """None for a log that is read as UTF-8."""
    if head.isascii():
        return None
    from charset_normalizer import from_bytes

    # A line's end is a character's end, and in UTF-16 the even offset beside it is.
    end = head.rfind(b"\n")
    whole_lines = head[: end + end % 2] if end > 0 else head
    matches = from_bytes(whole_lines, cp_isolation=list(_CODECS), threshold=1, preemptive_behaviour=False)
    possible = {name for match in matches for name in match.could_be_from_charset}
    return next((codec for name, codec in _CODECS.items() if name in possible), None)


def is_binary(head: bytes) -> bool:
    """A little garbage does not make a log binary; random bytes are one-tenth control characters."""
    text = head.replace(b"\0", b"")
    controls = len(text) - len(text.translate(None, _CONTROLS))
    if head.startswith(b"\x7fELF") or controls <= max(8, 0.04 * len(text)):
        return head.startswith(b"\x7fELF")
    in_lines = sum(len(line) for line in text.split(b"\n") if _TEXT_LINE.fullmatch(line))
    return in_lines < len(text) / 5 and not foreign_encoding(head)


def ends_lines_with_cr(head: bytes) -> bool:
    """Progress bars print bare CRs too, but they redraw one line."""
    return b"\r" in head and b"\n" not in head and head.count(b"%|") * 2 < head.count(b"\r")


def as_utf8(reader: io.BufferedReader, head: bytes) -> io.BufferedReader:
    encoding = foreign_encoding(head)
    has_bare_cr = ends_lines_with_cr(head.decode(encoding, errors="replace").encode() if encoding else head)
    if encoding is None and not has_bare_cr:
        return reader
    text = io.TextIOWrapper(reader, encoding or "utf-8", errors="replace", newline=None if has_bare_cr else "")
    return io.BufferedReader(Pulled(lambda size: text.read(size).encode()))


def blocks(
    reader: io.BufferedReader,
    warn: Callable[[str], None],
    size: int | None = None,
    block_bytes: int = BLOCK_BYTES,
    is_idle: Callable[[bytes], bool] | None = None,
) -> Iterator[Block]:
    """Reads to the end, or through the line that holds byte `size` - 1.

    In the middle of a plain file, what `is_idle` accepts is only counted, and comes as a block with no data.
    """
    line, done, carried, is_ascii, is_gbk = 1, 0, b"", True, False
    while size is None or done < size or carried:
        wanted = block_bytes if size is None else max(0, min(block_bytes, size - done))
        data = reader.read(wanted + _to_line_end(reader, wanted))
        tail = b"" if data.endswith(b"\n") else reader.readline(limits.LINE_BYTES)
        taken = len(data) + len(tail)
        data, carried = carried + data + tail, b""
        if not data:
            return
        # ASCII says nothing of an encoding, so the lines that first go beyond it name the log's.
        if is_ascii and not (is_ascii := data.isascii()):
            first = data.rfind(b"\n", 0, stringzilla.find_first_of(data, _BEYOND_ASCII)) + 1
            is_gbk = foreign_encoding(data[first : first + HEAD_BYTES]) == GBK
        if is_gbk:
            data = data.decode(GBK, errors="replace").encode()
        if b"\0" in data:
            data = data.translate(None, b"\0")
        if len(tail) == limits.LINE_BYTES and not tail.endswith(b"\n"):
            cut = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
            if len(data) - cut < limits.LINE_BYTES:
                data, carried = data[:cut], data[cut:]
            else:
                warn(TOO_LONG)
                taken += _skip_line(reader)
                data += b"\n"
        yield (block := clean(data, line, taken))
        line, done = line + block.lines, done + taken
        if is_idle and not carried and (idle := _pass_over(reader, is_idle, line, size and size - done)).size:
            yield idle
            line, done = line + idle.lines, done + idle.size


def _pass_over(reader: io.BufferedReader, is_idle: Callable[[bytes], bool], line: int, most: int | None) -> Block:
    if not _is_plain_file(reader):
        return Block(b"", line, 0, 0)
    start = at = reader.tell()
    end, lines = os.fstat(reader.fileno()).st_size if most is None else start + most, 0
    for size in (BLOCK_BYTES, LAST_BYTES):
        while end - at > size + LAST_BYTES:
            data = os.pread(reader.fileno(), size, at)
            if not (whole := data.rfind(b"\n") + 1) or not is_idle(data):
                break
            at, lines = at + whole, lines + count_lines(data)
    reader.seek(at)
    return Block(b"", line, at - start, lines)


def _is_plain_file(reader: io.BufferedReader) -> bool:
    return isinstance(reader.raw, io.FileIO) and hasattr(os, "pread") and reader.seekable()


def _to_line_end(reader: io.BufferedReader, ahead: int) -> int:
    """Looking ahead in a file costs less than copying the block to add the rest of its last line."""
    if ahead and _is_plain_file(reader):
        return max(0, os.pread(reader.fileno(), 1024, reader.tell() + ahead - 1).find(b"\n"))
    return 0


def clean(data: bytes, line: int, size: int) -> Block:
    if (first := data.find(b"\x1b")) >= 0:
        data = _without_colours(data, first)
    if any(start[:1] in data and stringzilla.contains(data, start) for start in _ODD_STARTS):
        data = _ODD_SPACE.sub(b" ", _NO_WIDTH.sub(b"", data))
    return Block(data.removeprefix(codecs.BOM_UTF8), line, size, count_lines(data))


def _without_colours(data: bytes, start: int) -> bytes:
    """`re` passes over plain text far more slowly than `find`, so it gets only the stretches with colours."""
    view = memoryview(data)
    pieces: list[bytes | memoryview] = [view[:start]]
    while start < len(data):
        end = data.find(b"\n", data.rfind(b"\x1b", start, start + COLOURED_BYTES)) + 1 or len(data)
        following = data.find(b"\x1b", end) % (len(data) + 1)
        pieces += _COLOUR.sub(b"", data[start:end]), view[end:following]
        start = following
    return b"".join(pieces)


def _skip_line(reader: io.BufferedReader) -> int:
    skipped = 0
    while piece := reader.readline(limits.LINE_BYTES):
        skipped += len(piece)
        if piece.endswith(b"\n"):
            break
    return skipped


def decode_line(line: bytes) -> str:
    return line.decode(errors="replace")

"""Mends the lines of a paste that a terminal wrapped, and exception records printed one field to a line."""

import re
from collections.abc import Iterator
from typing import Any

from acldiag.decode.envelopes import json_object, wrapped_message
from acldiag.decode.lines import LineDecoder
from acldiag.record import UNRECOGNISED
from acldiag.sources.blocks import decode_line

NARROWEST, WIDEST = 60, 400
# Wrapping at spaces leaves a line short of the margin by up to one word.
SHORTEST_LINE = 40
TERMINAL_WIDTHS = (80, 100, 120, 132, 160, 200)
NEIGHBOURS = 8
# In a longer log, lines are rejoined only if it was wrapped as a whole.
EXTRACT_LINES = 120
MOST_PIECES = 16
# Each try decodes its pieces several times. No real paste has this many wrapped error lines.
MOST_TRIES = 200
MOST_PREFIX_WORDS, SLACK = 6, 12
_ENDS_OPEN = re.compile(rb"[,:=]\s*$")
_MAY_BE_PAIR = re.compile(rb"""[:=][ \t\\"']*(?:0[xX])?[0-9a-fA-F]+(?:[\\"',;\s]*$|[\\",;rn ]*"\s*[,}])""")
_LONE_PAIR = re.compile(r"[\s\"'*-]*([A-Za-z][\w ]{1,24}?)[\"']?\s*[:=]\s*[\"']?(?:0[xX])?[0-9a-fA-F]+[\"']?[,;]?\s*")


def _shortest_wrapped(lines: list[bytes]) -> int | None:
    """In a wrapped log many lines end near one column. A few are longer, since a character may take several bytes."""
    if len(lines) <= EXTRACT_LINES:
        return SHORTEST_LINE
    widths = sorted(map(len, lines), reverse=True)
    margin = widths[len(widths) // 100]
    has_margin = NARROWEST <= margin <= WIDEST and margin - widths[len(widths) // 50] <= SLACK
    return max(SHORTEST_LINE, margin // 2) if has_margin and widths[0] <= 3 * margin else None


class Paste:
    def __init__(self, decoder: LineDecoder, lines: list[bytes]) -> None:
        self._decoder, self._raw = decoder, lines
        self._shortest = _shortest_wrapped(self._raw)
        self._inners: dict[int, str] = {}
        self._tries = 0

    def mended(self, candidates: list[int]) -> Iterator[tuple[int, bytes]]:
        """Takes the candidate lines' indexes. A joined line keeps the index of its first piece."""
        wanted, done = set(candidates), -1
        # The anchor may be in a record's second piece.
        befores = (self._step(index, -1) for index in wanted if self._shortest)
        for index in sorted(wanted | {each for each in befores if each is not None}):
            if index <= done:
                continue
            if joined := self._pairs(index, done) or self._wrapped(index):
                index, done, text = joined
                yield index, text.encode(errors="replace")
            elif index in wanted:
                yield index, self._raw[index]

    def _whole(self, index: int) -> str:
        text = decode_line(self._raw[index])
        value = json_object(text)
        return ((value and wrapped_message(value)) or text).rstrip("\r\n")

    def _inner(self, index: int) -> str:
        """Without what a collector put before it."""
        if index not in self._inners:
            text = self._whole(index)
            self._inners[index] = text[self._decoder.envelopes.peel(text, transport_only=True).start :]
        return self._inners[index]

    def _step(self, index: int, direction: int) -> int | None:
        """The next line that way; some pastes put an empty line after each."""
        for other in (index + direction, index + 2 * direction):
            if 0 <= other < len(self._raw) and self._raw[other].strip():
                return other
        return None

    def _pairs(self, index: int, done: int) -> tuple[int, int, str] | None:
        def field(line: int) -> str | None:
            if len(self._raw[line]) > WIDEST or not _MAY_BE_PAIR.search(self._raw[line]):
                return None
            pair = _LONE_PAIR.fullmatch(self._message(line))
            return self._decoder.exception_records.field_of(pair[1]) if pair else None

        if field(index) != "error":
            return None
        lines: dict[str | None, int] = {"error": index}
        for direction in (-1, 1):
            other = self._step(index, direction)
            while other is not None and other > done and (name := field(other)) and name not in lines:
                lines[name], other = other, self._step(other, direction)
        if not self._decoder.exception_records.describes_fault(set(lines)):
            return None
        first, *rest = sorted(lines.values())
        return first, rest[-1], ", ".join([self._whole(first), *(self._message(line).strip() for line in rest)])

    def _message(self, index: int) -> str:
        text = self._whole(index)
        return text[self._decoder.envelopes.peel(text).start :]

    def _wrapped(self, index: int) -> tuple[int, int, str] | None:
        if not self._shortest or len(self._raw[index]) < self._shortest or self._tries >= MOST_TRIES:
            return None
        if (following := self._step(index, 1)) is None:
            return None
        if not (
            self._may_be_wrapped(index, following) or _ENDS_OPEN.search(self._raw[index], len(self._raw[index]) - 20)
        ):
            return None
        pieces, hard = [index], False
        while len(pieces) < MOST_PIECES and following is not None:
            style = self._wrap_style(pieces[-1], following)
            is_open = self._inner(pieces[-1]).rstrip().endswith((",", ":", "="))
            if (style is None and not (is_open and self._is_canns(index))) or self._is_whole_record(following):
                break
            hard |= style == "hard"
            pieces.append(following)
            following = self._step(following, 1)
        if len(pieces) == 1:
            return None
        self._tries += 1
        texts = [self._whole(index), *(self._inner(piece).lstrip() for piece in pieces[1:])]
        apart = set().union(*map(self._facts, texts))
        best = max((glue.join(texts) for glue in (("", " ") if hard else (" ",))), key=lambda t: len(self._facts(t)))
        facts = self._facts(best)
        loses_codes = {fact for fact in apart if fact[0] == "code"} - facts and len(facts) <= len(apart)
        return (index, pieces[-1], best) if facts - apart and not loses_codes else None

    def _is_canns(self, index: int) -> bool:
        return self._decoder.envelopes.peel(self._whole(index)).fields.get("head") == "cann"

    def _may_be_wrapped(self, index: int, following: int) -> bool:
        """By lengths alone, which spares a log that is no paste all the peeling: few lines around are much longer."""
        around = sorted(map(len, self._raw[max(0, index - NEIGHBOURS) : index + NEIGHBOURS + 1]))
        words = self._raw[following].split(None, MOST_PREFIX_WORDS)[:MOST_PREFIX_WORDS]
        return around[-1 - len(around) // 8] <= len(self._raw[index]) + max(map(len, words)) + SLACK

    def _is_whole_record(self, index: int) -> bool:
        if self._raw[index].startswith((b"[ERROR] ", b"[INFO] ")):
            return True
        text = self._inner(index).strip()
        has_prefix = bool(self._decoder.envelopes.peel(text).envelopes)
        return has_prefix or not text or self._decoder.breaks.starts_message(text)

    def _wrap_style(self, index: int, following: int) -> str | None:
        """ "hard" if lines around it end at the same column, "word" if none would fit the next word either."""
        line, rest = self._inner(index), self._inner(following)
        if not SHORTEST_LINE <= len(line) <= WIDEST or rest.strip()[:12] in ("", line.strip()[:12]):
            return None
        if rest.startswith("  ") and len(rest) - len(rest.lstrip()) > len(line) - len(line.lstrip()) + 1:
            return None  # It is indented further than any margin.
        around = self._around(index)
        margin = min(len(text) - len(text.lstrip()) for text in (line, *around))
        width = max(len(text) for text in (line, *around)) - margin
        if width < NARROWEST or len(line) - margin < SHORTEST_LINE or len(rest) - len(rest.lstrip()) > margin + 1:
            return None
        lengths = [len(text) for text in around]
        reach = len(line) + len(rest.split()[0]) + 2
        if sum(length > reach for length in lengths) > len(lengths) // 8:
            return None
        if len(line) - margin in TERMINAL_WIDTHS or any(abs(length - len(line)) <= 2 for length in lengths):
            return "hard"
        return "word" if sum(abs(length - len(line)) <= 20 for length in lengths) >= 2 else None

    def _around(self, index: int) -> list[str]:
        texts = []
        for direction in (-1, 1):
            other = self._step(index, direction)
            for _ in range(NEIGHBOURS):
                if other is None:
                    break
                texts.append(self._inner(other))
                other = self._step(other, direction)
        return [text for text in texts if text.strip(" `")]

    def _facts(self, text: str) -> set[tuple[str, Any]]:
        """What decoding finds, less free text, which any join makes longer."""
        facts: set[tuple[str, Any]] = set()
        for record in self._decoder.text(text):
            if record.shape != UNRECOGNISED:
                ids = {"device": record.device, "stream": record.stream, "task": record.task, "kernel": record.kernel}
                facts |= {("shape", shape) for shape in record.shapes} | {("code", code) for code in record.codes}
                facts |= {(name, value) for name, value in ids.items() if value is not None}
                facts |= {(name, value) for name, value in record.fields.items() if isinstance(value, int)}
        return facts

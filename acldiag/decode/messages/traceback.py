"""Python's tracebacks: chains, groups, those nested in a worker's exception, and MindSpore's stack of the net.

An exception is known by where it stands, whatever it is called. Ranks with no prefix may print through each other.
"""

import re
from itertools import islice
from typing import NamedTuple

from acldiag.decode.messages.parser import (
    FOREIGN,
    MOST_FRAMES,
    PART,
    QUOTE,
    RAISED,
    WIDEST_GAP,
    Claim,
    Frames,
    Line,
    Parser,
)
from acldiag.memo import Memo
from acldiag.message import Frame, Message, Reason

MOST_RAISED = 20
MOST_CONTINUATIONS = 4
LONGEST_MESSAGE = 100
_QUOTE_INDENT = "  "
_GUTTER = re.compile(r"[|+](?: |$)|│$")
_HEADER_WORDS = "Traceback (most recent call last)"
_HEADER = re.compile(r"(?:Exception Group )?Traceback \(most recent call last\)")
_CHAIN = re.compile(r"During handling of the above exception|The above exception was the direct cause")
_GROUP_MEMBER = re.compile(r"\+[-+]{2,} (\d+) -{4}")
# PyTorch ends a failed NCCL call's exception with this line, and the reason on the next.
_LAST_ERROR = "Last error:"
_LEADS_INTO_NESTED = re.compile(r"Original$|.*(?:following error|[Tt]raceback):$")
_FRAMES = (
    re.compile(r'File "(?P<file>[^"]{1,400})", line (?P<line>\d{1,9})(?:, in (?P<function>\S{1,200}))?'),
    # rich, and IPython
    re.compile(r"^(?P<file>\S{1,400}\.py):(?P<line>\d{1,9}) in (?P<function>[^\s│]{1,200})"),
    re.compile(r"^File (?P<file>\S{1,400}):(?P<line>\d{1,9}), in (?P<function>[\w.<>]{1,200})"),
)
_NET_FRAME = re.compile(r"[-# ]*(?P<index>\d+ )?In file ([^\s:(]{1,400})[:(](\d{1,9})")
_EXCEPTION = re.compile(r"((?:[\w<>]{1,80}\.){0,15}[A-Za-z_]\w{0,80})(?:\([\w.]{1,200}\))?(?::(?: |$)|$)")
_USUAL_NAME = re.compile(r"\w(?:Error|Exception|Interrupt|Exit|Group)$|^Exception$")


_Place = tuple[str, str, str | None]


class _Raised(NamedTuple):
    reason: Reason
    frames: dict[_Place, Frame]
    depth: int


def exception_in(text: str) -> tuple[str, str]:
    """Its type and its message."""
    found = _EXCEPTION.match(text := _bare(text.strip()))
    return (found[1], text[found.end() :].strip()) if found else ("AssertionError", text)


def relay_before(text: str, start: int) -> str:
    """What stands before a traceback's header, beyond the known prefixes. Its other lines may have that too."""
    at = text.find(_HEADER_WORDS, start)
    return text[:at] if at > start and text[start:at].strip(" +|") and text[at - 1] in " :]>" else ""


class _Words:
    """What a line may be, wherever it stands."""

    __slots__ = ("exception", "gutter", "is_header", "net", "place", "text")

    def __init__(self, said: str) -> None:
        self.text = text = _bare(said)
        self.gutter = len(said) - len(text)
        self.is_header = bool(_HEADER.match(text))
        self.net = _NET_FRAME.match(text) if "In file " in text else None
        found = next(filter(None, (pattern.search(text) for pattern in _FRAMES)), None)
        self.place: _Place | None = found and (found["file"], found["line"], found["function"])
        self.exception = None if found else _EXCEPTION.match(text)


_WORDS = Memo(_Words, 3)


def _is_marked(line: Line) -> bool:
    """PyTorch marks every line of an uncaught exception with its rank."""
    return line.prefix.rstrip().endswith(f"[rank{line.head.get('prefix_rank')}]:") and line.text.startswith(" ")


def _is_drawing(line: Line, text: str) -> bool:
    return text.startswith(("╭", "╰", "❱")) or line.prefix.rstrip().endswith("│")


def _bare(text: str) -> str:
    """Without an exception group's gutter."""
    return text[1:].strip() if _GUTTER.match(text) else text


class Traceback(Parser):
    def __init__(self, message: Message, frames: Frames) -> None:
        super().__init__(message, frames)
        self._raised: list[_Raised] = []
        self._stack: dict[_Place, Frame] = {}
        self._net: list[Frame] = []
        self._awaited = 1
        """How many exceptions are still to come."""
        self._depth = self._indent = self._headers = self._continued = 0
        self._header: Line | None = None
        self._assertion = ""
        self._follows_frame = self._is_linked = self._is_over = False
        self._margin = -1
        """A quotation lasts while its lines have their indent at this column."""

    def _new_patience(self) -> int:
        return 100 if self._awaited and (self._stack or self._headers) and not self._may_be_printed else 5

    @property
    def _may_be_printed(self) -> bool:
        """Calls with no header before them may be a stack that the program printed, with no exception to come."""
        return not (self._headers or self._raised) and any(frame.function for frame in islice(self._stack.values(), 1))

    def _take(self, line: Line, text: str) -> Claim:
        if self._number - self.message.last > WIDEST_GAP:
            return FOREIGN
        if self._margin < 0 or not self._raised:
            return self._take_words(line, text)
        indent = (line.prefix + line.text)[self._margin :][: len(_QUOTE_INDENT)]
        self._is_over |= self._number > self.message.last and bool(indent.strip())
        if self._is_over:
            return FOREIGN
        return PART if (claim := self._take_words(line, text)) is FOREIGN else claim

    def _take_words(self, line: Line, text: str) -> Claim:
        words = _WORDS[text]
        text, indent = words.text, line.indent + words.gutter
        if words.is_header:
            return self._take_header(line)
        if net := words.net:
            # A numbered stack begins with its outermost frame.
            self._net.insert(len(self._net) if net["index"] else 0, self._frames.at(net[2], net[3], None))
            del self._net[MOST_FRAMES:]
            self._publish()
            return PART
        if self._awaited:
            return self._take_inside(line, words, indent)
        if _CHAIN.match(text):
            self._is_linked = True
        elif (member := _GROUP_MEMBER.match(text)) or (self._patience >= 0 and _LEADS_INTO_NESTED.match(text)):
            self._nest(deeper=not member or member[1] == "1")
        elif self._patience >= 0 and _FRAMES[0].match(text):
            self._nest(deeper=True)  # Ray gives a worker's frames no header.
            return self._take_inside(line, words, indent)
        else:
            return self._take_continuation(line, text, indent)
        return PART

    def _nest(self, *, deeper: bool) -> None:
        self._depth += deeper
        self._awaited, self._headers, self._stack, self._follows_frame = 1, 0, {}, False

    def _take_header(self, line: Line) -> Claim:
        if not self._awaited:
            is_quoted = self.message.last == self._number and self._raised[-1].reason.text.endswith(":")
            if not self._is_linked and not is_quoted:
                return FOREIGN
            self._nest(deeper=not self._is_linked)
        elif self._may_be_printed or (self._headers and self._patience < 0):
            return FOREIGN
        elif self._headers:
            self._awaited += 1
        self._headers, self._header, self._is_linked = self._headers + 1, line, False
        if "in_summary" in line.head:
            self.message.is_quoted, self._margin = True, line.prefix.rfind(_QUOTE_INDENT)
        return PART

    def _take_inside(self, line: Line, words: _Words, indent: int) -> Claim:
        if words.place:
            self._add_frame(line, words.place, indent)
            return QUOTE
        text = words.text
        follows_frame, self._follows_frame = self._follows_frame, False
        is_source = bool(self._stack) and indent > self._indent and not self._is_another_loggers(line)
        if not is_source and (found := words.exception) and not self._is_another_loggers(line):
            name = found[1].rpartition(".")[2]
            is_class = "." in found[1] or (name[:1].isupper() and not name.isupper())
            is_usual, is_in_place = bool(_USUAL_NAME.search(name)), follows_frame and is_class and indent < self._indent
            if (is_usual and follows_frame) if self._may_be_printed else (is_usual or is_in_place):
                self._add_raised(line, text)
                return RAISED
        if is_source or _is_drawing(line, text) or (follows_frame and text.startswith("[Previous line")):
            self._follows_frame = True
            self._assertion = text if text.startswith("assert ") else self._assertion
            return QUOTE
        return FOREIGN if self._headers or self._number != self.message.first else PART

    def _is_another_loggers(self, line: Line) -> bool:
        return "level" in line.head and not (self._header and "level" in self._header.head)

    def _add_frame(self, line: Line, place: _Place, indent: int) -> None:
        frame = self._frames.at(*place)
        meanings = self._frames.meanings(frame.file, frame.function)
        if "ignored" in meanings:
            self.message.handling = "ignored"
        elif not self._stack and not self._depth and self.message.handling in ("caught", "uncaught"):
            # Only a logger that has caught it can put a level before a traceback, and PyTorch marks only uncaught ones.
            is_logged = self._header is not None and bool({"level", "logged_error"} & self._header.head.keys())
            is_top = "entry" in meanings or (frame.function is None and not self._headers)
            is_uncaught = _is_marked(line) or self.message.is_quoted or (is_top and not is_logged)
            self.message.handling = "thread" if "thread" in meanings else "uncaught" if is_uncaught else "caught"
        elif line.prefix.strip() == ">" and self._header and not self._header.prefix.strip():
            self.message.handling = "caught"  # loguru shows the callers too, and marks the frame that caught it.
        if not self._stack:
            self._indent = indent
        self._stack[place] = frame
        if len(self._stack) > MOST_FRAMES + 1:
            del self._stack[list(self._stack)[1]]
        self._follows_frame = True

    def _add_raised(self, line: Line, text: str) -> None:
        self._awaited, self._continued = self._awaited - 1, 0
        # A bare assertion says nothing but its condition.
        if text == "AssertionError" and self._assertion:
            text, self._assertion = f"{text} ({self._assertion})", ""
        self._raised.append(_Raised(Reason(self._number, text), self._stack.copy(), self._depth))
        del self._raised[MOST_RAISED // 2 : -MOST_RAISED // 2]
        self._publish()

    def _take_continuation(self, line: Line, text: str, indent: int) -> Claim:
        """An exception's message has no end mark, so only what plainly carries on is taken."""
        last = self._raised[-1]
        is_next = (
            self._patience >= 3
            and self._number - last.reason.line <= LONGEST_MESSAGE
            and self._number > last.reason.line
            and not self._is_another_loggers(line)
        )
        if text == _LAST_ERROR and self._patience >= 0:
            self._raised[-1] = last._replace(reason=Reason(last.reason.line, f"{last.reason.text} {text}"))
            return PART
        is_indented = indent >= self._indent > 0 and any(map(str.isalpha, text))
        carries_on = last.reason.text.endswith(":") or is_indented or _is_marked(line)
        if not is_next or not carries_on or text.startswith(("===", "+-")) or line.text.startswith("+ "):
            return FOREIGN
        is_telling = last.reason.text.endswith(":") or indent >= self._indent
        if is_telling and any(map(str.isalnum, text)) and self._continued < MOST_CONTINUATIONS:
            self._continued += 1
            self._raised[-1] = last._replace(reason=Reason(last.reason.line, f"{last.reason.text} {text}"))
            self._publish()
        return PART

    def _publish(self) -> None:
        """A chain prints its cause first, and a wrapper prints it last."""
        outward = sorted(self._raised, key=lambda raised: -raised.depth)
        self.message.reasons = [raised.reason for raised in outward]
        frames: dict[_Place, Frame] = {}
        for raised in outward:
            frames.update(reversed(raised.frames.items()))
        self.message.frames = [*reversed(frames.values()), *self._net][-MOST_FRAMES:]

"""Gathers each writer's lines into messages. A shape's `begins` names the parser that takes it from there."""

from collections import Counter

from acldiag.decode.messages.block import Block
from acldiag.decode.messages.diagnostic import Diagnostic
from acldiag.decode.messages.failed_test import FailedTest
from acldiag.decode.messages.parser import FOREIGN, RAISED, Claim, Frames, Line, Parser, Writer
from acldiag.decode.messages.stack import Stack, Thread
from acldiag.decode.messages.traceback import Traceback
from acldiag.knowledge.grammar import Shape, Structure
from acldiag.message import Message

MOST_OPEN = 4096
FEW_WRITERS = 8
PARSERS: dict[Structure, type[Parser]] = {
    "traceback": Traceback,
    "stack": Stack,
    "thread": Thread,
    "block": Block,
    "diagnostic": Diagnostic,
    "test": FailedTest,
}
_UNNAMED: Writer = (None, None, None, None)
_IDENTITY = ("host", "prefix_pid", "prefix_rank", "worker_rank", "rank")


class Messages:
    """Those of one log."""

    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        self.begun: Counter[Structure] = Counter()
        self._checked = -1
        self._latest: dict[tuple[Writer, Structure], Parser] = {}
        self._awake: dict[Writer, list[Parser]] = {}
        self._last: Parser | None = None
        """The one that began last. While it is awake, the others need not be looked at."""
        self._asked: list[Parser] = []
        self._claimed: list[Parser] = []
        self._prefixed: tuple[Parser, Line, Structure] | None = None
        """A message of which only the first line has been seen. A logger's prefix is often on that line alone."""
        self._adopted: tuple[Parser, Line] | None = None

    def any_awake(self, number: int) -> bool:
        return (self._last is not None and number <= self._last.awake_until) or self._sweep(number)

    def _sweep(self, number: int) -> bool:
        # With many writers a sweep costs more than a line, and a parser that has dozed off claims nothing.
        if self._awake and abs(number - self._checked) > len(self._awake) // FEW_WRITERS:
            self._checked = number
            for writer, some in list(self._awake.items()):
                if len(some) > 1 or number > some[0].awake_until:
                    some[:] = [each for each in some if number <= each.awake_until]
                    if not some:
                        del self._awake[writer]
        return bool(self._awake)

    def drop(self, structures: set[Structure]) -> None:
        """Stops following the open ones of these."""
        dropped = tuple(PARSERS[each] for each in structures)
        kept = (
            (writer, [each for each in some if not isinstance(each, dropped)]) for writer, some in self._awake.items()
        )
        self._awake = {writer: some for writer, some in kept if some}
        self._last = None

    def offer(self, line: Line, number: int) -> tuple[Claim, Message | None, Line]:
        """Who claims the line, and how; and the line with its writer, if only its message's first line named that."""
        writer = line.writer
        asked = self._asked = []
        if not line.said:
            return FOREIGN, None, line
        for each in self._awake.get(writer, ()):
            if number <= each.awake_until:
                asked.append(each)
        if writer == _UNNAMED and self._prefixed:
            is_unowned = not asked or (self._adopted and asked == [self._adopted[0]])
            if is_unowned and self._sweep(number):
                asked[:] = [self._prefixed[0]]
        claim = FOREIGN
        claimed: list[Parser] = []
        for each in asked:
            if (own := each.offer(line, number)) is not FOREIGN:
                if not claimed or (own is RAISED and claim is not own):
                    claim, parser = own, each
                claimed.append(each)
        if not claimed:
            return claim, None, line
        if self._prefixed and self._prefixed[0] is parser:
            if writer == _UNNAMED:
                self._adopted = self._prefixed[:2]
                self._follow(writer, self._prefixed[2], parser)
            self._prefixed = None
        self._claimed = claimed
        if self._adopted and self._adopted[0] is parser:
            first = self._adopted[1].head
            line = line.with_head({name: first[name] for name in _IDENTITY if name in first} | line.head)
        return claim, parser.message, line

    def begin(self, line: Line, number: int, shape: Shape, claimed_by: Message | None) -> Message | None:
        """The message that the line belongs to, once the shape's parser has seen it."""
        assert shape.begins
        writer, parser = line.writer, self._latest.get((line.writer, shape.begins))
        if claimed_by and parser in self._claimed:
            return claimed_by
        self._sweep(number)
        is_dormant = parser is not None and parser not in self._asked
        if parser is None or shape.handling or not is_dormant or parser.offer(line, number) is FOREIGN:
            parser = PARSERS[shape.begins](Message(number, number, shape.handling or "caught"), self._frames)
            if parser.offer(line, number) is FOREIGN:
                return claimed_by
            self.begun[shape.begins] += 1
            self._prefixed = None if writer == _UNNAMED else (parser, line, shape.begins)
        self._follow(writer, shape.begins, parser)
        if claimed_by:
            claimed_by.inner = claimed_by.inner or parser.message
        return claimed_by or parser.message

    def _follow(self, writer: Writer, structure: Structure, parser: Parser) -> None:
        replaced = self._latest.pop((writer, structure), None)
        self._latest[writer, structure] = self._last = parser
        self._awake[writer] = [*(each for each in self._awake.get(writer, ()) if each is not replaced), parser]
        if len(self._latest) > MOST_OPEN:
            del self._latest[next(iter(self._latest))]

"""What the parsers of all structures share."""

import sys
from enum import Enum, auto
from functools import lru_cache
from typing import Any, ClassVar

from acldiag.knowledge.grammar import Grammar
from acldiag.knowledge.sieve import Sieve
from acldiag.message import Frame, Message

MOST_FRAMES = 200
LONGEST_REASON = 2000
# Other writers' lines may stand between two of a message's own, but not more than this.
WIDEST_GAP = 150
ASLEEP = -sys.maxsize


Writer = tuple[str | None, int | None, int | None, int | None]
"""Who printed a line, as far as the prefixes on every line of a message tell: host, relay, rank and local rank."""


class Line:
    """One message's share of a line of the log. It has no number: one stands for all that read the same."""

    __slots__ = ("anchors", "head", "indent", "prefix", "said", "text", "writer")

    def __init__(self, prefix: str, text: str, head: dict[str, Any], anchors: frozenset[int]) -> None:
        """`head` has the fields that its path and its envelopes gave."""
        self.prefix, self.text, self.head, self.anchors = prefix, text, head, anchors
        self.writer: Writer = head.get("host"), head.get("prefix_pid"), head.get("prefix_rank"), head.get("worker_rank")
        bare = text.lstrip()
        self.said = bare.rstrip()[:LONGEST_REASON]
        # An envelope may have taken some of it.
        self.indent = len(prefix) - len(prefix.rstrip()) + len(text) - len(bare)

    def with_head(self, head: dict[str, Any]) -> "Line":
        return Line(self.prefix, self.text, head, self.anchors)


class Claim(Enum):
    FOREIGN = auto()
    PART = auto()
    QUOTE = auto()
    """A frame or a line of source code, in which no shape is looked for."""
    RAISED = auto()
    """By its position the line names an exception."""


# An enum's attribute is slow to read before Python 3.12.
FOREIGN, PART, QUOTE, RAISED = Claim


class Frames:
    """What grammars/frames.toml says of a place in the code."""

    def __init__(self, grammar: Grammar) -> None:
        self._rules = Sieve(grammar.frames.values())
        self.meanings = lru_cache(maxsize=4096)(self._meanings)
        self.at = lru_cache(maxsize=4096)(self._at)

    def _meanings(self, file: str, function: str | None) -> frozenset[str]:
        text = f"{file}, in {function}".replace("\\", "/")
        return frozenset(rule.means for rule in self._rules.rules_for(text.lower()) if rule.matches(text))

    def _at(self, file: str, line: str | None, function: str | None) -> Frame:
        is_own = line is not None and "library" not in self.meanings(file, function)
        return Frame(file, int(line) if line else None, function, is_own)


class Parser:
    """Follows one message. Once it has run out of patience, only a line that begins its structure reaches it."""

    PATIENCE: ClassVar[int] = 3
    """How many of its writer's lines in a row may be foreign."""

    def __init__(self, message: Message, frames: Frames) -> None:
        self.message, self._frames = message, frames
        self._patience, self._number = self.PATIENCE, message.first
        self.awake_until = message.last + WIDEST_GAP
        """The last line that it waits for."""

    def offer(self, line: Line, number: int) -> Claim:
        self._patience -= 1
        self._number = number
        if (claim := self._take(line, line.said)) is not FOREIGN:
            self.message.last, self._patience, self.awake_until = number, self._new_patience(), number + WIDEST_GAP
        elif self._patience <= 0:
            self.awake_until = ASLEEP
        return claim

    def _new_patience(self) -> int:
        return self.PATIENCE

    def _take(self, line: Line, text: str) -> Claim:
        raise NotImplementedError

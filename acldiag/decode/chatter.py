"""Passes over a plog's lines below ERROR, which make up nearly all of a large job's logs.

Only CANN writes to a plog, so no other program's message can hide in such a line. Only the few `quiet` shapes apply,
and looking for their anchors alone is twice as fast as looking for all.
"""

import re
from collections.abc import Callable
from typing import Any

from acldiag.decode.envelopes import Envelopes
from acldiag.decode.literals import Literals
from acldiag.decode.prefilter import PortablePrefilter
from acldiag.decode.state import LogState
from acldiag.knowledge.grammar import Grammar
from acldiag.memo import once
from acldiag.sources.blocks import BLOCK_BYTES, Block

# CANN chooses its levels with care. Other loggers print tracebacks at any level.
QUIET_LEVELS = frozenset(("info", "debug", "event", "trace", "warning", "warn"))
LOUD_LEVELS = ("error]", "error:", "error!", "fatal]", "critical]")
# A smaller block is searched in less time than it takes to get ready.
SMALLEST_BLOCK = BLOCK_BYTES // 2
LONGEST_MESSAGE = 200
_HEAD = re.compile(rb"\[\w+\] ?\w+\(\d+,[^\n]{0,100}?\):")


def is_quiet(head: dict[str, Any]) -> bool:
    return head.get("head") == "cann" and str(head.get("level")).lower() in QUIET_LEVELS


class Chatter:
    def __init__(self, grammar: Grammar, envelopes: Envelopes) -> None:
        self._envelopes = envelopes
        quiet = (shape for shape in grammar.shapes.values() if shape.quiet)
        anchors = {anchor for shape in quiet for template in shape.templates for anchor in shape.anchors(template)}
        self._anchors = [*LOUD_LEVELS, *sorted(anchors)]

    def is_line(self, text: str) -> bool:
        """Of a plog's."""
        return not any(map(text.lower().__contains__, self._anchors)) and self._has_quiet_head(text)

    def is_block(self, block: Block, log: LogState) -> bool:
        """Whether each of its lines is. One with no head of its own goes on with the message before it."""
        if block.size < SMALLEST_BLOCK or not log.is_plog or not block.data.endswith(b"\n"):
            return False
        return self.is_all(block.data)

    def is_all(self, data: bytes) -> bool:
        """Of a plog's lines."""
        return not self._holds_anchor(data) and self._begins_quietly(data, 0)

    def runs_on(self, data: bytes, start: int, end: int) -> bool:
        """Whether a plog's line between these offsets is the rest of a quiet message."""
        if _HEAD.match(data, start) or self._holds_anchor(data[start:end]):
            return False
        at = start
        for _ in range(LONGEST_MESSAGE):
            if at == 0:
                break
            if _HEAD.match(data, at := data.rfind(b"\n", 0, at - 1) + 1):
                return self._begins_quietly(data, at)
        return False

    def _begins_quietly(self, data: bytes, start: int) -> bool:
        head = _HEAD.match(data, start)
        return head is not None and self._has_quiet_head(head[0].decode(errors="replace"))

    def _has_quiet_head(self, text: str) -> bool:
        return is_quiet(self._envelopes.peel(text).fields)

    @once
    def _holds_anchor(self) -> Callable[[bytes], object]:
        try:
            return Literals([anchor.encode() for anchor in self._anchors], padded=True).any_in
        except ImportError:
            return PortablePrefilter(self._anchors).ends

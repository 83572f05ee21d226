"""A compiler's error with its excerpt and notes, as gcc, clang, nvcc and the Ascend C compiler print it."""

import re

from acldiag.decode.messages.parser import FOREIGN, PART, QUOTE, Claim, Line, Parser
from acldiag.message import Reason

_ERROR = re.compile(r"(?P<file>[^\s:(\"]{1,400})[:(](?P<line>\d{1,9})(?::\d+)?\)?: (?P<said>(?:fatal )?error\b.*)")
_NOTE = re.compile(r"\S{1,400}: +(?:note|required from)\b|In file included from ")


class Diagnostic(Parser):
    PATIENCE = 2

    def _take(self, line: Line, text: str) -> Claim:
        if found := _ERROR.search(text):
            if self.message.reasons:
                return FOREIGN
            self.message.reasons.append(Reason(self._number, found["said"]))
            self.message.frames.append(self._frames.at(found["file"], found["line"], None))
            return PART
        is_excerpt = (line.indent > 1 or "|" in line.prefix) and "level" not in line.head
        return QUOTE if self.message.reasons and (is_excerpt or _NOTE.match(text)) else FOREIGN

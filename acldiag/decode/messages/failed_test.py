"""pytest's account of one failed test: its source, the lines marked E, and the place."""

import re

from acldiag.decode.messages.parser import FOREIGN, MOST_FRAMES, PART, QUOTE, RAISED, Claim, Line, Parser
from acldiag.message import Reason

_PLACE = re.compile(r"(?P<file>\S{1,400}\.py):(?P<line>\d{1,9}):(?: in (?P<function>\S+)| [\w.]+)?$")
_NEXT_SECTION = re.compile(r"(?:-{3,} |={3,}|_{3,} \S)")


class FailedTest(Parser):
    PATIENCE = 1

    def _take(self, line: Line, text: str) -> Claim:
        if self._number == self.message.first:
            return PART
        if self._patience < 0 or _NEXT_SECTION.match(text):
            return FOREIGN
        if line.prefix.split()[-1:] == ["E"]:
            if self.message.reasons:
                return PART
            self.message.reasons.append(Reason(self._number, text))
            return RAISED
        if (found := _PLACE.match(text)) and len(self.message.frames) < MOST_FRAMES:
            self.message.frames.append(self._frames.at(found["file"], found["line"], found["function"]))
        is_source = found or line.indent >= 2 or line.prefix.rstrip().endswith(">")
        return QUOTE if is_source else PART

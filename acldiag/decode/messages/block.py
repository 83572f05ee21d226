"""CANN's block of queued messages: a heading with its reason, then under "TraceBack" the rest, innermost first."""

import re

from acldiag.decode.messages.parser import FOREIGN, PART, Claim, Line, Parser
from acldiag.message import Reason

_CODE = r"[EW][0-9A-Z]\d{4}"
_LEAD_IN = re.compile(rf"(?:{_CODE}:? *)?(?:\[PID: ?\d+\] *)?(?:\d{{4}}-[\d:.-]+ *)?(?:\w*\({_CODE}\): *)?")
_SOURCE = re.compile(r"\[(?:FUNC|FILE|LINE|THREAD):[^\]]*\]")
_HEADING = re.compile(r"(?:In(?:ner|ternal) [Ee]rror\b|TraceBack|Possible Cause|Solution|$)")


class Block(Parser):
    PATIENCE = 1
    _wants_reason = True

    def _take(self, line: Line, text: str) -> Claim:
        lead_in = _LEAD_IN.match(text)
        said = _SOURCE.sub("", text[lead_in.end() if lead_in else 0 :]).strip()
        is_part = said != text or text.startswith(("TraceBack", "Possible Cause", "Solution")) or line.indent >= 4
        if self._patience < 0 or not is_part or line.head.get("head"):
            return FOREIGN
        if text.startswith("TraceBack"):
            self._wants_reason = True
        elif self._wants_reason and not _HEADING.match(said):
            self.message.reasons.append(Reason(self._number, said))
            self._wants_reason = False
        return PART

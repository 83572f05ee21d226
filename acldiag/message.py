"""What one writer says over several lines: a traceback, a native stack, CANN's block, a compiler's diagnostic."""

from dataclasses import dataclass, field, replace
from typing import Literal

Handling = Literal["caught", "uncaught", "ignored", "thread"]


@dataclass(frozen=True, slots=True)
class Frame:
    file: str
    line: int | None
    function: str | None
    own: bool
    """It is not in a library."""


@dataclass(frozen=True, slots=True)
class Reason:
    line: int
    text: str


@dataclass(eq=False, slots=True)
class Message:
    """Its parser adds to it while the log is read, so `watch` sees what has come so far."""

    first: int
    last: int
    handling: Handling = "caught"
    reasons: list[Reason] = field(default_factory=list)
    """Innermost first."""
    frames: list[Frame] = field(default_factory=list)
    """Outermost first."""
    inner: "Message | None" = None
    """One that began in the middle of this one's line, as CANN's block does in an exception."""
    is_quoted: bool = False
    """A launcher prints it for a worker that died of it."""

    def shift(self, lines: int) -> None:
        self.first, self.last = self.first + lines, self.last + lines
        self.reasons = [replace(reason, line=reason.line + lines) for reason in self.reasons]

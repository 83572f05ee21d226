"""What the decoder keeps from one line of a log to the next."""

from collections.abc import Callable
from typing import Any, NamedTuple

from acldiag.decode.messages import Messages
from acldiag.knowledge.grammar import Structure
from acldiag.memo import zeroed
from acldiag.sources import limits

# How far apart the lines of one multi-line record may stand.
PART_DISTANCE = 60
MOST_OPEN_PARTS = 4096
TOO_INTRICATE = f"read in part: a line is past the limit of {limits.LINE_TRIES:,} tries at matching"

Fields = dict[str, Any]
PartKey = tuple[Any, ...]


class OutOfTriesError(Exception):
    """The rest of this line is left unread."""


class Tested(NamedTuple):
    """A field that a condition looked at."""

    value: Any
    listed: tuple[Any, ...]


class Step(NamedTuple):
    """What one line did to a multi-line record."""

    found: Fields | None
    """None if it began a new record, whatever was there."""
    left: Fields | None
    """None if it closed the record."""


class Parts:
    """The open multi-line records."""

    def __init__(self) -> None:
        self._open: dict[PartKey, tuple[int, Fields]] = {}
        self.steps: dict[PartKey, Step] = {}
        """Those of the latest line."""

    def add(self, key: PartKey, number: int, fields: Fields, *, opens: bool, closes: bool) -> Fields:
        """The line's fields, with those of the earlier parts."""
        found = None if opens else self._earlier(key, number)
        fields = (found or {}) | fields
        step = Step(self.steps[key].found if key in self.steps else found, None if closes else fields)
        self.steps[key] = step
        self._leave(key, number, step.left)
        return fields

    def replay(self, steps: dict[PartKey, Step], number: int) -> bool:
        """Does again what an equal line did, if the records stand as they did then."""
        if any(step.found is not None and step.found != self._earlier(key, number) for key, step in steps.items()):
            return False
        for key, step in steps.items():
            self._leave(key, number, step.left)
        return True

    def rewind(self, steps: dict[PartKey, Step], number: int) -> None:
        """Sets the records as the line that took these steps found them."""
        for key, step in steps.items():
            self._leave(key, number, step.found)

    def _earlier(self, key: PartKey, number: int) -> Fields:
        line, fields = self._open.get(key, (0, {}))
        return fields if number - line <= PART_DISTANCE else {}

    def _leave(self, key: PartKey, number: int, fields: Fields | None) -> None:
        self._open.pop(key, None)
        if fields is not None:
            self._open[key] = (number, fields)
            if len(self._open) > MOST_OPEN_PARTS:
                del self._open[next(iter(self._open))]


class LogState:
    def __init__(self, name: str, path_fields: Fields, warn: Callable[[str], None], messages: Messages) -> None:
        self.name, self.path_fields, self.warn = name, path_fields, warn
        self.is_plog = "path_pid" in path_fields
        self.parts, self.tries = Parts(), 0
        self.messages, self.in_message = messages, False
        self.unparsed: set[Structure] = set()
        """For now, their lines are read one by one."""
        self.relay = ""
        """What stood before the latest traceback, with its digits zeroed."""
        self.logged_error_at = -1
        """The latest line on which a logger reported an error."""
        self.warning_until = -1
        self.weighed: list[Any] = []
        """The values on the latest line that were tried as codes."""
        self.tested: list[Tested] = []

    def begin_line(self) -> None:
        self.weighed, self.tested, self.parts.steps = [], [], {}
        self.in_message = False

    def is_relayed(self, text: str) -> bool:
        return bool(self.relay) and zeroed(text[: len(self.relay)]).decode() == self.relay

    def spend(self, tries: int) -> None:
        self.tries += tries
        if self.tries > limits.LINE_TRIES:
            raise OutOfTriesError

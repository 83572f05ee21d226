"""Native stacks, which list their innermost frame first: faulthandler's, gdb's, glog's, PyTorch's and Open MPI's."""

import re
from functools import lru_cache

from acldiag.decode.messages.parser import FOREIGN, MOST_FRAMES, PART, QUOTE, Claim, Frames, Line, Parser
from acldiag.message import Message, Reason

_PLACE = r"(?P<file>[^\s:]{1,400}):(?P<line>\d{1,9})"
_FRAMES = tuple(
    map(
        re.compile,
        (
            r'File "(?P<file>[^"]{1,400})", line (?P<line>\d{1,9}) in (?P<function>\S{1,200})',
            rf"#\d+ +(?:0x\w+ in )?(?P<function>[^\s(]{{1,200}})"
            rf"(?:.{{0,2000}} (?:at )?{_PLACE}|.{{0,2000}} from (?P<lib>\S+))?",
            r"frame #\d+: (?P<function>.{1,200}?)(?:\(.*)? \+ 0x\w+ \(0x\w+ in (?P<lib>[^)]+)\)|frame #\d+: ",
            r"(?:PC: )?@ +(?:0x\w+|\.\.\.) *(?:\d+ +|\(unknown\) +)?(?P<function>[^\s(]{0,200})",
            r"(?:\[[\w.:-]+\] )?(?:\[ ?\d+\] |\d+ +(?:0x\w+ )?)?"
            r"(?P<lib>[./][^\s(]{1,400})\((?P<function>[^+)]*)(?:\+0x\w+)?\)",
        ),
    )
)
# gdb moves the place to a line of its own where the arguments are long.
_WRAPPED_PLACE = re.compile(rf"at {_PLACE}$")
_THREAD = re.compile(r"(Current thread|Thread|Stack) .{0,80}\(most recent call first\)")
_SAMPLED_THREAD = re.compile(r"Thread \w+ \((?:idle|active)|Process \d+: ")
_SAMPLED_FRAME = re.compile(r"(?P<function>\S.{0,200}?) \((?P<file>[^():]{1,400})(?::(?P<line>\d{1,9}))?\)")
_SAMPLED_VALUE = re.compile(r"\w+:")
_WHAT = re.compile(r"what\(\):\s*(.+)")
_FILLER = re.compile(r"Exception raised from |Extension modules: |<no Python frame>|<omitting python frames>")


@lru_cache(maxsize=1024)
def _frame_in(text: str) -> tuple[str, str | None, str | None] | None:
    if not (found := next(filter(None, (pattern.match(text) for pattern in _FRAMES)), None)):
        return None
    parts = found.groupdict()
    return parts.get("file") or parts.get("lib") or "?", parts.get("line"), parts["function"] or None


class Stack(Parser):
    PATIENCE = 8

    def __init__(self, message: Message, frames: Frames) -> None:
        super().__init__(message, frames)
        self._is_culprit, self._is_new = True, True

    def _new_patience(self) -> int:
        return 2 if self.message.frames else self.PATIENCE

    def _take(self, line: Line, text: str) -> Claim:
        frames = self.message.frames
        if self._patience < 0:
            return FOREIGN
        if self._is_new:
            self._is_new = False
            return PART
        if what := _WHAT.match(text):
            self.message.reasons.append(Reason(self._number, what[1]))
            return PART
        if thread := _THREAD.match(text):
            self._is_culprit = thread[1] != "Thread"
        elif (
            frames and text[-1:].isdigit() and line.indent and text[0] != "#" and (place := _WRAPPED_PLACE.search(text))
        ):
            if self._is_culprit:
                frames[0] = self._frames.at(place["file"], place["line"], frames[0].function)
        elif frame := _frame_in(text):
            # gdb goes on to the other threads.
            self._is_culprit &= not (text.startswith("#0 ") and len(frames) > 1)
            if self._is_culprit and len(frames) < MOST_FRAMES:
                frames.insert(0, self._frames.at(*frame))
            return PART if text.startswith("#") else QUOTE
        elif not _FILLER.match(text):
            return FOREIGN
        return QUOTE


class Thread(Parser):
    """One thread of a running Python process, as faulthandler or py-spy prints it."""

    def _take(self, line: Line, text: str) -> Claim:
        frames = self.message.frames
        if self._number == self.message.first:
            return PART
        if self._patience < 0 or _THREAD.match(text) or _SAMPLED_THREAD.match(text):
            self._patience = 0
            return FOREIGN
        if found := _FRAMES[0].match(text) or _SAMPLED_FRAME.fullmatch(text):
            # The outermost tells the main thread from the others.
            del frames[: len(frames) >= MOST_FRAMES]
            function = found["function"].rpartition(".")[2]  # Newer py-spy puts the class before it.
            frames.insert(0, self._frames.at(found["file"], found["line"], function))
            return QUOTE
        return QUOTE if _SAMPLED_VALUE.match(text) and line.indent > 4 else FOREIGN

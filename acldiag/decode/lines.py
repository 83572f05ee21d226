"""Decodes one line of a log into its records."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from acldiag.decode.chatter import Chatter
from acldiag.decode.envelopes import HEAD_CHARACTERS, Envelopes, json_object, undecorated, wrapped_lines
from acldiag.decode.exception_records import ExceptionRecords, UnreadableError
from acldiag.decode.fragments import SECTION, WINDOW, Breaks, drawn_alike, redraws, unescaped_lines, windows
from acldiag.decode.messages import Messages
from acldiag.decode.messages.parser import QUOTE, RAISED, Frames, Line
from acldiag.decode.messages.traceback import relay_before
from acldiag.decode.numerals import Numerals
from acldiag.decode.prefilter import Prefilter, prefilter_for
from acldiag.decode.recorder import Recorder
from acldiag.decode.shapes import Shapes
from acldiag.decode.state import TOO_INTRICATE, LogState, OutOfTriesError
from acldiag.knowledge import Knowledge
from acldiag.knowledge.grammar import Shape
from acldiag.memo import Memo, once, zeroed
from acldiag.record import UNRECOGNISED, Record

LONGEST_BARE_PREFIX = 60
# A warning that ends in a colon goes on for this many lines.
WARNING_LINES = 4
DRAWS_IN_VAIN = 20
PEELING_TRIES = 10
_OF_ONE_HEAD = ("pid", "thread", "time", "printed", "level", "module", "source", "quiet", "head")


class LineDecoder:
    def __init__(self, knowledge: Knowledge, make_prefilter: Callable[[Sequence[str]], Prefilter] = prefilter_for):
        self.knowledge = knowledge
        self.envelopes = Envelopes(knowledge.grammar)
        self.chatter = Chatter(knowledge.grammar, self.envelopes)
        self.breaks = Breaks(knowledge.grammar)
        self.shapes = Shapes(knowledge, make_prefilter)
        self._frames = Frames(knowledge.grammar)
        self.exception_records = ExceptionRecords(knowledge)
        self._recorder = Recorder(knowledge, self.shapes)
        self._broken, self._plain = Memo(self.breaks.split, 6), Memo(self._as_plain, 10)
        self._beginner = lru_cache(maxsize=1024)(self._that_begins)

    @once
    def numerals(self) -> Numerals:
        return Numerals(self.knowledge.grammar.shapes.values())

    def start(self, name: str, warn: Callable[[str], None] = lambda reason: None) -> LogState:
        return LogState(name, self.envelopes.of_path(name), warn, Messages(self._frames))

    def text(self, text: str) -> list[Record]:
        """Decodes a few lines on their own."""
        log = self.start("")
        return [record for number, line in enumerate(text.split("\n"), 1) for record in self.line(line, number, log)]

    def line(self, text: str, number: int, log: LogState) -> list[Record]:
        log.begin_line()
        records: list[Record] = []
        if log.is_plog and self.chatter.is_line(text):
            return records
        try:
            plain = self._plain[text] if len(text) <= WINDOW else None
            if not plain or (log.relay and log.is_relayed(plain.prefix + plain.text)):
                # On an error, the records up to it are kept.
                records += self._line(text, number, log, {})
            elif plain.anchors or log.messages.any_awake(number):
                log.tries, line = 0, plain.with_head(log.path_fields | plain.head) if log.path_fields else plain
                if record := self._read(line, number, log):
                    records.append(record)
        except UnreadableError as error:
            log.warn(f"read in part: {error}")
        except OutOfTriesError:
            log.warn(TOO_INTRICATE)
        if (
            records
            and records[0].is_warning
            and not log.in_message
            and text.rstrip().endswith(("Warning:", "[Error]:"))
        ):
            log.warning_until, log.in_message = number + WARNING_LINES, True
        return records

    def begins_message(self, record: Record) -> bool:
        return self._beginner(record.shapes) is not None

    def _as_plain(self, text: str) -> Line | None:
        """Most lines are one message behind known prefixes, and read the same in any log."""
        if "\r" in text[:-1] or json_object(text) or not (text := undecorated(text).rstrip()):
            return None
        start, head, _ = self.envelopes.peel(text)
        if relay_before(text, start) or len(messages := self._split(text[start:])) > 1:
            return None
        return Line(text[:start], messages[0], head, self._anchors(text))

    def _line(self, text: str, number: int, log: LogState, outer: dict[str, Any]) -> Iterator[Record]:
        if value := json_object(text):
            log.weighed += self.exception_records.deciding_values(value)
            if record := self.exception_records.read(value, log, number, text.strip()[:WINDOW]):
                yield record
                return
            if lines := wrapped_lines(value):
                for line, head in lines:
                    yield from self._line(line, number, log, outer | head)
                return
        if "\r" in text[:-1]:
            yield from self._draws(text, number, log, outer)
        elif text := undecorated(text).rstrip():
            log.tries = 0
            for piece in self._pieces(text, number, log, outer):
                if record := self._read(piece, number, log):
                    yield record

    def _draws(self, text: str, number: int, log: LogState, outer: dict[str, Any]) -> Iterator[Record]:
        """A progress bar's draws are lines in their own right, but few of one wording are worth matching."""
        in_vain: Counter[bytes] = Counter()
        sections = map(undecorated, redraws(text))
        for section in (each for each in sections if len(each) > SECTION or self._matters(each, number, log)):
            for draw in filter(None, section.split("\r")):
                if in_vain[wording := drawn_alike(draw)] < DRAWS_IN_VAIN:
                    log.tries = 0
                    in_vain[wording] += 1
                    pieces = self._pieces(draw.rstrip(), number, log, outer)
                    for record in filter(None, (self._read(piece, number, log) for piece in pieces)):
                        in_vain[wording] = 0
                        yield record

    def _anchors(self, text: str) -> frozenset[int]:
        return frozenset(self.shapes.prefilter.present(b"\n" + text.encode(errors="replace")))

    def _split(self, text: str) -> list[str]:
        return [part for line in unescaped_lines(text) for part in self._broken[line]]

    def _matters(self, text: str, number: int, log: LogState) -> bool:
        return log.messages.any_awake(number) or bool(self._anchors(text))

    def _pieces(self, text: str, number: int, log: LogState, outer: dict[str, Any]) -> Iterator[Line]:
        anchors = self._anchors(text) if len(text) <= SECTION else None
        if anchors is not None and not anchors and not outer and not log.messages.any_awake(number):
            return
        start, head = self._peeled(text, log)
        head, prefix = log.path_fields | outer | head, text[:start]
        for index, section in enumerate(windows(text[start:], SECTION)):
            if index and not self._anchors(section):
                continue
            log.spend(PEELING_TRIES + len(section) // 100)
            messages = self._split(section)
            if anchors is not None and len(messages) == 1 and len(messages[0]) <= WINDOW:
                yield Line(prefix, messages[0], head, anchors)
            else:
                yield from self._several(prefix, messages, head, number, log)

    def _peeled(self, text: str, log: LogState) -> tuple[int, dict[str, Any]]:
        """A prefix that no envelope knows is learned from a traceback's header, and peeled where it comes again."""
        start, head, _ = self.envelopes.peel(text)
        if len(log.relay) > start and log.is_relayed(text):
            more, inner, _ = self.envelopes.peel(text[len(log.relay) :])
            return len(log.relay) + more, head | inner
        if relay := relay_before(text[:HEAD_CHARACTERS], start):
            log.relay = zeroed(relay).decode()
        return start, head

    def _several(
        self, prefix: str, messages: list[str], outer: dict[str, Any], number: int, log: LogState
    ) -> Iterator[Line]:
        head, bare_prefix = outer, ""
        for index, message in enumerate(messages):
            log.spend(PEELING_TRIES)
            if index:
                message, bare_prefix = bare_prefix + message, ""
                if len(message) > LONGEST_BARE_PREFIX and not self._matters(message, number, log):
                    continue
                start, inner, _ = self.envelopes.peel(message)
                prefix, message = message[:start], message[start:]
                if not message.strip():
                    bare_prefix = prefix + message
                # A new log head ends the first one; mere continuation keeps it, bar its verdict of "quiet".
                drop = _OF_ONE_HEAD if "head" in inner else ("head",)
                head = {name: value for name, value in outer.items() if name not in drop} | inner
            for window in windows(message):
                yield Line(prefix, window, head, self._anchors(prefix + window))

    def _read(self, line: Line, number: int, log: LogState) -> Record | None:
        """An open message has the first say on a line; then its shapes do, and may begin another."""
        claim, message, line = log.messages.offer(line, number)
        if number <= log.warning_until and claim is not RAISED and "level" not in line.head:
            line, log.in_message = line.with_head(line.head | {"level": "warning"}), True
        record = None if claim is QUOTE else self._recorder.record(line, number, log, is_raised=claim is RAISED)
        if record:
            begins = self._beginner(record.shapes)
            if begins and begins.begins not in log.unparsed:
                if begins.begins == "traceback" and number <= log.warning_until:
                    line, log.warning_until = line.with_head(self.envelopes.peel(line.prefix).fields), -1
                if 0 <= number - log.logged_error_at <= 1:
                    line = line.with_head(line.head | {"logged_error": True})
                message = log.messages.begin(line, number, begins, message)
            elif message is None and record.shape == UNRECOGNISED and "printed" in line.head:
                log.logged_error_at = number
            record.message = message
        if message:
            log.in_message = True
        return record

    def _that_begins(self, ids: tuple[str, ...]) -> Shape | None:
        return next((shape for shape in map(self.knowledge.grammar.shapes.__getitem__, ids) if shape.begins), None)

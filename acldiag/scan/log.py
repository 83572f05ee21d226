"""Reduces one log, block by block."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import partial
from itertools import chain, compress, count, islice, pairwise
from operator import not_
from typing import Any

from acldiag.decode import tabular
from acldiag.decode.candidates import candidates
from acldiag.decode.lines import LineDecoder
from acldiag.decode.log import Numbered, Read, read_block
from acldiag.decode.messages import PARSERS
from acldiag.knowledge.grammar import Structure
from acldiag.record import UNRECOGNISED, Record
from acldiag.scan.output import Output
from acldiag.scan.repeats import Outcome, Repeats
from acldiag.scan.rewordings import Rewordings
from acldiag.scan.stamped import StampedLines, time_of
from acldiag.scan.summary import Fold, LogSummary, hour_of
from acldiag.scan.survey import survey_of
from acldiag.scan.window import Window
from acldiag.sources.blocks import BLOCK_BYTES, Block, decode_line
from acldiag.sources.limits import LimitError

STORM_LINES = 16
# Learning a line costs more than decoding it, so a log of one block must first have had this many decoded.
FEWEST_LINES = 100
# Until a log has had this many lines decoded, only numbers are taken to vary.
FEW_LINES = 500
# Past this many messages of one structure in a log, only those in its last blocks are parsed, and the rest are read
# line by line. Native stacks are long, and some warnings print one every second.
MOST_MESSAGES, MOST_STACKS, LAST_BLOCKS = 100, 20, 2
# An unstamped line this far from the last stamp may as well be from the time of the next.
STAMP_REACH = 20
_PLAIN_NUMBER = re.compile(rb"0|[1-9]\d*")


class LogReducer:
    def __init__(
        self,
        decoder: LineDecoder,
        name: str,
        window: Window,
        warn: Callable[[str], None],
        earlier: LogSummary | None = None,
    ) -> None:
        """It adds to `earlier`, if that is given."""
        self._decoder, self._window = decoder, window
        self._log = decoder.start(name, warn)
        # Methods would make a cycle, which keeps each log's summary until the next collection.
        deciding, settle = partial(_deciding, decoder, window), partial(_settle, decoder, name)
        self._repeats = Repeats(self._log, deciding, settle)
        self._rewordings = Rewordings(decoder, self._log, deciding, settle)
        self._decoded = self._silenced = 0
        self._stamped = StampedLines(decoder.envelopes, self._log)
        self._latest_stamp: datetime | None = None
        self._last_block: Block | None = None
        self._summary, self._blank_bytes = earlier or LogSummary(name), 0
        # CANN's own logs say nothing of what the program goes on to do.
        is_cann_log = self._log.path_fields.keys() & {"path_pid", "path_device"}
        self._output = None if is_cann_log else Output(self._summary.passages)
        self.is_idle = decoder.chatter.is_all if self._log.is_plog and window.is_open else None
        """Tells the bytes that it need not be given."""
        # Lines outside the window fold like the rest, or a storm of them would teach that their pids do not matter.
        self._outside = LogSummary(name)

    def read(self, blocks: Iterable[Block], *, from_start: bool = True) -> None:
        blocks = iter(blocks)
        first = next(blocks, None)
        if first is None:
            return
        if from_start and self._window.surveys and self._output:
            self._summary.survey = survey_of(first.data, self._decoder.envelopes, self._window.surveys)
        if from_start and (read_table := tabular.reader_for(first.data, self._decoder.exception_records)):
            for record in read_table(map(self._count, chain([first], blocks)), self._log, self._decoder):
                self._add(record)
            return
        ahead = deque([first])
        while ahead:
            block = ahead.popleft()
            try:
                ahead += islice(blocks, LAST_BLOCKS - len(ahead) if self._too_frequent() else 0)
            except (LimitError, OSError):
                for each in (block, *ahead):
                    self.feed(each)
                raise
            self.feed(block, is_whole_log=from_start and block is first, is_near_end=len(ahead) < LAST_BLOCKS)
            ahead += () if ahead else islice(blocks, 1)

    def warm_up(self, block: Block) -> None:
        """Reads the lines just before a stretch, so that a multi-line record may cross into it."""
        found = candidates(self._decoder, block, self._log, is_whole_log=False)
        for _ in read_block(self._decoder, block, self._log, found):
            pass
        self._pass_time(self._lines_if_timed(block))

    def feed(self, block: Block, *, is_whole_log: bool = False, is_near_end: bool = True) -> None:
        unparsed = set() if is_near_end else self._too_frequent()
        if self._log.unparsed - unparsed:
            self._repeats.forget(self._decoder.begins_message)
            self._rewordings.forget(self._decoder.begins_message)
        self._log.unparsed = unparsed
        self._count(block)
        self._last_block = block
        self._summary.first = self._summary.first or self._edge(self._stamped.first(block))
        errors: list[int] = []
        cuts: set[int] = set()
        lines, passed = self._lines_if_timed(block), 0
        log, relay = self._log, self._log.relay
        for number, data, records, is_alone in self._read(block, errors, is_whole_log):
            if log.relay != relay:
                # Lines with that prefix read otherwise from here on.
                relay = log.relay
                self._repeats.forget_all()
                self._rewordings.forget_all()
            if log.in_message and not records:
                errors.append(number)
                cuts.add(number)
                continue
            if lines and records:
                if not time_of(records[0]):
                    self._find_time(records[0], lines, passed, block.first_line)
                passed = number - block.first_line + 1
            is_error = log.in_message or any(map(self._is_no_output, records))
            folds = tuple(map(self._add, records))
            if is_error:
                errors.append(number)
                # What follows a mere repeat is not sampled anew.
                if log.in_message or any(fold.latest is None for fold in folds):
                    cuts.add(number)
            if is_alone and (times := self._deciding_times(records)) is not None:
                weighed = tuple(map(str, log.weighed + times))
                is_logged = log.logged_error_at == number
                self._learn(data, Outcome(folds, weighed, log.tested, log.parts.steps, is_error, is_logged, relay))
        self._pass_time(lines[passed:])
        if self._output:
            self._output.take(block, errors, cuts)

    def summary(self) -> LogSummary:
        self._repeats.flush()
        self._rewordings.flush()
        if self._output:
            self._output.flush()
        if not self._window.is_open:
            self._drop_output_outside()
        outside = self._outside.folds.values()
        self._summary.outside = sum(fold.count for fold in outside if self._is_error(fold.records[0]))
        if self._last_block:
            self._summary.last = self._edge(self._stamped.last(self._last_block)) or self._summary.last
            self._last_block = None
        return self._summary

    def _too_frequent(self) -> set[Structure]:
        begun = self._log.messages.begun.items()
        return {each for each, times in begun if times > (MOST_STACKS if each == "stack" else MOST_MESSAGES)}

    def _read(self, block: Block, errors: list[int], is_whole_log: bool) -> Iterator[Read]:
        counted, self._silenced = self._repeats.counted + self._rewordings.counted + self._silenced, 0
        is_storm = counted > block.lines // 2 and block.lines > STORM_LINES
        holds_anchor = self._decoder.shapes.prefilter.present

        def uncounted(found: Numbered) -> Numbered:
            rest = self._rewordings.uncounted(self._repeats.uncounted(found, errors), errors)
            return (
                (each for each in rest if len(each[1]) > BLOCK_BYTES or holds_anchor(b"\n" + each[1]))
                if is_storm
                else rest
            )

        found: Numbered
        # In a storm, finding the candidates costs more than looking every line up.
        if is_storm:
            lines = block.lines_of_text()
            found = (
                self._audible(lines, block.first_line) if self._repeats.silent else enumerate(lines, block.first_line)
            )
        else:
            found = candidates(self._decoder, block, self._log, is_whole_log=is_whole_log)
        return read_block(self._decoder, block, self._log, found, uncounted)

    def _audible(self, lines: list[bytes], first: int) -> Numbered:
        """Without those known to give no record, unless an earlier line has changed how they read."""
        log, relay = self._log, self._log.relay
        rest = list(compress(count(), map(not_, map(self._repeats.silent.__contains__, lines))))
        self._silenced = len(lines) - len(rest)
        for index, following in pairwise([-1, *rest, len(lines)]):
            if index >= 0:
                yield first + index, lines[index]
            end = following if log.relay != relay else log.warning_until + 1 - first
            if end > index + 1:
                yield from enumerate(lines[index + 1 : min(end, following)], first + index + 1)

    def _learn(self, line: bytes, outcome: Outcome) -> None:
        self._decoded += 1
        if self._decoded > FEWEST_LINES or self._summary.bytes >= BLOCK_BYTES:
            self._repeats.learn(line, outcome)
        # A pattern to ignore may spell out any word.
        if self._decoded > FEW_LINES and not self._window.ignores:
            self._rewordings.learn(line, outcome)

    def _find_time(self, record: Record, lines: list[bytes], passed: int, first_line: int) -> None:
        """A line with no time goes with the last that had one, unless that is far off and the next is near."""
        index = record.line - first_line
        self._pass_time(lines[passed : index + 1])
        begins = record.first_line - first_line
        is_far = begins >= STAMP_REACH and not self._stamped.latest_time(lines[begins - STAMP_REACH : begins])
        if is_far and self._window.is_before(self._latest_stamp):
            self._pass_time(lines[index : begins + STAMP_REACH][::-1])

    def _drop_output_outside(self) -> None:
        for passage in self._summary.passages:
            for key, tally in list(passage.items()):
                first, last = (self._stamped.latest_time([line]) for line in (tally.first, tally.last))
                if self._window.is_after(first) or self._window.is_before(last):
                    del passage[key]

    def _lines_if_timed(self, block: Block) -> list[bytes]:
        return [] if self._window.is_open else block.pieces

    def _pass_time(self, lines: list[bytes]) -> None:
        if lines:
            self._latest_stamp = self._stamped.latest_time(lines) or self._latest_stamp

    def _edge(self, edge: Record | None) -> Record | None:
        """Notes its time. None if that is outside the window."""
        if edge and edge.stamp:
            self._summary.span = ((self._summary.span or (edge.stamp,))[0], edge.stamp)
        return None if not edge or self._window.is_after(edge.stamp) or self._window.is_before(edge.stamp) else edge

    def _deciding_times(self, records: list[Record]) -> list[Any] | None:
        """The parts of their times that another line must share to be counted as they were. None if none may be."""
        times: list[Any] = [int(record.fields["uptime"]) for record in records if "uptime" in record.fields]
        if self._window.is_open:
            return times + [hour for each in records if (hour := hour_of(each, self._decoder.knowledge))]
        for stamp in map(time_of, records):
            if stamp is None or self._window.cuts_minute(stamp):
                return None
            times.append(stamp.replace(second=0, microsecond=0))
        return times

    def _count(self, block: Block) -> Block:
        # A log of nothing but padding and blank lines counts as empty.
        self._blank_bytes += block.size
        if block.has_text or self._summary.bytes:
            self._summary.bytes, self._blank_bytes = self._summary.bytes + self._blank_bytes, 0
        self._summary.lines += block.lines
        return block

    def _add(self, record: Record) -> Fold:
        if self._window.ignores and (self._window.is_ignored(record.text) or self._window.is_ignored(record.words)):
            record.fields["ignored"] = True
        if not self._window.is_open:
            # A line with no time of its own goes with the last one that had one.
            self._latest_stamp = time_of(record) or self._latest_stamp
            says_who = "group" in record.fields and not record.signature
            if self._window.is_after(self._latest_stamp) or (
                self._window.is_before(self._latest_stamp) and not says_who
            ):
                return self._outside.add(record, self._decoder.knowledge)
        return self._summary.add(record, self._decoder.knowledge)

    def _is_error(self, record: Record) -> bool:
        if record.signature:
            return bool(self._decoder.knowledge.signatures[record.signature].strength)
        return bool(record.codes) or record.shape == UNRECOGNISED

    def _is_no_output(self, record: Record) -> bool:
        ending = record.signature and self._decoder.knowledge.signatures[record.signature].ending
        return bool(ending) or self._is_error(record)


def _deciding(decoder: LineDecoder, window: Window, line: bytes, spans: set[tuple[int, int]]) -> set[int]:
    """No shape sees the line's prefixes, so a stamp's microseconds cannot be a code."""
    if any(re.search(r"\d", pattern.pattern) for pattern in window.ignores):
        return set(range(len(line)))  # The pattern may spell out any of them.
    start = decoder.envelopes.peel(decode_line(line)).start
    codes = (range(at, end) for at, end in spans if at >= start and _stands_for_code(decoder, line, at, end))
    return {place for place in chain(decoder.numerals.places(line), *codes) if place >= start}


def _stands_for_code(decoder: LineDecoder, line: bytes, start: int, end: int) -> bool:
    """Whether a number that was not read whole, such as 0481 or 5f48, stands where a plain one is tried as a code."""
    if _PLAIN_NUMBER.fullmatch(line, start, end) or line[start - 1 : start].isalnum():
        return False
    plain, log = "1" * (end - start), decoder.start("")
    decoder.line(decode_line(line[:start] + plain.encode() + line[end:]), 1, log)
    return plain in log.weighed


def _settle(decoder: LineDecoder, name: str, outcome: Outcome, hits: int, number: int, latest: bytes) -> None:
    """The last of the counted lines is decoded after all, in a log that stands as its own did."""
    log = decoder.start(name)
    log.relay = outcome.relay
    log.parts.rewind(outcome.steps, number)
    log.unparsed = set(PARSERS)  # It began no message, or it would not have been counted.
    records = decoder.line(decode_line(latest), number, log) if outcome.folds else []
    for fold in outcome.folds:
        fold.count += hits
    for fold, record in zip(outcome.folds, records, strict=False):
        record.fields |= {"ignored": True} if "ignored" in fold.records[0].fields else {}
        fold.add(record)

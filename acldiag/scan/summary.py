"""What a log comes to: its records with repeats folded, and a tally of its other lines. Its size is bounded."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from acldiag.decode import scope_stats
from acldiag.knowledge import Knowledge
from acldiag.record import UNRECOGNISED, Record
from acldiag.report import Skipped
from acldiag.scan.output import Passage, merge_smallest
from acldiag.scan.survey import Survey
from acldiag.wording import wording_of

KEPT_OF_A_KIND = 3
# Past this many different free texts, such as an exception's message, only their wordings tell a log's lines apart;
# and past twice as many, nothing does.
MOST_TEXTS = 200
# Past this many folds in one log, lines fold by their shape, signature and known codes alone.
MOST_FOLDS = 20_000
MOST_CODES = 10_000


class _Telling(tuple[str, ...]):
    """The values of a record's `distinct` fields."""

    def is_free_text(self) -> bool:
        return any(" " in value or value[:1] in "'\"" for value in self)

    def without_numbers(self) -> "_Telling":
        return _Telling(re.sub(r"[0-9a-fA-F]*\d[0-9a-fA-F]*", "0", value) for value in self)


@dataclass(slots=True, eq=False)
class Fold:
    """Lines that say the same thing about the same process within one hour."""

    records: list[Record]
    """The first few."""
    count: int = 0
    latest: Record | None = None
    """The last, if there were more. It may be the one that ended the process."""

    def add(self, record: Record) -> None:
        if len(self.records) < KEPT_OF_A_KIND:
            self.records.append(record)
        elif self.latest is None or record.line >= self.latest.line:
            self.latest = record

    def kept(self) -> list[Record]:
        return [*self.records, self.latest] if self.latest else self.records


@dataclass
class LogSummary:
    name: str
    bytes: int = 0
    lines: int = 0
    folds: dict[tuple[Any, ...], Fold] = field(default_factory=dict)
    passages: list[Passage] = field(default_factory=list)
    first: Record | None = None
    last: Record | None = None
    """The first and last lines that have a time, whatever they say."""
    span: tuple[datetime, datetime] | None = None
    """Their times, even if those lie outside the window."""
    survey: Survey | None = None
    texts: int = 0
    outside: int = 0
    """How many error lines the time window left out."""

    def add(self, record: Record, knowledge: Knowledge) -> Fold:
        fold = self._fold(_key(record, knowledge), record, knowledge)
        fold.add(record)
        fold.count += 1
        return fold

    def _fold(self, key: tuple[Any, ...], record: Record, knowledge: Knowledge) -> Fold:
        if key not in self.folds and isinstance(key[-1], _Telling) and key[-1].is_free_text():
            if self.texts >= MOST_TEXTS:
                key = (*key[:-1], key[-1].without_numbers())
            if self.texts >= 2 * MOST_TEXTS and key not in self.folds:
                key = (*key[:-1], None)
            self.texts += key not in self.folds
        if key not in self.folds and len(self.folds) >= MOST_FOLDS:
            codes = tuple(code for code in record.codes if code in knowledge.codes)
            key = (record.shapes or record.shape, record.signature, codes, "ignored" in record.fields)
        return self.folds.get(key) or self.folds.setdefault(key, Fold([]))

    def extend(self, later: "LogSummary", knowledge: Knowledge) -> None:
        """Appends the summary of this log's next stretch, whose lines were numbered from 1."""
        kept = [record for fold in later.folds.values() for record in fold.kept()]
        for record in {*kept, later.first, later.last}:
            if record:
                record.line += self.lines
        messages = {record.message for record in kept if record.message}
        for message in messages | {each.inner for each in messages if each.inner}:
            message.shift(self.lines)
        for tally in (each for passage in later.passages for each in passage.values()):
            tally.first_line, tally.last_line = tally.first_line + self.lines, tally.last_line + self.lines
        self.passages += later.passages
        merge_smallest(self.passages)
        for key, fold in later.folds.items():
            own = self._fold(key, fold.records[0], knowledge)
            own.count += fold.count
            for record in fold.kept():
                own.add(record)
        self.first, self.last = self.first or later.first, later.last or self.last
        self.span = (self.span[0], later.span[1]) if self.span and later.span else self.span or later.span
        self.outside += later.outside
        self.bytes, self.lines = self.bytes + later.bytes, self.lines + later.lines

    def rename(self, name: str) -> None:
        self.name = name
        for record in (*self.records(), self.first, self.last):
            if record:
                record.file = name

    def records(self) -> list[Record]:
        """In line order. The last of a fold's first few counts for the ones that were dropped."""
        for fold in self.folds.values():
            fold.records[-1].count = fold.count - len(fold.kept()) + 1
        kept = (record for fold in self.folds.values() for record in fold.kept())
        return sorted(kept, key=lambda record: record.line)


@dataclass
class Summary:
    logs: list[LogSummary] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    def merge(self, other: "Summary") -> None:
        self.logs += other.logs
        self.skipped += other.skipped

    def folds(self) -> list[Fold]:
        return [fold for log in self.logs for fold in log.folds.values()]

    def codes(self) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for fold in self.folds():
            for code in fold.records[0].codes:
                counts[code] += fold.count
        return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:MOST_CODES])

    def unrecognised(self) -> int:
        return sum(fold.count for fold in self.folds() if fold.records[0].shape == UNRECOGNISED)


def hour_of(record: Record, knowledge: Knowledge) -> int | None:
    """That within which it folds. None for a success, since only a process's last one counts."""
    if record.signature and knowledge.signatures[record.signature].ending == "finished":
        return None
    stamp = record.stamp
    return stamp.toordinal() * 24 + stamp.hour if stamp else int(record.fields.get("uptime", 0)) // 3600


def _key(record: Record, knowledge: Knowledge) -> tuple[Any, ...]:
    fields, shapes = record.fields, knowledge.grammar.shapes
    names = [name for shape in record.shapes for name in shapes[shape].distinct]
    if record.shape == scope_stats.SHAPE:
        names = ["ring", "resource"]
    handling = record.message and record.message.handling
    who = (record.host, record.pid, record.rank, record.device, fields.get("prefix_pid"))
    values = [str(fields.get(name)) for name in names]
    if record.shape == UNRECOGNISED or "message" in fields:
        values.append(f"{wording_of(record.words)} ")
    telling = _Telling(values)
    return (
        record.shapes or record.shape,
        record.signature,
        record.codes,
        fields.get("level"),
        handling,
        "ignored" in fields,
        who,
        hour_of(record, knowledge),
        telling,
    )

"""Reads a log's last ordinary lines for words of failure.

Such words are too common to look for in every line, and too weak to count anywhere else.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from heapq import nlargest
from typing import Any

from acldiag.decode.assembly import assemble
from acldiag.findings.finding import Finding
from acldiag.job.progress import WORK_STEPS, Reader, Said
from acldiag.knowledge import Knowledge
from acldiag.knowledge.grammar import ReasonRule
from acldiag.knowledge.sieve import Sieve
from acldiag.record import UNRECOGNISED, Record
from acldiag.scan.summary import LogSummary

HEAD = "last-line"
FILE = "grammars/reasons/last-lines.toml"
# A script may add a word of its own, and the date.
LAST_WORDINGS = 3
LONGEST_EPILOGUE = 30
# What follows an ending this closely is its aftermath.
AFTERMATH_LINES = 100
# Steps are printed at intervals, so the last may fall short of the total.
NEARLY_DONE = 0.9
INFO_LEVELS = ("i", "info", "debug")
_SHARE = re.compile(r"(?<![\d./])(\d{1,12}) ?/ *(\d{1,12})(?![\d./])")


def last_words(
    log: LogSummary, records: list[Record], findings: Mapping[Record, Finding], reader: Reader, knowledge: Knowledge
) -> Iterator[Record]:
    """None where the log's end is known better, or lies outside the time window."""
    recent = (findings.get(each) for each in records if log.lines - each.last_line < AFTERMATH_LINES)
    if log.outside or any(each and (each.ending or each.is_death or each.is_success) for each in recent):
        return
    known = {each.line for each in records}
    quoted = max((each.last_line for each in records if each.message), default=0)
    closing, step = _closing(log, reader)
    is_cut_short = step is not None and _is_unfinished(step) and all(said.is_aside or n in known for n, said in closing)
    for line, said in closing:
        is_remark = said.head.get("head") == "cann"
        if line <= quoted or is_remark or not (found := reading_of(said.text, knowledge)):
            continue
        rule, values = found
        if "unless_info" in values and str(said.head.get("level")).lower() in INFO_LEVELS:
            continue
        if "if_cut_short" in values:
            if is_cut_short:
                yield Record(log.name, line, said.text, UNRECOGNISED, signature=rule.signature)
        elif line not in known and not said.is_warning and (not said.is_aside or "in_epilogue" in values):
            signature = knowledge.signatures.refine(rule.signature, values)
            if not knowledge.signatures[signature].strength:
                return
            yield assemble(Record(log.name, line, said.text, UNRECOGNISED, signature=signature), said.head | values)


def reading_of(text: str, knowledge: Knowledge) -> tuple[ReasonRule, dict[str, Any]] | None:
    lowered = text.lower()
    readings = ((rule, rule.values(text, lowered, "")) for rule in _rules(knowledge).rules_for(lowered))
    return next(((rule, values) for rule, values in readings if values is not None), None)


def _closing(log: LogSummary, reader: Reader) -> tuple[list[tuple[int, Said]], Said | None]:
    """The last lines, backwards, up to one of the job's routine; and that one, if it is a step."""
    earlier = {key for passage in log.passages[:-1] for key in passage}
    tallies = (each for passage in log.passages[-1:] for each in passage.items())
    closing: list[tuple[int, Said]] = []
    for key, tally in nlargest(LONGEST_EPILOGUE, tallies, key=lambda each: each[1].last_line):
        if not (said := reader.read(tally.last)).is_aside:
            # Each rank may say the same, but steps differ in their numbers.
            if tally.count > 2 and reader.read(tally.first).text != said.text:
                return closing, said
            is_spread = tally.last_line - tally.first_line >= 3 * tally.count
            is_routine = key in earlier or is_spread or tally.count >= WORK_STEPS
            if is_routine or sum(not each.is_aside for _, each in closing) == LAST_WORDINGS:
                break
        closing.append((tally.last_line, said))
    return closing, None


def _is_unfinished(step: Said) -> bool:
    share = _SHARE.search(step.text)
    return share is not None and int(share[1]) < NEARLY_DONE * int(share[2])


@lru_cache(maxsize=4)
def _rules(knowledge: Knowledge) -> Sieve[ReasonRule]:
    """A healthy job needs no other reason rule, so these load alone."""
    entries = {entry.id: entry for entry in knowledge.files.entries("reason", FILE)}
    rules = (ReasonRule.load(entry, knowledge.grammar.type_of) for entry in entries.values())
    return Sieve(rule for rule in rules if rule.head == HEAD)

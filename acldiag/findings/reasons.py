"""Reads the words of errors whose shape says only that they are errors."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from acldiag.findings.context import Context
from acldiag.findings.finding import Finding, from_signature
from acldiag.knowledge import Knowledge
from acldiag.knowledge.grammar import ReasonRule
from acldiag.knowledge.terms import Strength
from acldiag.record import UNRECOGNISED, Record

# A process that says many things is read at both ends.
MOST_READ = 20


class Reading(NamedTuple):
    rule: ReasonRule
    signature: str
    values: dict[str, Any]


def revise(records: list[Record], findings: list[Finding], context: Context) -> list[Finding]:
    knowledge = context.knowledge
    vague = [each for each in findings if each.signature and knowledge.signatures[each.signature].vague]
    coded = [each for each in findings if not each.signature and _may_be_read(each.record, knowledge)]
    read = {*vague[:MOST_READ], *vague[-MOST_READ:], *coded[:MOST_READ]}
    return [_read(each, knowledge) if each in read else each for each in findings]


def reason_of(record: Record, knowledge: Knowledge) -> Reading | None:
    if not _may_be_read(record, knowledge):
        return None
    message = record.message
    whole = (reason.text for reason in message.reasons if reason.line == record.line) if message else ()
    places = "\n".join(f"{frame.file}, in {frame.function}" for frame in message.frames) if message else ""
    text, head = max((record.words, *whole), key=len), record.fields.get("head")
    return _reading(text, places, head, record.codes, _is_vague(record, knowledge), knowledge)


def _may_be_read(record: Record, knowledge: Knowledge) -> bool:
    return _is_vague(record, knowledge) or bool(record.codes and record.message and not record.signature)


def _is_vague(record: Record, knowledge: Knowledge) -> bool:
    if record.signature or record.shape == UNRECOGNISED:
        signatures = knowledge.signatures
        return signatures[record.signature or signatures.refine(UNRECOGNISED, record.fields)].vague
    # CANN's layers put one catch-all result on many different errors.
    strengths = [knowledge.advice.get(code).strength for code in record.codes]
    return record.fields.get("head") == "cann" and Strength.HARMLESS < max(strengths, default=0) < Strength.CAUSE


@lru_cache(maxsize=1024)
def _reading(
    text: str, places: str, head: str | None, codes: tuple[str, ...], is_vague: bool, knowledge: Knowledge
) -> Reading | None:
    lowered = text.lower()
    for rule in knowledge.grammar.reason_sieve.rules_for(lowered):
        applies = any(id in codes for id in rule.codes) if rule.codes else is_vague
        if applies and rule.head in (None, head) and (values := rule.values(text, lowered, places)) is not None:
            return Reading(rule, knowledge.signatures.refine(rule.signature, values), values)
    return None


def _read(finding: Finding, knowledge: Knowledge) -> Finding:
    reading = reason_of(finding.record, knowledge)
    if reading is None:
        return finding
    values = {"message": finding.record.words} | finding.record.fields | reading.values
    read = from_signature(finding.record, reading.signature, knowledge, **values)
    is_open = {"rank": finding.record.rank is None, "host": finding.record.host is None}
    place = {name: value for name, value in reading.values.items() if is_open.get(name)}
    # Last words with no logger's head may be a script's aside, which weighs no more for being understood.
    is_aside = finding.is_unrecognised and "head" not in finding.record.fields and read.strength < Strength.CAUSE
    return replace(
        read,
        strength=finding.strength if is_aside else read.strength,
        ending=finding.ending,
        closing=read.closing or finding.closing,
        place=place,
        is_read=True,
    )

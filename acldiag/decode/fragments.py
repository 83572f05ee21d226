"""Splits a line that holds several messages: escaped in JSON or a repr, or joined by a paste."""

import re
from collections.abc import Iterator
from itertools import pairwise

from acldiag.knowledge.grammar import Grammar
from acldiag.memo import zeroed

# Longer text is matched in overlapping windows, which bounds the work that any template can do.
WINDOW = 6000
OVERLAP = 1500
# A huge line is searched for anchors, and split into messages, this much at a time.
SECTION = 32 << 10
# A lower-case letter after the escape is more often a Windows path, as in C:\new.
_ESCAPED_NEWLINE = re.compile(r"(?:\\{1,2}r)?\\{1,2}n(?![a-z])|#012")
_TAG = re.compile(r"(?<=\])\[[A-Z]{1,12}:\d{1,20}\]")
_DRAWING = re.compile(r"[\u2500-\u259f ]+|(?<=[|\[])[#=>.\-\d]+ *(?=[|\]] )")
_ESCAPED = re.compile(r"\\{1,2}(t(?![a-z])|[\"'])")


def unescaped_lines(message: str) -> list[str]:
    if "\\" not in message and "#012" not in message:
        return [message]
    lines = _ESCAPED_NEWLINE.split(message)
    return [_ESCAPED.sub(lambda found: " " if found[1] == "t" else found[1], line) for line in lines]


def windows(text: str, size: int = WINDOW) -> Iterator[str]:
    for start in range(0, max(1, len(text) - OVERLAP), size - OVERLAP):
        yield text[start : start + size]


def redraws(text: str) -> Iterator[str]:
    """Cuts a huge line at some of its CRs, into sections where it has enough of them."""
    start = 0
    while len(text) - start > SECTION:
        cut = text.rfind("\r", start, start + SECTION)
        cut = text.find("\r", start) if cut < 0 else cut
        if cut < 0:
            break
        yield text[start:cut]
        start = cut + 1
    yield text[start:]


def drawn_alike(draw: str) -> bytes:
    """What is left of a bar's draw without the bar. Numbers keep their lengths: 0.1234 must not pass for a code."""
    return zeroed(_DRAWING.sub("", draw))


class Breaks:
    def __init__(self, grammar: Grammar) -> None:
        self._templates = [
            (template.literal(), template, rule.after)
            for rule in grammar.breaks.values()
            for template in rule.templates
        ]

    def split(self, message: str) -> list[str]:
        lowered = message.lower()
        cuts = {0, len(message)}
        for literal, template, after in self._templates:
            if literal in lowered and template.may_match(lowered):
                cuts.update(found.end if after else found.start for found in template.find_all(message))
        if len(cuts) <= 2:
            return [message]
        # A tag that follows at once, such as [THREAD:7], still belongs to the message before it.
        cuts = {tag.end() if cut and (tag := _TAG.match(message, cut)) else cut for cut in cuts}
        pieces = [message[start:end] for start, end in pairwise(sorted(cuts))]
        if len(pieces) > 1 and not pieces[0].strip():
            pieces[:2] = [pieces[0] + pieces[1]]
        return pieces

    def starts_message(self, text: str) -> bool:
        lowered = text.lower()
        starters = (template for literal, template, after in self._templates if not after and literal in lowered)
        return any(template.locate(text, lowered) for template in starters)

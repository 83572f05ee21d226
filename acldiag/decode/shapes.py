"""Matches one message against the shapes whose anchors it holds."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from acldiag.decode.prefilter import Prefilter
from acldiag.decode.state import Tested
from acldiag.knowledge import Knowledge
from acldiag.knowledge.grammar import Shape
from acldiag.knowledge.notation import Template
from acldiag.knowledge.signatures import holds
from acldiag.sources import limits

# A line at one of these levels counts as an error line even if no shape knows it.
ERROR_ANCHORS = (
    *("[error", "error]", "error ", "error:", "[fatal", "fatal ", "fatal:", "critical"),
    *('error"', 'fatal"', 'level":50', 'level":60'),
)
# glog marks an error with a letter before the month, at a line's start or behind a rank.
GLOG_ANCHORS = ("\ne0", "\ne1", "]:e0", "]:e1")


class Hit(NamedTuple):
    shape: Shape
    fields: dict[str, Any]
    codes: tuple[str, ...]
    start: int
    end: int


class Matching(NamedTuple):
    hits: list[Hit]
    weighed: list[Any]
    tested: list[Tested]
    tries: int


class Shapes:
    def __init__(self, knowledge: Knowledge, make_prefilter: Callable[[Sequence[str]], Prefilter]) -> None:
        self._shapes = list(knowledge.grammar.shapes.values())
        users: dict[str, list[tuple[int, int]]] = {anchor: [] for anchor in (*ERROR_ANCHORS, *GLOG_ANCHORS)}
        for index, shape in enumerate(self._shapes):
            for variant, template in enumerate(shape.templates):
                for anchor in shape.anchors(template):
                    users.setdefault(anchor, []).append((index, variant))
        self._users = list(users.values())
        self.prefilter = make_prefilter(list(users))
        self._tries = lru_cache(maxsize=1024)(self._tries_for)
        self._words = lru_cache(maxsize=64)(self._words_of)

    def match(self, anchors: frozenset[int], message: str, head: dict[str, Any]) -> Matching:
        lowered, tries = message.lower(), 0
        hits, weighed, tested, _ = matching = Matching([], [], [], 0)
        for shape, templates in self._tries(anchors, bool(head.get("quiet"))):
            if shape.fallback and any(hit.codes or shape.fallback == "no-shape" for hit in hits):
                continue
            if (tries := tries + 1 + len(message) // 100) > limits.LINE_TRIES:
                break
            if hit := _match(shape, templates, message, lowered, head, matching):
                hits.append(hit)
                if shape.masks:
                    message = message[: hit.start]
                    lowered = message.lower()
        return Matching(hits, weighed, tested, tries)

    def words_for(self, line: bytes) -> frozenset[bytes]:
        """The first three letters, and with a `$` the last three, of each word of the shapes that it may match."""
        return self._words(frozenset(self.prefilter.present(b"\n" + line)))

    def _words_of(self, anchors: frozenset[int]) -> frozenset[bytes]:
        tried = self._tries(anchors, False)
        templates = (each for shape, own in tried for each in (*own, *shape.requires, *shape.unless, *shape.extras))
        texts = (text for template in templates for text in template.fixed_texts())
        words = re.findall(rb"[a-z0-9]{3,}", " ".join(texts).lower().encode())
        return frozenset(part for word in words for part in (word[:3], word[-3:] + b"$"))

    def _tries_for(self, anchors: frozenset[int], is_quiet: bool) -> list[tuple[Shape, list[Template]]]:
        possible: dict[Shape, list[Template]] = {}
        for index, variant in sorted({user for anchor in anchors for user in self._users[anchor]}):
            shape = self._shapes[index]
            if shape.quiet or not is_quiet:
                possible.setdefault(shape, []).append(shape.templates[variant])
        return sorted(possible.items(), key=lambda each: _turn(each[0]))


def _match(
    shape: Shape, templates: list[Template], message: str, lowered: str, head: dict[str, Any], matching: Matching
) -> Hit | None:
    weighed = matching.weighed
    for template in shape.requires:
        if not template.may_match(lowered):
            return None
    for template in templates:
        if found := template.find(message, lowered, weighed):
            break
    else:
        return None
    if any(template.find(message, lowered, weighed) for template in shape.unless):
        return None
    fields, codes = shape.set | found.fields, shape.codes + found.codes
    for template in (*shape.requires, *shape.extras):
        if extra := template.find(message, lowered, weighed):
            fields, codes = extra.fields | fields, codes + extra.codes
        elif template in shape.requires:
            return None
    if shape.when:
        known = head | fields
        matching.tested.extend(Tested(known.get(name), listed) for name, listed in shape.when.items())
        if not holds(shape.when, known):
            return None
    return Hit(shape, fields, codes, found.start, found.end)


def _turn(shape: Shape) -> int:
    return 0 if shape.masks else {None: 1, "no-code": 2, "no-shape": 3}[shape.fallback]

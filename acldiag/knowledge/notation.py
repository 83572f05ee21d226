"""Templates: literals, `{name:type}` holes and `...`, compiled to regular expressions.

The stretches between skip markers are searched one after another, so a skip never backtracks.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from acldiag.knowledge.holes import HoleType, choice

SKIP = "..."
# Short anchors hit too often, and slow the prefilter down for all the others.
SHORTEST_ANCHOR = 4
GOOD_ANCHOR = 10
LONGEST_ANCHOR = 32
_HOLE = re.compile(r"(?<!\\)\{\w*:([^{}]*)\}")
_DIGIT = re.compile("[0-9]")
_SKIP = r" *\.\.\. *"
_LITERAL = r"(?:\\[{}]|(?! *\.\.\.)[^{}])+"
_PART = re.compile(rf"{_SKIP}|\{{(?P<name>\w*):(?P<type>[^{{}}]+)\}}|(?P<literal>{_LITERAL})")
# JSON wrappers escape these characters, so no anchor may hold one.
_ANCHOR_BREAK = re.compile(r"\.\.\.|\s{2,}|[\"<>&\\]|[^ -~]")
# A range of letters in any case includes some beyond ASCII, which makes it ten times slower to compile.
_NO_WORD_BEFORE = r"(?<!(?a:\w))"

TypeOf = Callable[[str], HoleType]


class NotationError(ValueError):
    pass


class Hole(NamedTuple):
    name: str
    type: str


class Found(NamedTuple):
    fields: dict[str, Any]
    codes: tuple[str, ...]
    start: int
    end: int


class Spot(NamedTuple):
    """Where a field stands in a text."""

    name: str
    start: int
    end: int
    convert: Callable[[str], Any]


Located = tuple[list[Spot], int]
"""The fields of a match, unconverted, and its end."""


class Template:
    """Parsed on its first use: most templates are never needed for a given log."""

    __slots__ = (
        "_choices",
        "_literal",
        "_openings",
        "_stretches",
        "_type_of",
        "_weighs_digits",
        "_words",
        "text",
    )

    def __init__(self, text: str, type_of: TypeOf) -> None:
        self.text, self._type_of = text, type_of
        self._literal: str | None = None
        self._words: list[str] | None = None
        self._choices: list[list[str]] = []
        self._openings: tuple[str, ...] = ()
        self._weighs_digits: bool | None = None
        self._stretches: list[tuple[re.Pattern[str], list[tuple[str, HoleType]]]] = []

    def literal(self) -> str:
        """The longest fixed text in it, in lower case."""
        if self._literal is None:
            parts = _ANCHOR_BREAK.split("\\".join(_HOLE.split(self.text)[::2]))
            self._literal = max(map(str.strip, parts), key=len).lower()[:LONGEST_ANCHOR]
        return self._literal

    def anchors(self) -> tuple[str, ...]:
        """Lower-case texts of which every matching line holds at least one."""
        best: tuple[str, ...] = (self.literal(),)
        if len(best[0]) < GOOD_ANCHOR:
            for name in _HOLE.findall(self.text):
                words = self._hole_type(name).words
                if words and min(map(len, words)) > min(map(len, best)):
                    best = tuple(word.lower()[:LONGEST_ANCHOR] for word in words)
        if min(map(len, best)) < SHORTEST_ANCHOR:
            raise NotationError(f"'{self.text}' needs {SHORTEST_ANCHOR} fixed characters in a row, or `anchors`")
        return best

    def literals(self) -> list[str]:
        """Its fixed texts in lower case, the first of which is empty if it begins with a hole."""
        literals = (_unescaped(text) for text in _HOLE.split(self.text.lower())[::2])
        return [part for literal in literals for part in literal.split(SKIP)]

    def choices(self) -> list[tuple[str, list[str]]]:
        """The lower-case words of each `a|b` hole, with the fixed text before the hole."""
        parts = _HOLE.split(self.text.lower())
        return [(before, hole.split("|")) for before, hole in zip(parts[::2], parts[1::2], strict=False) if "|" in hole]

    def fixed_texts(self) -> list[str]:
        """Its literals, and all that its holes of a closed list can match."""
        return [*self.literals(), *(word for name in _HOLE.findall(self.text) for word in self._hole_type(name).words)]

    def weighs_digits(self) -> bool:
        """Whether a text's digits may decide a match by their values."""
        if self._weighs_digits is None:
            has_codes = any(self._hole_type(name).codes for name in _HOLE.findall(self.text))
            self._weighs_digits = has_codes or any(map(str.isdigit, "".join(self.fixed_texts())))
        return self._weighs_digits

    def with_zeros(self) -> "Template | None":
        """One that matches a text with its digits zeroed, if this one does with any. None if its holes weigh digits."""
        for name in (each for each in _HOLE.findall(self.text) if "|" not in each):
            if self._type_of(name).codes or _DIGIT.search("".join([name, *self._type_of(name).words])):
                return None
        return Template(_DIGIT.sub("0", self.text), self._type_of)

    def clues(self) -> list[str]:
        """Lower-case words of which a matching text holds one. They are the longest such."""
        longest = self._needed_words()[:1] or [""]
        return max((longest, *self._choices), key=lambda words: min(map(len, words)))

    def _needed_words(self) -> list[str]:
        if self._words is None:
            literals, choices = self.literals(), self.choices()
            self._choices = [words for _, words in choices]
            is_first = choices and self.text.startswith("{") and "|" in self.text.partition("}")[0]
            self._openings = tuple(self._choices[0] if is_first else literals[0].split()[:1])
            self._words = sorted({word for text in literals for word in text.split()}, key=len, reverse=True)
        return self._words

    def may_match(self, lowered: str) -> bool:
        """Far cheaper than a search, and it spares most templates from being compiled at all."""
        for word in self._words or self._needed_words():
            if word not in lowered:
                return False
        for words in self._choices:
            for word in words:
                if word in lowered:
                    break
            else:
                return False
        return True

    def beginnings(self) -> str | None:
        """The lower-case characters that it can begin with, where that is known."""
        if opening := self.literals()[0].lstrip():
            return opening[0]
        hole = _HOLE.search(self.text)
        return self._hole_type(hole[1]).beginnings() if hole else None

    def compile(self) -> None:
        stretches: list[list[str | Hole]] = [[]]
        for part in _parts(self.text):
            if part == SKIP:
                stretches.append([])
            else:
                stretches[-1].append(part)
        self._stretches = [self._compile(parts) for parts in stretches]

    def find_all(self, text: str) -> Iterator[Found]:
        position, lowered = 0, text.lower()
        while position <= len(text) and (found := self.find(text, lowered, position=position)):
            yield found
            position = max(found.end, found.start + 1)

    def find(
        self, text: str, lowered: str | None = None, weighed: list[Any] | None = None, *, position: int = 0
    ) -> Found | None:
        """`lowered` is `text.lower()`, if that is at hand. `weighed` gets each value that was tried as a code."""
        lowered = text.lower() if lowered is None else lowered
        if not self.may_match(lowered):
            return None
        if self._openings and len(lowered) == len(text):
            # `re` tries each place in turn, since case is ignored.
            if not (places := [at for word in self._openings if (at := lowered.find(word, position)) >= 0]):
                return None
            position = min(places)
        if not self._stretches:
            self.compile()
        return self._search(text, position, weighed)

    def locate(self, text: str, lowered: str) -> Located | None:
        """At the text's start."""
        if not self._stretches:
            if not self.may_match(lowered) or not lowered.startswith(self._openings or ""):
                return None
            self.compile()
        spots, match = [], None
        for pattern, holes in self._stretches:
            if not (match := pattern.search(text, match.end()) if match else pattern.match(text)):
                return None
            for group, (name, type_) in enumerate(holes, 1):
                if type_.codes and not type_.codes(type_.convert(match[group])):
                    return None
                if name:
                    spots.append(Spot(name, *match.span(group), type_.convert))
        return match and (spots, match.end())

    def _search(self, text: str, position: int, weighed: list[Any] | None) -> Found | None:
        fields: dict[str, Any] = {}
        codes: list[str] = []
        start = -1
        for pattern, holes in self._stretches:
            while True:
                match = pattern.search(text, position)
                if match is None:
                    return None
                if _take(match, holes, fields, codes, weighed):
                    break
                if match.end() == match.start():
                    return None
                position = match.end()
            start, position = match.start() if start < 0 else start, match.end()
        return Found(fields, tuple(codes), start, position)

    def _hole_type(self, name: str) -> HoleType:
        return choice(tuple(name.split("|"))) if "|" in name else self._type_of(name)

    def _compile(self, parts: list[str | Hole]) -> tuple[re.Pattern[str], list[tuple[str, HoleType]]]:
        if isinstance(parts[0] if parts else None, str):
            parts[0] = str(parts[0]).lstrip()
        if not any(isinstance(part, Hole) or part.strip() for part in parts):
            raise NotationError(f"'{self.text}' has an empty stretch beside '{SKIP}'")
        types = [self._hole_type(part.type) if isinstance(part, Hole) else None for part in parts]
        pieces, holes = [], []
        for index, (part, type_) in enumerate(zip(parts, types, strict=True)):
            if isinstance(part, str):
                before = types[index - 1] if index else None
                after = types[index + 1] if index + 1 < len(parts) else None
                pieces.append(_literal(part, bool(before and before.is_token), bool(after and after.is_token)))
            elif type_ and (part.name or type_.codes):
                pieces.append(f"({type_.pattern})")
                holes.append((part.name, type_))
            elif type_:
                pieces.append(f"(?:{type_.pattern})")
        first = types[0]
        begins_word = first.is_token and all(word[:1].isalnum() for word in first.words) if first else False
        if begins_word or (isinstance(parts[0], str) and parts[0][:1].isalnum()):
            pieces.insert(0, _NO_WORD_BEFORE)
        return re.compile("".join(pieces), re.IGNORECASE), holes


def _take(
    match: re.Match[str],
    holes: list[tuple[str, HoleType]],
    fields: dict[str, Any],
    codes: list[str],
    weighed: list[Any] | None,
) -> bool:
    taken: dict[str, Any] = {}
    stated: list[str] = []
    for (name, type_), text in zip(holes, match.groups(), strict=True):
        value = type_.convert(text)
        if type_.codes:
            if weighed is not None:
                weighed.append(text)
            if not (ids := type_.codes(value)):
                return False
            stated += ids
        if name and value is not None and value != "":
            taken[name] = value
    fields.update(taken)
    codes += stated
    return True


def _literal(text: str, after_token: bool, before_token: bool) -> str:
    """A space stands for any amount of white space; it must be there only between two words."""
    words = re.split(r" +", text)
    pattern = re.escape(words[0])
    for index in range(1, len(words)):
        left = words[index - 1][-1:].isalnum() if words[index - 1] else after_token
        right = words[index][:1].isalnum() if words[index] else before_token
        pattern += (r"\s{1,80}" if left and right else r"\s{0,80}") + re.escape(words[index])
    return pattern


def _parts(text: str) -> list[str | Hole]:
    found = list(_PART.finditer(text))
    if not found or sum(len(part[0]) for part in found) < len(text):
        raise NotationError(
            f"'{text}' cannot be read {_flaw(text)}; write a hole as {{name:type}}, and a brace as \\{{"
        )
    return [Hole(part["name"], part["type"]) if part["type"] else _unescaped(part["literal"] or SKIP) for part in found]


def _unescaped(text: str) -> str:
    return text.replace("\\{", "{").replace("\\}", "}")


def _flaw(text: str) -> str:
    """Says where a malformed template goes wrong. Importing pyparsing takes longer than a small triage."""
    from pyparsing import Literal, OneOrMore, ParseBaseException, Regex

    hole = Literal("{") - Regex(r"\w*") - ":" - Regex(r"[^{}]+").set_name("a type") - "}"
    part = (Regex(_SKIP) | hole | Regex(_LITERAL)).set_name("text or a hole")
    try:
        OneOrMore(part).leave_whitespace().parse_with_tabs().parse_string(text, parse_all=True)
    except ParseBaseException as error:
        return f"at column {error.column}: {error.msg}"
    return "as a template"

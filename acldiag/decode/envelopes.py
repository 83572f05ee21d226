"""Peels what launchers, loggers and log collectors put before a message."""

import json
import math
import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from string import digits
from typing import Any, NamedTuple

from acldiag.knowledge.grammar import Envelope, Grammar
from acldiag.knowledge.notation import Located, Template
from acldiag.memo import Memo, zeroed

MOST_LAYERS = 12
HEAD_CHARACTERS = 400
# More would be a dump of data, which is slow to load and wraps no log line. It is read as plain text.
MOST_BRACKETS = 20_000
_MESSAGE_KEYS = ("log", "MESSAGE", "message", "msg", "textPayload")
_LEVEL_KEYS = ("level", "levelname", "severity", "log.level", "lvl")
# As pino and Bunyan number them.
_NUMBERED_LEVELS = {"50": "error", "60": "fatal"}
_EVENT_KEYS = ("event", "text")
_EXCEPTION_KEYS = (("exc_type", "type", "kind"), ("exc_value", "message", "value"))
_ERROR_KEY = re.compile(r"(?i)err|exc|reason|cause")
DEEPEST_VALUE = 4
ERROR_LEVELS = frozenset(("error", "e", "err", "fatal", "f", "critical"))
_SPELLED_COLOUR = re.compile(r"(?:\^\[|\x1b|\ufffd|\u241b|\\(?:x1[bB]|033|u001[bB]|e)|#033)\[[0-9;]{0,20}[mK]")
_HEX_MARK = re.compile("0[xX]")
_COLOUR_END = re.compile(r"\[[0-9;]{0,20}[mK]")
_MARKDOWN_LINK = re.compile(r"\[([\w.:-]{1,80})\]\(https?://[^\s)]{1,200}\)")
_REPEATED = re.compile(r" \[repeated \d{1,9}x across cluster\](?: \(Ray deduplicates [^()]{1,300}\))?")
# NaN and infinity stay text, since no JSON that we write may hold them.
JSON = json.JSONDecoder(
    strict=False, parse_constant=str, parse_float=lambda text: float(text) if math.isfinite(float(text)) else text
)

_Locate = Callable[[Template, str, str], Located | None]


class Peeled(NamedTuple):
    start: int
    """Where the message begins."""
    fields: dict[str, Any]
    envelopes: list[str]


class _Layout(NamedTuple):
    """Where a line's envelopes have their fields."""

    start: int
    envelopes: list[str]
    fields: list[tuple[str, slice | None, Any]]
    """A name with its place and its conversion, or with no place and its value."""
    hex_marks: list[int]
    """It holds only where these digits are zeros, as in 0x1f."""


class _DigitsMatterError(Exception):
    """A template that spells out digits may match."""


class Envelopes:
    def __init__(self, grammar: Grammar) -> None:
        self._grammar = grammar
        self._templates = [
            (_clue(template), template, envelope)
            for envelope in grammar.envelopes.values()
            for template in envelope.templates
        ]
        self._templates.sort(key=lambda entry: not entry[2].last)
        self._beginnings = [template.beginnings() for _, template, _ in self._templates]
        self._beginning_with = lru_cache(maxsize=256)(self._that_may_begin_with)
        self._with_zeros = cache(Template.with_zeros)
        # Lines that differ only in their digits have their fields in the same places.
        self._layouts = [Memo(partial(self._usual_layout, transport_only=each), 6) for each in (False, True)]
        self.of_path = lru_cache(maxsize=256)(self._of_path)

    def peel(self, text: str, *, transport_only: bool = False) -> Peeled:
        """An inner envelope's fields override an outer one's."""
        text = text[: MOST_LAYERS * HEAD_CHARACTERS]
        layout = self._layouts[transport_only][zeroed(text)]
        if layout is None or (layout.hex_marks and any(text[at] != "0" for at in layout.hex_marks)):
            layout = self._layout(text, transport_only, Template.locate)
        fields: dict[str, Any] = {}
        for name, place, value in layout.fields:
            if place is None or ((value := value(text[place])) is not None and value != ""):
                fields[name] = value
        if "origin" in fields:
            fields = self.of_path(fields["origin"]) | fields
        return Peeled(layout.start, fields, layout.envelopes)

    def _usual_layout(self, wording: bytes, *, transport_only: bool) -> _Layout | None:
        """None if it depends on the digits."""
        try:
            return self._layout(wording.decode(), transport_only, self._locate_whatever_digits)
        except _DigitsMatterError:
            return None

    def _locate_whatever_digits(self, template: Template, text: str, lowered: str) -> Located | None:
        if not template.weighs_digits():
            return template.locate(text, lowered)
        if (twin := self._with_zeros(template)) is None or twin.locate(text, lowered):
            raise _DigitsMatterError
        return None

    def _layout(self, text: str, transport_only: bool, locate: _Locate) -> _Layout:
        fields: list[tuple[str, slice | None, Any]] = []
        start, names = 0, []
        for _ in range(MOST_LAYERS):
            ahead = text[start : start + HEAD_CHARACTERS]
            envelope, found = self._outermost(rest := ahead.lstrip(" \t"), locate)
            if envelope is None or (transport_only and not envelope.transport):
                break
            names.append(envelope.id)
            fields += [(name, None, value) for name, value in envelope.set.items()]
            start = _note(found, start + len(ahead) - len(rest), fields)
            for template in envelope.then:
                ahead = text[start : start + HEAD_CHARACTERS]
                if trailer := locate(template, rest := ahead.lstrip(" "), rest.lower()):
                    start = _note(trailer, start + len(ahead) - len(rest), fields)
            if envelope.last:
                break
        return _Layout(start, names, fields, [mark.start() for mark in _HEX_MARK.finditer(text)])

    def _outermost(self, text: str, locate: _Locate) -> tuple[Envelope | None, Located]:
        """The longest match. A collector's wins, so that wrapping a line cannot change how it reads."""
        best: Envelope | None = None
        longest: Located = ([], 0)
        lowered = text.lower()
        wording = zeroed(lowered).decode()
        for literal, template, envelope in self._beginning_with(wording[:1]):
            if literal in wording and (found := locate(template, text, lowered)) and found[1]:
                if envelope.last:
                    return envelope, found
                if not best or (envelope.transport, found[1]) > (best.transport, longest[1]):
                    best, longest = envelope, found
        return best, longest

    def _that_may_begin_with(self, character: str) -> list[tuple[str, Template, Envelope]]:
        characters = set(digits if character == "0" else character)
        pairs = zip(self._templates, self._beginnings, strict=True)
        return [entry for entry, own in pairs if characters and (own is None or characters.intersection(own))]

    def _of_path(self, name: str) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        name = "/" + name.replace("\\", "/")
        lowered = name.lower()
        for rule in self._grammar.paths.values():
            for template in rule.templates:
                if template.literal() in lowered and (found := template.find(name, lowered)):
                    fields |= rule.set | found.fields
                    break
        return fields


def _clue(template: Template) -> str:
    """What each line that it matches holds, once its digits are zeroed."""
    if "\t" in template.text:
        return "\t"
    return "0:00:00" if ":time}" in template.text else zeroed(template.literal()).decode()


def _note(found: Located, at: int, fields: list[tuple[str, slice | None, Any]]) -> int:
    """Adds the fields of a match that begins there, and returns its end."""
    spots, end = found
    fields += [(spot.name, slice(at + spot.start, at + spot.end), spot.convert) for spot in spots]
    return at + end


def json_object(text: str) -> dict[str, Any] | None:
    text = text.strip().rstrip(",")
    if not (text.startswith("{") and text.endswith("}")) or text.count("[") + text.count("{") > MOST_BRACKETS:
        return None
    try:
        value: dict[str, Any] = JSON.decode(text)
    except (ValueError, RecursionError):
        return None
    return value


def wrapped_message(value: dict[str, Any]) -> str | None:
    """The log line inside a Docker, journal or structured-logging object."""
    message = next((value[key] for key in _MESSAGE_KEYS if isinstance(value.get(key), str)), None)
    return message.encode(errors="replace").decode() if message is not None else None


def wrapped_lines(value: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """The texts that a logger's object holds, each with its head. Under an error's level any key may hold the error."""
    level = next((str(value[key]).lower() for key in _LEVEL_KEYS if key in value), None)
    level = _NUMBERED_LEVELS.get(level or "", level)
    message = wrapped_message(value)
    if message is None and (level or "record" in value):
        message = next((value[key] for key in _EVENT_KEYS if isinstance(value.get(key), str)), "")
    if message is None:
        return []
    head = {"level": level} if level in ERROR_LEVELS or level in ("warn", "warning") else {}
    texts = [(message, head)]
    for key, text in _strings(value, "", 0):
        if text not in message and ("\n" in text or (level in ERROR_LEVELS and " " in text)):
            texts.append((text, head if _ERROR_KEY.search(key) else {}))
    # The level is that of a text's first line; the lines after it are a traceback or the like.
    lines = ((enumerate(text.encode(errors="replace").decode().split("\n")), head) for text, head in texts)
    return [(line, {} if index else head) for numbered, head in lines for index, line in numbered]


def _strings(value: Any, key: str, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list) and depth < DEEPEST_VALUE:
        yield from (found for each in value for found in _strings(each, key, depth + 1))
    elif isinstance(value, dict) and depth < DEEPEST_VALUE:
        type_, said = (next(filter(None, map(value.get, keys)), None) for keys in _EXCEPTION_KEYS)
        if isinstance(type_, str) and isinstance(said, str) and _ERROR_KEY.search(key):
            yield key, f"{type_}: {said}"
            value = {name: each for name, each in value.items() if each is not said}
        yield from (found for name, each in value.items() for found in _strings(each, name, depth + 1))


def undecorated(text: str) -> str:
    """Without colour codes that a paste spelled out, links that a chat made of file names, and Ray's counts."""
    text = _REPEATED.sub("", text) if "x across cluster]" in text else text
    text = _SPELLED_COLOUR.sub("", text) if _COLOUR_END.search(text) else text
    return _MARKDOWN_LINK.sub(r"\1", text) if "](http" in text else text

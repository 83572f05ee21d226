"""Runs forms over text. Lines that differ only in their digits are looked at once."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from itertools import accumulate, chain, compress, count
from typing import NamedTuple

import stringzilla  # type: ignore[import-not-found, unused-ignore]

from acldiag.knowledge.privacy import Form
from acldiag.memo import ZEROED, once

REMEMBERED_BYTES = 16 << 20
LONGEST_WORD = 80
_IN_A_WORD = b"abcdefghijklmnopqrstuvwxyz0_.-"


class Find(NamedTuple):
    kind: str
    start: int
    end: int
    opens: Form | None = None
    """The value goes on in the next lines."""


Judge = Callable[[re.Match[bytes]], Iterable[Find]]
Found = dict[int, tuple[Find, ...]]
"""By the index of the line, and in the order that `replaced` needs."""
Search = Callable[["Batch"], Iterable[tuple[bytes, Find]]]


class Lines:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.shapes = data.translate(ZEROED).splitlines(keepends=True)

    @once
    def texts(self) -> list[bytes]:
        return self.data.splitlines(keepends=True)


class Batch:
    """Shapes that have not been seen, end to end."""

    def __init__(self, shapes: list[bytes]) -> None:
        self.shapes, self.data = shapes, b"\n".join(shapes)
        self._ends = list(accumulate(len(shape) + 1 for shape in shapes))

    @once
    def _lowered(self) -> bytes:
        return self.data.lower()

    def at(self, offsets: Iterable[int]) -> set[bytes]:
        return {self.shapes[bisect_right(self._ends, offset)] for offset in offsets}

    def present(self, hints: list[bytes]) -> list[bytes]:
        return list(filter(partial(stringzilla.contains, self._lowered), hints))

    def holding(self, hint: bytes) -> Iterator[bytes]:
        offset = 0
        while (offset := stringzilla.find(self._lowered, hint, offset)) >= 0:
            index = bisect_right(self._ends, offset)
            yield self.shapes[index]
            offset = self._ends[index]

    def words_holding(self, hint: bytes) -> Iterator[tuple[int, int]]:
        """Each as the index of its line, and where in that it begins."""
        offset = -1
        while (offset := stringzilla.find(self._lowered, hint, offset + 1)) >= 0:
            index = bisect_right(self._ends, offset)
            before = self._lowered[max(0, offset - LONGEST_WORD) : offset]
            start = offset - len(before) + len(before.rstrip(_IN_A_WORD))
            yield index, start - (self._ends[index - 1] if index else 0)


class ByShape:
    """Remembers what a search found in each shape."""

    def __init__(self, search: Search) -> None:
        self._search, self._bytes = search, 0
        self._known: dict[bytes, tuple[Find, ...]] = {}

    def __call__(self, shapes: list[bytes]) -> Found:
        finds = list(map(self._known.get, shapes))
        if None in finds:
            self._learn(shapes)
            finds = list(map(self._known.get, shapes))
        return dict(zip(compress(count(), finds), filter(None, finds), strict=False))

    def _learn(self, shapes: list[bytes]) -> None:
        if self._bytes > REMEMBERED_BYTES:
            self._known, self._bytes = {}, 0
        if new := list(set(shapes).difference(self._known)):
            batch, found = Batch(new), defaultdict(list)
            for shape, find in self._search(batch):
                found[shape].append(find)
            self._known |= dict.fromkeys(new, ())
            self._known |= {shape: in_order(finds) for shape, finds in found.items()}
            self._bytes += len(batch.data) + 100 * len(new)


class Finder:
    """Give it the blocks of a text in order, since a value may go on in the next."""

    def __init__(self, forms: Iterable[Form], judges: Mapping[str, Judge]) -> None:
        self._forms, self._judges = list(forms), judges
        self._in_lines = ByShape(self._search)
        self._open: tuple[Form, int] | None = None

    def finds(self, lines: Lines) -> Found:
        found = self._in_lines(lines.shapes)
        openers = [(0, *self._open)] if self._open else []
        opening = ((at, finds) for at, finds in found.items() if finds[0].end == 0)
        openers += [(at + 1, f.opens, f.opens.most_lines) for at, finds in opening for f in finds if f.opens]
        self._open, done = None, 0
        for start, form, most in openers:
            done = self._follow(lines.shapes, max(start, done), start + most, form, found)
        return found

    def add(self, more: Search) -> None:
        """What is known of each shape stays known, and one look-up serves both searches."""
        known = self._in_lines

        def search(batch: Batch) -> Iterator[tuple[bytes, Find]]:
            yield from ((batch.shapes[at], find) for at, finds in known(batch.shapes).items() for find in finds)
            yield from more(batch)

        self._in_lines = ByShape(search)

    def close(self) -> None:
        """The text has ended."""
        self._open = None

    def _follow(self, shapes: list[bytes], start: int, end: int, form: Form, found: Found) -> int:
        for index in range(start, end):
            if index == len(shapes):
                self._open = form, end - index
                return index
            if not (match := _compiled(form.then or "").search(shapes[index])):
                return index
            if finds := in_order((*found.get(index, ()), *groups(match))):
                found[index] = finds
        return max(start, end)

    def _search(self, batch: Batch) -> Iterator[tuple[bytes, Find]]:
        for form in self._forms:
            judge = self._judges[form.judge]
            line, last = b"", Find("", 0, 0)
            for match in _matches(form, batch):
                if match.string is line and last.start <= match.start() and match.end() < last.end:
                    continue  # To judge again what lies inside a value would take quadratic time.
                for find in judge(match):
                    line, last = match.string, find
                    yield match.string, find
                if form.then:
                    yield match.string, Find("", 0, 0, form)


def _matches(form: Form, batch: Batch) -> Iterator[re.Match[bytes]]:
    """A pattern is compiled only once a line holds one of its hints, which keeps start-up short."""
    hints = batch.present(_encoded(form.hints))
    if form.at_hint:
        words = sorted(set(chain.from_iterable(map(batch.words_holding, hints))))
        for pattern in map(_compiled, form.patterns if words else ()):
            yield from filter(None, (pattern.match(batch.shapes[index], start) for index, start in words))
    elif shapes := set(chain.from_iterable(map(batch.holding, hints))) if form.hints else batch.shapes:
        for pattern in map(_compiled, form.patterns):
            yield from chain.from_iterable(map(pattern.finditer, shapes))


@cache
def _encoded(hints: tuple[str, ...]) -> list[bytes]:
    return [hint.encode().translate(ZEROED) for hint in hints]


@cache
def _compiled(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode())


def groups(match: re.Match[bytes]) -> Iterator[Find]:
    """Each named group is a value of the kind that it is named after. A number after the name is ignored."""
    for name, text in match.groupdict().items():
        if text:
            yield Find(name.rstrip("0123456789"), *match.span(name))


def in_order(finds: Iterable[Find]) -> tuple[Find, ...]:
    """Openers, which are empty, come first. Of two at one place, the earlier found leads."""
    return tuple(sorted(finds, key=lambda find: (find.end > 0, find.start, -find.end)))


def replaced(line: bytes, finds: Iterable[Find], stand_in: Callable[[str, bytes], bytes | None]) -> bytes:
    """A value with no stand-in stays. Of those that overlap, the first and longest gives one, and none is left."""
    pieces: list[bytes] = []
    done = 0
    for kind, start, end, _ in finds:
        if end > done and (new := stand_in(kind, line[start:end])) is not None:
            pieces += (line[done:start], new) if start >= done else ()
            done = end
    return b"".join((*pieces, line[done:]))


def occurrences(text: bytes, line: bytes) -> Iterator[tuple[int, int]]:
    start = line.find(text)
    while start >= 0:
        yield start, start + len(text)
        start = line.find(text, start + len(text))

"""Tallies a log's ordinary lines by wording. They show what a process went on to do after an error.

Only the lines near an error, or near the log's two ends, are looked at.
"""

import re
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, repeat

import stringzilla  # type: ignore[import-not-found, unused-ignore]

from acldiag.memo import ZEROED
from acldiag.sources.blocks import Block

SAMPLED_LINES, SAMPLED_DRAWS = 250, 30
KEPT_BYTES = 400
MOST_PASSAGES, FEWEST_PASSAGES, MOST_TALLIES = 100, 16, 2000
MOST_WORDINGS = 2 * SAMPLED_LINES
# What varies between two lines of one wording: numbers, padding, and the blocks of a progress bar.
_DRAWING = b".,+-=># \t\r" + "█▉▊▋▌▍▎▏━─╸".encode()
_VARIES = b"0123456789" + _DRAWING
_WRITER_WORDS = {b"rank": rb"rank[\"']?", b"pid": rb"pid", b"[default": rb"\[default"}
# `in` is quicker with a number than with bytes.
_CR = ord("\r")

Key = tuple[bytes, bytes]
_Numbered = tuple[int, bytes]


@dataclass(slots=True)
class Tally:
    """Lines of one writer that differ only in their numbers."""

    count: int
    first_line: int
    last_line: int
    first: bytes
    last: bytes


Passage = dict[Key, Tally]
"""The ordinary lines between two errors, by their writer's name and their wording."""


def tallies_in(passages: list[Passage]) -> Iterable[tuple[Key, Tally]]:
    return chain.from_iterable(map(dict.items, passages))


def merge_smallest(passages: list[Passage]) -> None:
    """Bounds their number. The first shows how the job starts, and the last ones how it ended."""
    while len(passages) > MOST_PASSAGES or (len(passages) > FEWEST_PASSAGES and sum(map(len, passages)) > MOST_TALLIES):
        sizes = [len(one) + len(other) for one, other in pairwise(passages[1:-10])]
        index = 1 + sizes.index(min(sizes))
        into = passages[index]
        for key, tally in passages.pop(index + 1).items():
            if (own := into.get(key)) is not None:
                own.count, own.last_line, own.last = own.count + tally.count, tally.last_line, tally.last
            elif len(into) < MOST_WORDINGS or tally.count > 1:
                into[key] = tally


class Output:
    def __init__(self, passages: list[Passage]) -> None:
        self._passages = passages
        self._head_left = 0
        self._head: list[_Numbered] = []
        self._tail: deque[_Numbered] = deque(maxlen=SAMPLED_LINES)
        self._held: tuple[Block, Sequence[int]] | None = None
        """A block that fills the tail. It is not split unless it is the last to do so."""
        self._cut()

    def take(self, block: Block, errors: Sequence[int], cuts: set[int]) -> None:
        """`errors` are the numbers of the lines to leave out, in order. A new passage begins at each of `cuts`."""
        if len(errors) > block.lines - block.data.endswith(b"\n"):
            self._cut()
        elif not cuts and not self._head_left and block.lines - len(errors) >= SAMPLED_LINES:
            self._held = block, errors
        else:
            self._release()
            self._split(block, errors, cuts)

    def flush(self) -> None:
        self._release()
        if self._head or self._tail:
            _tally([*self._head, *self._tail], self._passages[-1])
            self._head.clear()
            self._tail.clear()

    def _release(self) -> None:
        if held := self._held:
            self._held = None
            self._split(*held, set())

    def _split(self, block: Block, errors: Sequence[int], cuts: set[int]) -> None:
        first = block.first_line
        before, lines = first - 1, block.lines_of_text()
        for after in (*errors, first + len(lines)):
            if self._head_left < SAMPLED_LINES and before in cuts:
                self._cut()
            if after - before > 1:
                self._add(before + 1, lines[before + 1 - first : after - first])
            before = after

    def _add(self, number: int, lines: list[bytes]) -> None:
        if head := min(self._head_left, len(lines)):
            self._head += enumerate(lines[:head], number)
            self._head_left -= head
        if (skipped := max(head, len(lines) - SAMPLED_LINES)) < len(lines):
            self._tail.extend(enumerate(lines[skipped:], number + skipped))

    def _cut(self) -> None:
        self.flush()
        if not self._passages or self._passages[-1]:
            self._passages.append({})
            merge_smallest(self._passages)
        self._head_left = SAMPLED_LINES


def _tally(sampled: list[_Numbered], passage: Passage) -> None:
    """The lines are worded all at once, which is several times quicker than one by one."""
    numbers, lines = zip(*sampled, strict=True)
    if _CR in (text := b"\n".join(lines)) or max(map(len, lines)) > KEPT_BYTES:
        numbers, lines = zip(*_draws(sampled), strict=True)
        text = b"\n".join(lines)
    wordings = text.translate(None, _VARIES).split(b"\n")
    for number, line, name, wording in zip(numbers, lines, _names(text.lower()), wordings, strict=False):
        if not line.strip():
            continue
        # A row of numbers alone must not pass for a row of dashes.
        key = name, wording[:100] or line.translate(None, _DRAWING)[:1].translate(ZEROED)
        if (tally := passage.get(key)) is not None:
            tally.count, tally.last_line, tally.last = tally.count + 1, number, line
            continue
        if len(passage) >= 2 * MOST_WORDINGS:  # Only a long watch gets here.
            for old in sorted(list(passage)[SAMPLED_LINES:], key=lambda each: passage[each].last_line)[:MOST_WORDINGS]:
                del passage[old]
        passage[key] = Tally(1, number, number, line, line)


def _draws(sampled: list[_Numbered]) -> list[_Numbered]:
    """Each of a progress bar's first and last draws is a line."""
    drawn = []
    for number, line in sampled:
        if _CR not in line:
            drawn.append((number, line[:KEPT_BYTES]))
            continue
        draws = line.split(b"\r")
        del draws[SAMPLED_DRAWS:-SAMPLED_DRAWS]
        drawn += [(number, draw[:KEPT_BYTES]) for draw in draws]
    return drawn


def _names(lowered: bytes) -> Iterable[bytes]:
    """What each line calls its writer."""
    if not (words := [pattern for word, pattern in _WRITER_WORDS.items() if stringzilla.contains(lowered, word)]):
        return repeat(b"")
    # One word alone is found several times quicker than any of three.
    search = re.compile(rb"(?:%b)[ =:_]{0,2}\d+" % b"|".join(words)).search
    return [found[0] if (found := search(line, 0, 120)) else b"" for line in lowered.split(b"\n")]

"""Counts a storm whose lines differ in words too, such as the names of files.

A word can change what a line means only by being an anchor, or by completing a template whose anchor is there.
"""

import string
from typing import Any

from acldiag.decode.lines import LineDecoder
from acldiag.decode.state import LogState
from acldiag.scan.repeats import Deciding, Repeats, Settle, Wording
from acldiag.sources.blocks import decode_line

SHORTEST_WORD = 4
_ALPHANUMERIC = (string.ascii_letters + string.digits).encode()


class Rewordings(Repeats):
    BLANK = bytes.maketrans(_ALPHANUMERIC, b"0" * len(_ALPHANUMERIC))

    def __init__(self, decoder: LineDecoder, log: LogState, deciding: Deciding, settle: Settle):
        super().__init__(log, deciding, settle)
        self._decoder = decoder

    def _may_vary(self, line: bytes, start: int, end: int) -> bool:
        if line[start:end].isdigit():
            return True
        is_in_message = start >= self._decoder.envelopes.peel(decode_line(line)).start and line.isascii()
        spelled = self._decoder.shapes.words_for(line)
        return is_in_message and end - start >= SHORTEST_WORD and _is_unspelled(line[start:end], spelled)

    def _set_free(self, wording: Wording, spans: set[tuple[int, int]], course: tuple[Any, ...], line: bytes) -> None:
        wording.set_free(spans, course)
        present = self._decoder.shapes.prefilter.present
        anchors, spelled = present(line), self._decoder.shapes.words_for(line)
        numbers = [slice(*span) for span in wording.free if line[slice(*span)].isdigit()]
        words = [slice(*span) for span in wording.free if slice(*span) not in numbers]

        def is_alike(other: bytes) -> bool:
            for number in numbers:
                if not other[number].isdigit():
                    return False
            for word in words:
                if not _is_unspelled(other[word], spelled):
                    return False
            return present(other) == anchors

        wording.is_alike = is_alike


def _is_unspelled(word: bytes, spelled: frozenset[bytes]) -> bool:
    """A template's word may match the start or the end of a longer one. Its first three letters stand for it."""
    word = word.lower()
    return word[:3] not in spelled and word[-3:] + b"$" not in spelled and not word.isdigit()

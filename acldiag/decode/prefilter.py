"""Finds fixed texts, in any case, in a lot of bytes."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Protocol

from acldiag.decode.literals import Literals
from acldiag.memo import once


class Prefilter(Protocol):
    def ends(self, data: bytes) -> list[int]:
        """Ascending offsets, at least one inside each line that holds an anchor."""

    def present(self, data: bytes) -> set[int]:
        """The indexes of the anchors that occur."""

    def ready(self) -> "Prefilter":
        """Compiles it now. It can be pickled, so another process may do that."""


def prefilter_for(anchors: Sequence[str]) -> Prefilter:
    try:
        return HyperscanPrefilter(anchors)
    except ImportError:
        return PortablePrefilter(anchors)


class HyperscanPrefilter:
    def __init__(self, anchors: Sequence[str]) -> None:
        self._anchors = [anchor.encode().lower() for anchor in anchors]
        Literals([b"probe"])

    @once
    def _literals(self) -> Literals:
        return Literals(self._anchors)

    def ends(self, data: bytes) -> list[int]:
        return self._literals.ends(data)

    def present(self, data: bytes) -> set[int]:
        return self._literals.present(data)

    def ready(self) -> Prefilter:
        self.present(b" ")
        return self


class PortablePrefilter:
    def __init__(self, anchors: Sequence[str]) -> None:
        self._anchors = [anchor.encode() for anchor in anchors]
        self._pattern = re.compile(_trie(sorted(self._anchors)))

    def ends(self, data: bytes) -> list[int]:
        return [match.end() - 1 for match in self._pattern.finditer(data.lower())]

    def present(self, data: bytes) -> set[int]:
        lowered = data.lower()
        return {index for index, anchor in enumerate(self._anchors) if anchor in lowered}

    def ready(self) -> Prefilter:
        return self


def _trie(words: list[bytes]) -> bytes:
    """`re` tries alternatives one by one, so shared beginnings are factored out."""
    if len(words) == 1 or not words[0]:
        return re.escape(words[0])
    groups = groupby(words, key=lambda word: word[:1])
    return b"(?:" + b"|".join(re.escape(first) + _trie([word[1:] for word in group]) for first, group in groups) + b")"

"""Learns the private names in the logs, then replaces each wherever it stands."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache

from acldiag.bundle import personal
from acldiag.bundle.personal import ADDRESS, DOMAIN, FOLDER, HOST, NAMES, TEXT, VERSION_OR_ADDRESS
from acldiag.bundle.pseudonyms import Pseudonyms, Replacement
from acldiag.decode.prefilter import prefilter_for
from acldiag.knowledge import Knowledge
from acldiag.knowledge.privacy import PERSONAL, SECRETS, forms, word_set
from acldiag.memo import ZEROED
from acldiag.privacy import MASK, secrets
from acldiag.privacy.finder import Batch, Find, Finder, Lines, occurrences, replaced
from acldiag.privacy.secrets import SECRET, SETTING

# Past this many of a kind, further values are replaced only where their form gives them away.
MOST_LEARNED = 20_000
SHORTEST_NAME, LONGEST_NAME = 3, 1024
# So short a word may be a part of any identifier: max in heap_max.
SHORT_WORD = 4
_KNOWN = "known"
"""It has the shape of a learned value. Its digits decide whether it is one."""
_WORD = re.compile(r"[a-z]{3,}")
_JOINED_BEFORE = re.compile(rb"(?<=[A-Za-z0-9])(?<!\\[nrt])")
_IN_PATH = re.compile(rb"/[\w.-]*$")
_LIKE_A_LOGIN = re.compile(r"[a-z]+(?:[._][a-z]+)?\d*")

Tally = tuple[dict[bytes, Replacement], Counter[str]]


class Learner:
    def __init__(self) -> None:
        self.finder = Finder([*forms(SECRETS).values(), *forms(PERSONAL).values()], secrets.JUDGES | personal.JUDGES)
        self.values: dict[str, set[bytes]] = {kind: set() for kind in (SECRET, *NAMES)}

    def read(self, data: bytes) -> None:
        lines = Lines(data)
        found = self.finder.finds(lines).items()
        for kind, value in {(kind, lines.texts[at][start:end]) for at, finds in found for kind, start, end, _ in finds}:
            if kind not in (ADDRESS, VERSION_OR_ADDRESS):
                self.add(kind, value)
            elif personal.is_address(kind, value):
                self.add(ADDRESS, value)

    def add(self, kind: str, value: bytes) -> None:
        if kind in self.values and personal.is_name(value) and len(self.values[kind]) < MOST_LEARNED:
            self.values[kind].add(value)

    def add_host(self, host: str | None) -> None:
        """An address that stands for a host is found by its form. Of folders that do, the last is the name."""
        if host and re.search("[A-Za-z]", host) and ":" not in host:
            name, _, domain = host.rpartition("/")[2].encode(errors="replace").partition(b".")
            self.add(HOST, name)
            self.add(DOMAIN, domain)


class Redactor:
    def __init__(self, learner: Learner, knowledge: Knowledge, kernels: Iterable[str]) -> None:
        known = [(kind, value) for kind, values in learner.values.items() for value in values]
        self._finder, self._pseudonyms = learner.finder, Pseudonyms(known)
        self.knows_all = all(len(values) < MOST_LEARNED for values in learner.values.values())
        """Every stand-in is settled, so workers would give the same ones."""
        words = _words_of_logs(knowledge)
        self._names = {value.lower(): kind for kind, value in reversed(known) if _is_distinctive(kind, value, words)}
        self._shapes = sorted({(name.translate(ZEROED), kind == SECRET) for name, kind in self._names.items()})
        self._prefilter = prefilter_for([shape.decode() for shape, _ in self._shapes]) if self._shapes else None
        self._kernels = {kernel.encode(errors="replace") for kernel in kernels}
        self._finder.add(self._search)
        self._stand_in = lru_cache(maxsize=1 << 14)(self._stand_in_for)
        self._dropped: Counter[str] = Counter()

    def log(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        self._finder.close()
        yield from map(self.data, blocks)

    def data(self, data: bytes) -> bytes:
        lines = Lines(data)
        if not (found := self._finder.finds(lines)):
            return data
        texts, replace = lines.texts, self._replace
        for index, finds in found.items():
            texts[index] = replaced(texts[index], finds, replace)
        return b"".join(texts)

    def piece(self, before: bytes, blocks: Iterable[bytes]) -> tuple[bytes, Tally]:
        """A part of a log, in a worker. What stands before it may open a value that goes on in it."""
        others, self._dropped = self._dropped, Counter()
        self._finder.close()
        self._finder.finds(Lines(before))
        data = b"".join(map(self.data, blocks))
        own, self._dropped = self._dropped, others
        return data, (self._pseudonyms.used(), own)

    def count(self, tally: Tally) -> None:
        self._pseudonyms.mark_used(tally[0])
        self._dropped += tally[1]

    def text(self, text: str) -> str:
        return b"".join(self.log([text.encode(errors="replace")])).decode(errors="replace")

    def replacements(self) -> list[Replacement]:
        return list(self._pseudonyms.used().values())

    def counts(self) -> Counter[str]:
        return Counter(each.kind for each in self.replacements()) + self._dropped

    def partly_replaced(self) -> list[str]:
        """Names that are also everyday words, and so were replaced only where a line marks them as names."""
        names = (each.original for each in self.replacements() if each.kind not in (ADDRESS, SECRET, FOLDER))
        return [name for name in names if name.encode().lower() not in self._names]

    def _replace(self, kind: str, value: bytes) -> bytes | None:
        if kind in (SETTING, TEXT):
            self._dropped[kind] += 1
            return MASK.encode()
        return self._stand_in(kind, value)

    def _stand_in_for(self, kind: str, value: bytes) -> bytes | None:
        if kind in (ADDRESS, VERSION_OR_ADDRESS):
            return self._pseudonyms.replace(ADDRESS, value) if personal.is_address(kind, value) else None
        if kind == _KNOWN:
            return self._pseudonyms.replace(own, value) if (own := self._names.get(value.lower())) else None
        return None if value in self._kernels else self._pseudonyms.replace(kind, value)

    def _search(self, batch: Batch) -> Iterator[tuple[bytes, Find]]:
        if not self._prefilter:
            return
        shapes = list(filter(self._prefilter.present, {kernel.translate(ZEROED) for kernel in self._kernels}))
        for line in batch.at(self._prefilter.ends(batch.data)):
            lowered = line.lower()
            kernels = [span for kernel in shapes for span in occurrences(kernel, line)]
            for name, is_secret in (self._shapes[index] for index in self._prefilter.present(line)):
                for start, end in occurrences(name, lowered):
                    in_kernel = any(left <= start and end <= right for left, right in kernels)
                    if not in_kernel and (is_secret or _stands_alone(line, start, end)):
                        yield line, Find(_KNOWN, start, end)


def _stands_alone(line: bytes, start: int, end: int) -> bool:
    if _JOINED_BEFORE.match(line, start) or line[end : end + 1].isalnum():
        return False
    is_short_word = end - start <= SHORT_WORD and line[start:end].isalpha()
    in_identifier = b"_" in (line[max(0, start - 1) : start], line[end : end + 1])
    return not (is_short_word and in_identifier) or bool(_IN_PATH.search(line, max(0, start - 80), start))


def _is_distinctive(kind: str, value: bytes, words: frozenset[str]) -> bool:
    """Whether replacing it everywhere leaves the logs' own words and numbers whole."""
    text = value.decode(errors="replace")
    if kind == ADDRESS or "\ufffd" in text or text.lower() in words or re.fullmatch(r"(?i)[\d\W]*|0x[0-9a-f]*", text):
        return False
    if kind == FOLDER and not (_LIKE_A_LOGIN.fullmatch(text) and words.isdisjoint(_WORD.findall(text))):
        return False
    return SHORTEST_NAME <= len(value) <= LONGEST_NAME and (kind != SECRET or len(value) >= secrets.SHORTEST_TOKEN)


@lru_cache(maxsize=4)
def _words_of_logs(knowledge: Knowledge) -> frozenset[str]:
    grammar = knowledge.grammar
    texts = [template.text for rule in grammar.rules() for template in rule.all_templates()]
    types = {name for text in texts for name in re.findall(r"\{\w*:(\w+)\}", text)}
    texts += [word for name in types for word in grammar.type_of(name).words]
    texts += map(bytes.decode, word_set("everyday", "common-folders", "software-folders"))
    return frozenset(_WORD.findall(" ".join((*texts, *grammar.columns)).lower()))

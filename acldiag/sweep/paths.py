"""Which parts of the logs' paths are hosts. One job cannot tell gpu07 from try07, and a night of them can."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from acldiag.job.writers import site_of
from acldiag.knowledge.openings import compiled, openings
from acldiag.memo import zeroed
from acldiag.scan.survey import ADDRESS, may_be_host
from acldiag.sweep.names import stem_of

FEWEST_NAMES, FEWEST_WORDS = 3, 6
_NAME = re.compile(rf"(?<![^\W_])(?:{ADDRESS}(?!\d)|[a-z][a-z\d-]*(?:\.[a-z][a-z\d-]*)*)", re.IGNORECASE | re.ASCII)
# To look for more would take longer than to go through a text's words.
FEW_SHAPES = 100
_NOUGHTS = str.maketrans("123456789", "000000000")
_NUMBER = re.compile(r"\d+")


class Piece(NamedTuple):
    name: str
    slot: str
    """The path around it, without numbers."""
    is_folder: bool


def short(host: str) -> str:
    return host if host[0].isdigit() else host.partition(".")[0]


def is_plain(host: str) -> bool:
    return not _NUMBER.search(short(host))


def series(text: str) -> str:
    return _NUMBER.sub("0", text)


class Known:
    """Hosts, and the names that differ from one of them only in digits."""

    def __init__(self, hosts: Iterable[str]) -> None:
        self._shapes = {short(host).translate(_NOUGHTS) for host in hosts}

    def __bool__(self) -> bool:
        return bool(self._shapes)

    def __contains__(self, name: str) -> bool:
        return short(name).translate(_NOUGHTS) in self._shapes

    def inside(self, name: str) -> str | None:
        """The host in train-gpu07."""
        if name in self:
            return name
        words = name.split("-")[:8]
        runs = ("-".join(words[at : at + size]) for size in range(len(words) - 1, 0, -1) for at in range(len(words)))
        return next((run for run in runs if run and run in self), None)

    def named_in(self, text: str) -> set[str]:
        wording = zeroed(text).decode()
        if len(self._shapes) <= FEW_SHAPES and not any(map(wording.__contains__, self._shapes)):
            return set()
        lines = (line for line in text.splitlines() if "exclu" not in line.lower())
        words = (word for line in lines for word in line.split() if "/" not in word)
        return {name for word in words for name in _NAME.findall(word) if name in self}


@lru_cache(maxsize=4096)
def pieces_of(path: str) -> tuple[Piece, ...]:
    """The names in a log's path that might be a host's, innermost first."""
    folders = site_of(path, None).split("/")
    file = path.rpartition("/")[2]
    parts = [*map(stem_of, folders), stem_of(file)]
    found = []
    for depth, part in enumerate(parts):
        is_folder = depth < len(folders)
        for name in _names_in(part, is_folder=is_folder):
            around = [*parts[:depth], part.replace(name, "*"), *parts[depth + 1 : len(folders)]]
            found.append(Piece(name, series("/".join(around)) + "/" * is_folder, is_folder))
    return tuple(reversed(found))


def _names_in(part: str, *, is_folder: bool) -> Iterator[str]:
    for pattern in compiled(openings().no_host_in_path):
        part = re.sub(rf"(?:^|(?<=[_.])){pattern.pattern}", "_", part, flags=pattern.flags)
    for name in _NAME.findall(part):
        is_domain = name[0].isdigit() or name.count(".") > 1 or (is_folder and not is_plain(name))
        yield from filter(may_be_host, [name] if is_domain else (each.strip("-") for each in name.split(".")))


def hosts_by_piece(jobs: list[set[Piece]], cann_folders: set[str], known: Known) -> dict[Piece, str]:
    """A known host is one anywhere. So are all the names in a slot that hosts fill, bar those that every job has."""
    counts = Counter(piece for job in jobs for piece in job)
    slots: dict[str, list[Piece]] = defaultdict(list)
    for piece in counts:
        slots[piece.slot].append(piece)
    ordinals = ordinal_series({piece.name for piece in job} for job in jobs)
    hosts = {piece: host for piece in counts if (host := known.inside(piece.name))}
    for pieces in slots.values():
        others = [each for each in pieces if each not in hosts and series(each.name) not in ordinals]
        others = [each for each in others if counts[each] < len(jobs)]
        numbered = [each for each in others if not is_plain(each.name)]
        words = [each for each in others if is_plain(each.name)]
        sure = [hosts[each] for each in pieces if each in hosts]
        recurs = len(pieces) >= FEWEST_NAMES and any(counts[each] > 1 for each in others)
        alike = Counter(series(each.name) for each in numbered)
        is_of_hosts = len(sure) >= len(others)
        hosts |= {
            each: each.name for each in numbered if is_of_hosts or (recurs and alike[series(each.name)] >= FEWEST_NAMES)
        }
        has_words = any(map(is_plain, sure))
        is_pool = (has_words or not known) and _is_a_pool([counts[each] for each in pieces], len(jobs))
        is_of_words = is_pool or (has_words and is_of_hosts)
        hosts |= {each: each.name for each in words if is_of_words or (recurs and each.name in cann_folders)}
    return hosts


def _is_a_pool(counts: list[int], jobs: int) -> bool:
    """Every job draws from many names, of which most recur and none nearly always."""
    recurring = sum(count > 1 for count in counts)
    return recurring >= max(FEWEST_WORDS, 0.75 * len(counts)) and max(counts) <= 0.75 * jobs and sum(counts) >= jobs


def ordinal_series(jobs: Iterable[set[str]]) -> set[str]:
    """Those that every job counts from 0 or 1, as it does its own nodes or cards."""
    is_counted: dict[str, bool] = {}
    for names in jobs:
        numbers: dict[str, set[int]] = defaultdict(set)
        for name in names:
            if found := _NUMBER.findall(name):
                numbers[series(name)].add(int(found[-1][:9]))
        for key, own in numbers.items():
            is_counted[key] = is_counted.get(key, True) and min(own) <= 1 and max(own) - min(own) < len(own)
    return {key for key, holds in is_counted.items() if holds}

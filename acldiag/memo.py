"""Remembers what was worked out. Logs say the same few things again and again, and so do the jobs of one night."""

from collections.abc import Callable, Hashable, Sized
from typing import Any, Generic, TypeVar, overload

# What an entry is taken to cost beside its key, in characters.
ENTRY_COST = 250

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
ZEROED = bytes.maketrans(b"123456789", b"0" * 9)


def zeroed(text: str) -> bytes:
    """The same for texts that differ only in their digits. It is several times quicker than `str.translate`."""
    return text.encode(errors="replace").translate(ZEROED)


class Memo(dict[K, V]):
    """`memo[key]` is `function(key)`. Unlike `lru_cache`, it bounds the size of its keys, and not their number."""

    def __init__(self, function: Callable[[K], V], megabytes: float, size: Callable[[Any], int] = len) -> None:
        self._function, self._size, self._most = function, size, megabytes * 1e6 / 2
        self._older: dict[K, V] = {}
        self._taken = 0

    def __missing__(self, key: K) -> V:
        older = self._older
        value = older[key] if key in older else self._function(key)
        self._taken += self._size(key) + ENTRY_COST
        if self._taken > self._most:
            self._older, self._taken = self.copy(), 0
            self.clear()
        self[key] = value
        return value


def size_of_first(key: tuple[Sized, ...]) -> int:
    return len(key[0])


class once(Generic[V]):
    """`cached_property` without the lock that makes it slow before Python 3.12."""

    def __init__(self, function: Callable[[Any], V]) -> None:
        self._function, self._name, self.__doc__ = function, function.__name__, function.__doc__

    @overload
    def __get__(self, instance: None, owner: type) -> "once[V]": ...

    @overload
    def __get__(self, instance: object, owner: type) -> V: ...

    def __get__(self, instance: object, owner: type) -> "V | once[V]":
        if instance is None:
            return self
        value = instance.__dict__[self._name] = self._function(instance)
        return value

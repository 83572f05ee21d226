"""A list of fixed texts, compiled by hyperscan."""

import threading
from typing import Any

# For a few dozen literals hyperscan picks an engine that runs at half speed without AVX2, which its wheels do not use.
# These occur in no text, and make a short list long enough for the other engine.
_PADDING = [b"\xfe" * 7 + bytes([last]) for last in range(128, 228)]
# With a literal this short, that engine tests every position, not every second, and has far fewer false starts.
_SHORT = b"\x01\xfe"
_PADDING_ID = 1 << 30


class Literals:
    def __init__(self, literals: list[bytes], *, padded: bool = False) -> None:
        """Raises ImportError where hyperscan is missing or cannot run."""
        import hyperscan

        padding = [*(_PADDING if padded else ()), _SHORT]
        ids, literals = [*range(len(literals)), *[_PADDING_ID] * len(padding)], [*literals, *padding]
        # Block mode would also build an automaton for short inputs, which takes four times as long as all the rest.
        database = hyperscan.Database(mode=hyperscan.HS_MODE_VECTORED)
        try:
            database.compile(expressions=literals, ids=ids, flags=hyperscan.HS_FLAG_CASELESS, literal=True)
        except hyperscan.error as error:
            raise ImportError("hyperscan does not run on this processor") from error
        self._hold(hyperscan, database)

    def __getstate__(self) -> bytes:
        return bytes(self._hyperscan.dumpb(self._database))

    def __setstate__(self, state: bytes) -> None:
        import hyperscan

        database = hyperscan.loadb(state, hyperscan.HS_MODE_VECTORED)
        database.scratch = hyperscan.Scratch(database)
        self._hold(hyperscan, database)

    def _hold(self, hyperscan: Any, database: Any) -> None:
        self._hyperscan, self._database = hyperscan, database
        # Scanning releases the GIL, and its scratch space serves one scan at a time.
        self._lock = threading.Lock()

    def any_in(self, data: bytes) -> bool:
        try:
            with self._lock:
                self._database.scan([data], lambda *_: True)
        except self._hyperscan.ScanTerminated:
            return True
        return False

    def ends(self, data: bytes) -> list[int]:
        """The offset of each match's last byte."""
        ends: list[int] = []
        add = ends.append
        with self._lock:
            self._database.scan([data], lambda _id, _start, end, _flags, _context: add(end - 1))
        return sorted(ends)

    def present(self, data: bytes) -> set[int]:
        ids: set[int] = set()
        add = ids.add
        with self._lock:
            self._database.scan([data], lambda id, _start, _end, _flags, _context: add(id))
        ids.discard(_PADDING_ID)
        return ids

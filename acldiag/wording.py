"""Numbers as people read them, and text without them."""

import re
from collections.abc import Iterable
from itertools import groupby

from acldiag.memo import Memo, zeroed

_PARTICULARS = re.compile(r"[^\s'\"(\[=]*/[^\s'\")\],]*|\w*\d\w*")
_WORDINGS: Memo[bytes, str] = Memo(lambda text: _PARTICULARS.sub("#", text.decode())[:100], 2)


def wording_of(text: str) -> str:
    """What stays the same when a line is said of other ids, sizes or paths."""
    return _WORDINGS[zeroed(text[:300])]


def binary_size(size: float) -> str:
    for unit in ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB"):
        if abs(size) < 1024:
            return f"{size:.2f}".rstrip("0").rstrip(".") + f" {unit}"
        size /= 1024
    return f"{size:.3g} EiB"


def decimal_size(size: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} TB"


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def ranges(numbers: Iterable[int], most: int = 6) -> str:
    """0-2, 4-7; past `most` stretches, the rest is only counted."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(sorted(set(numbers))), lambda p: p[1] - p[0])]
    text = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:most])
    return f"{text} and {sum(map(len, runs[most:]))} more" if runs[most:] else text


def named_ranks(ranks: Iterable[int]) -> str:
    distinct = set(ranks)
    return f"{'rank' if len(distinct) == 1 else 'ranks'} {ranges(distinct)}"


def duration(seconds: float) -> str:
    minutes, whole = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m{whole:02}s" if minutes else f"{seconds:.2g}s"

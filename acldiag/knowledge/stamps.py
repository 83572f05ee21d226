"""The time stamps that logs print."""

import re
from datetime import datetime
from functools import lru_cache

from acldiag.record import NO_YEAR

_CLOCK = r"\d\d?:\d\d:\d\d(?:[.,:]\d{1,9}(?:\.\d{3})?)?"
_DATED = rf"\d{{4}}[-/]\d\d?[-/]\d\d?[-T _]{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?"
_MONTH_FIRST = rf"\d\d/\d\d/\d{{4}} {_CLOCK}"
_NAMED = rf"(?:\w{{1,4}}\.? )?\w{{1,5}}\.? {{1,2}}\d\d? {_CLOCK}(?: \d{{4}}(?=[\]\[]))?"
_YEARLESS = rf"\d\d?-?\d\d {_CLOCK}"
PATTERN = f"{_DATED}|{_MONTH_FIRST}|{_YEARLESS}|{_NAMED}"

_PARTS = re.compile(r"(.*?)[-T _](\d\d?):(\d\d):(\d\d)(?:[.,:](\d+)(?:\.(\d{3}))?)?(?: (\d{4}))?")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905


def read_stamp(text: str) -> datetime | None:
    """The time as printed, without its zone. None for an impossible date or a month name in another language."""
    parts = _PARTS.match(text)
    if parts is None:
        return None
    date, hour, minute, second, fraction, micro, year = parts.groups()
    try:
        microsecond = int(((fraction or "") + (micro or ""))[:6].ljust(6, "0"))
        return datetime(*_date(date, year), int(hour), int(minute), int(second), microsecond)
    except (ValueError, IndexError, OverflowError):
        return None


def impossible_in(text: str) -> list[re.Match[str]]:
    """Such as 25:61:00. No digit of one changes how a line reads, until one makes it possible."""
    stamps = re.finditer(PATTERN, text)
    return [each for each in stamps if not read_stamp(each[0]) and read_stamp(re.sub(r"\d", "1", each[0]))]


@lru_cache(maxsize=64)
def _date(text: str, year: str | None) -> tuple[int, int, int]:
    if " " in text:
        month, day = text.split()[-2:]
        number = int(month[:-1]) if month[:-1].isdigit() else _MONTHS.index(month[:3].lower()) + 1
        return int(year or NO_YEAR), number, int(day)
    numbers = [int(part) for part in text.replace("/", "-").split("-")]
    if len(numbers) == 1:
        return NO_YEAR, *divmod(numbers[0], 100)
    if len(numbers) == 2:
        return NO_YEAR, numbers[0], numbers[1]
    first, second, third = numbers
    return (first, second, third) if first > 31 else (third, first, second)


def with_year(stamp: datetime, near: datetime) -> datetime:
    """Gives a yearless stamp the year that puts it closest to `near`."""
    if stamp.year != NO_YEAR or near.year == NO_YEAR:
        return stamp
    day = 28 if (stamp.month, stamp.day) == (2, 29) and near.year % 4 else stamp.day
    years = [near.year] if day == 29 and stamp.month == 2 else [near.year - 1, near.year, near.year + 1]
    options = [stamp.replace(year=year, day=day) for year in years if 1 <= year <= 9999]
    return min(options, key=lambda option: abs(option - near))

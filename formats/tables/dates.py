"""Calendar dates in their usual spellings."""

import calendar
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from typing import Literal

from formats.tables.cells import words

DayOrder = Literal["day-first", "month-first"]
_SERIAL_EPOCH = date(1899, 12, 30)
EITHER_ORDER = re.compile(r"(?<![\d/.:-])(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_YEAR_FIRST = re.compile(r"(\d{4}) (\d\d?) (\d\d?)|(\d{4})(\d\d)(\d\d)")
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)}
_FILLERS = {"t", "at", "of", "st", "nd", "rd", "th", "年", "月", "日"} | {
    name.lower()[:length] for name in calendar.day_name for length in (3, 9)
}
_TOKEN = re.compile(r"\d+|\D+")


class AmbiguousDateError(ValueError):
    """Day and month could be either way round."""


def find_day_order(texts: Iterable[str]) -> DayOrder | None:
    """The order that the first decisive date shows. Failing that, dates written with dots have the day first."""
    order: DayOrder | None = None
    for text in texts:
        if match := EITHER_ORDER.search(text):
            first, second = int(match[1]), int(match[3])
            if (first > 12) != (second > 12):
                return "day-first" if first > 12 else "month-first"
            order = "day-first" if match[2] == "." else order
    return order


def read_date(text: str, order: DayOrder | None) -> date:
    tokens = [token for word in words(text) for token in _TOKEN.findall(word) if token not in _FILLERS]
    match = EITHER_ORDER.search(text)
    if match and len(tokens) == 3:
        return _ordered(int(match[1]), int(match[3]), _year(match[4]), order, match[0])
    with suppress(ValueError):
        if match := _YEAR_FIRST.fullmatch(" ".join(tokens)):
            return date(*(int(part) for part in match.groups() if part))
        if re.fullmatch(r"[3-7]\d{4}", text.strip()):
            return _SERIAL_EPOCH + timedelta(days=int(text))
        (month,) = (_MONTH_NUMBERS[token] for token in tokens if token in _MONTH_NUMBERS)
        day, year = sorted((token for token in tokens if token not in _MONTH_NUMBERS), key=lambda part: len(part) == 4)
        return date(_year(year), month, int(day))
    raise ValueError("not a date")


def _ordered(first: int, second: int, year: int, order: DayOrder | None, text: str) -> date:
    if order is None and first != second and max(first, second) <= 12:
        raise AmbiguousDateError(f"day and month could be either way round in {text!r}")
    day, month = (second, first) if order == "month-first" or (order is None and second > 12) else (first, second)
    if month > 12 >= day:
        raise AmbiguousDateError(f"{text!r} is not {order}, as the other dates are taken to be")
    return date(year, month, day)


def _year(text: str) -> int:
    return int(text) + (2000 if len(text) == 2 else 0)

"""Times of day, with or without seconds and offsets, as Unix seconds."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache

import msgspec

from formats.tables.dates import EITHER_ORDER, DayOrder, find_day_order, read_date
from formats.tables.table import Row
from protocol.errors import InputError

DAY_S = 86_400
_QUARTER_HOUR_S = 900  # clocks change on a quarter of an hour
_UNIX_EPOCH = date(1970, 1, 1)
_LAST_YEAR = 2200
_PAST_THE_HOUR_S = {f":{past_s // 60:02}:{past_s % 60:02}": past_s for past_s in range(3600)}
CLOCK = re.compile(
    r"(?<!\d)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?![\d:])"
    r"(?:\s*([AaPp])\.?\s?[Mm]\b\.?)?(?:\s*((?:UTC|GMT)?\s?[+-]\d\d?(?::?\d\d)?(?![\d/.-])|Z\b|[A-Z]{2,4}T\b|UTC))?"
    r"(?:(?<=[+-]\d{4}) (?:[A-Z]{3,5}|[+-]\d{2,4})$)?"  # Go prints the zone's name after its offset
)
_COMPACT = re.compile(r"(20\d{6}|20\d\d-\d\d-\d\d)[T _]?(\d\d)[.-]?(\d\d)[.-]?(\d\d)(Z|[+-]\d{4})?")
_NUMBER = re.compile(r"(\d{5}(?=[.,])|\d{9,10}|\d{13}|\d{16})(?:[.,](\d+))?")
# How access systems write that a card has no first or last day.
_NEVER = re.compile(r"^\W*$|^(never|none|n/a|null)$|\b(1899|1900|1970|2[2-9]\d\d|9999)\b", re.IGNORECASE)
_OFFSET = re.compile(r"([+-])(\d\d??):?(\d\d)?$")


class Moment(msgspec.Struct, frozen=True):
    time_s: float
    later_s: float  # the same, except in the repeated autumn hour, where it is the second reading
    has_seconds: bool


class TimeReader:
    """Reads the times of one table. `find_order` is asked only if a date leaves day and month in doubt."""

    def __init__(self, timezone: tzinfo, find_order: Callable[[], DayOrder | None]) -> None:
        self._timezone, self._find_order = timezone, find_order
        self._order: DayOrder | None = None
        self._midnight_s = lru_cache(maxsize=4096)(self._read_midnight_s)
        self._hour = lru_cache(maxsize=16_384)(self._read_hour)
        self._offsets_s = lru_cache(maxsize=65_536)(self._find_offsets_s)

    def moment(self, text: str) -> Moment:
        """Raises `ValueError` for text that is no date with a time of day."""
        # Rows share their hour with many others, so it is read once, and minutes and seconds are looked up.
        at = text.find(":")
        past_s, rest = _PAST_THE_HOUR_S.get(text[at : at + 6]), text[at + 6 :]
        if past_s is not None and rest[:1] != "." and (hour := self._hour(text[:at], rest)):
            return Moment(hour.time_s + past_s, hour.later_s + past_s, True)
        return self._read(text)

    def _read_hour(self, before: str, after: str) -> Moment | None:
        """The start of an hour, unless the clocks change within it."""
        try:
            first, last = self._read(f"{before}:00:00{after}"), self._read(f"{before}:59:59{after}")
        except ValueError:
            return None
        return first if last.time_s - first.time_s == last.later_s - first.later_s == 3599 else None

    def _read(self, text: str) -> Moment:
        match = CLOCK.search(text)
        if match is None:
            return self._without_colons(text.strip())
        hour, minute, second, fraction, half, zone = match.groups()
        hours, minutes, seconds = int(hour), int(minute), int(second or 0)
        if half and hours <= 12:
            hours = hours % 12 + 12 * (half in "Pp")
        if minutes > 59 or seconds > 60 or hours * 60 + minutes > 24 * 60:
            raise ValueError("not a time of day")
        wall_s = (
            self._midnight_s(f"{text[: match.start()]} {text[match.end() :]}") + hours * 3600 + minutes * 60 + seconds
        )
        return self._place(wall_s + float(f".{fraction}") if fraction else wall_s, zone, has_seconds=second is not None)

    def day_or_time_s(self, text: str, *, end: bool) -> float:
        """A date with no time stands for its start, or with `end` for its end."""
        text = text.removesuffix(" 00:00:00")  # how a workbook gives a date
        if CLOCK.search(text) or _NUMBER.fullmatch(text) or _COMPACT.fullmatch(text):
            return self.moment(text).time_s
        wall_s = self._midnight_s(text) + DAY_S * end
        return wall_s - self._offsets_s(int(wall_s // _QUARTER_HOUR_S))[0]

    def _without_colons(self, text: str) -> Moment:
        if match := _COMPACT.fullmatch(text):
            return self.moment("{} {}:{}:{}{}".format(*match.groups("")))
        if (match := _NUMBER.fullmatch(text)) is None:
            raise ValueError("no time of day")
        number, digits = float(f"{match[1]}.{match[2] or 0}"), len(match[1])
        if digits == 5:  # a spreadsheet's count of days
            wall_s = self._midnight_s(match[1]) + round(number % 1 * DAY_S)
            return self._place(wall_s, None, has_seconds=True)
        time_s = number / 10 ** max(0, digits - 10)
        if time_s > (_LAST_YEAR - 1970) * 365 * DAY_S:
            raise ValueError("not a time")
        return Moment(time_s, time_s, True)

    def _place(self, wall_s: float, zone: str | None, *, has_seconds: bool) -> Moment:
        if zone:
            first_s = second_s = self._stated_offset_s(zone, wall_s)
        else:
            first_s, second_s = self._offsets_s(int(wall_s // _QUARTER_HOUR_S))
        if first_s < second_s:
            raise ValueError(f"the clocks of {self._timezone} skip this time")
        return Moment(wall_s - first_s, wall_s - second_s, has_seconds)

    def _stated_offset_s(self, zone: str, wall_s: float) -> float:
        if zone in ("Z", "UTC", "GMT"):
            return 0
        if zone[-1].isdigit():
            return read_offset_s(zone)
        for reading in self._readings(wall_s):
            if reading.tzname() == zone:
                return (reading.utcoffset() or timedelta()).total_seconds()
        raise ValueError(f"{zone} is not a time of {self._timezone}")

    def _find_offsets_s(self, quarter: int) -> tuple[float, ...]:
        return tuple(
            (at.utcoffset() or timedelta()).total_seconds() for at in self._readings(quarter * _QUARTER_HOUR_S)
        )

    def _readings(self, wall_s: float) -> list[datetime]:
        return [datetime.fromtimestamp(wall_s, UTC).replace(tzinfo=self._timezone, fold=fold) for fold in (0, 1)]

    def _read_midnight_s(self, text: str) -> float:
        if self._order is None and EITHER_ORDER.search(text):
            self._order = self._find_order()
        day = read_date(text, self._order)
        if not _UNIX_EPOCH.year < day.year < _LAST_YEAR:
            raise ValueError(f"the year is not between {_UNIX_EPOCH.year} and {_LAST_YEAR}")
        return float((day - _UNIX_EPOCH).days * DAY_S)


def read_offset_s(text: str) -> int:
    """Such as +02:00, -0330 or UTC+1."""
    sign, hours, minutes = _OFFSET.findall(text)[0]
    return int(f"{sign}1") * (int(hours) * 3600 + int(minutes or 0) * 60)


def read_spans(
    rows: Sequence[Row], since: str, until: str, timezone: tzinfo
) -> list[tuple[float | None, float | None]]:
    """Each row's two dates, or None for an empty cell. A last day counts whole."""
    reader = TimeReader(timezone, lambda: find_day_order(row[name] for row in rows for name in (since, until)))

    def read(row: Row, column: str) -> float | None:
        if _NEVER.search(row[column]):
            return None
        try:
            return reader.day_or_time_s(row[column], end=column == until)
        except ValueError as error:
            raise InputError(f"{row.place}: `{column}` is {row[column]!r}: {error}. Write it as 2026-01-31.") from error

    return [(read(row, since), read(row, until)) for row in rows]

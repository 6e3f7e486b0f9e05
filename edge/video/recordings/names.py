"""Read when a recording starts from its path. Recorders put the time in the name, or spread it over folders."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from pathlib import Path

from formats.tables.dates import AmbiguousDateError, DayOrder, find_day_order, read_date

# A camera with no clock writes 1904 or 1970.
FIRST_PLAUSIBLE_YEAR = 1980
# Patterns are matched against whole paths too, so a slash is the end of a folder's name.
# 2026-11-02, 20261102, 2026/11/02 and 2026-11/02; 2026-11-2; 2026Y11M02D.
YEAR_FIRST_DATES = (
    r"(?P<year>(?:19|20)\d\d)(?P<mark>[-_. /]?)(?P<month>[01]\d)(?:(?P=mark)|/)(?P<day>[0-3]\d)",
    r"(?P<year>(?:19|20)\d\d)(?P<mark>[-_./])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?!\d)",
    r"(?P<year>(?:19|20)\d\d)[Y年](?P<month>\d\d?)[M月](?P<day>\d\d?)[D日]",
)
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# 11-23-2026; 23112026; 23-Nov-2026 and November 23, 2026.
YEAR_LAST_DATES = (
    r"(?P<first>\d\d?)(?P<mark>[-_.])(?P<second>\d\d?)(?P=mark)(?P<year>20\d\d)(?!\d)",
    r"(?P<first>[0-3]\d)(?P<mark>)(?P<second>[0-3]\d)(?P<year>20\d\d)",
    rf"(?P<worded>\d\d?[-_. ]?{MONTH}[-_. ]?20\d\d|(?<![a-z]){MONTH}[-_. ]?\d\d?[-_., ]+20\d\d)(?!\d)",
)
DATES = [re.compile(rf"(?<!\d){each}", re.IGNORECASE) for each in (*YEAR_FIRST_DATES, *YEAR_LAST_DATES)]
SHORT_DATE = re.compile(r"(?<!\d)(?P<year>[1-3]\d)(?P<month>[01]\d)(?P<day>[0-3]\d)(?=[-_T/])")
# The hour and minute; the second and its fraction; AM or PM; a zone's name and an offset.
CLOCK = (
    r"(?P<hour>[0-2]\d|\d(?=[-_.:h]))[-_.:h时 ]?(?P<minute>[0-5]\d)"
    r"(?:[-_.:m分 ]?(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{1,6})|[-_]?(?P<milliseconds>\d{3}))?)?(?!\d)s?"
    r"(?:[\s_-]?(?P<half>[AP])\.?M(?![a-z]))?"
    r"(?:(?P<zone>Z|[ _](?-i:[A-Z]{3,4}))(?![a-z]))?(?P<offset>[+-]\d\d?(?:[:_]?[0-4][05])?(?!\d))?"
)
CLOCK_AFTER_DATE = re.compile(rf"(?:[-_.,T ]{{0,3}}| at ){CLOCK}", re.IGNORECASE)
# With no date just before it, a time needs its seconds, and like separators.
CLOCK_ALONE = re.compile(rf"(?<![\d.])(?=\d\d?([-_.:]?)\d\d\1\d\d|\d\d?h\d\dm){CLOCK}", re.IGNORECASE)
# The folders after a date: the hour, maybe others, and maybe the minute. The name has the rest, as 30.10 or 30M10S.
HOUR_FOLDER = re.compile(r"(?:[-_T ]?|(?:/[^/]*)*?/)([01]\d|2[0-3])[H时]?/(?:[^/]*/)*?(?:([0-5]\d)/)?$", re.IGNORECASE)
WITHIN_HOUR = re.compile(r"(?:E\d)?([0-5]\d)(?:[-_.:M]([0-5]\d)(?!\d)|M?$|\[)", re.IGNORECASE)
UNIX_TIME = re.compile(r"(?<![\da-f])(1[3-9]\d{8})(?:\.(\d{1,9})|(\d{3}|\d{6}|\d{9}))?(?!\d)", re.IGNORECASE)
FRIGATE_PATH = re.compile(r"/\d{4}-\d\d-\d\d/\d\d/(?P<camera>[\w-]+)/\d\d\.\d\d$")
CAMERA_NUMBER = re.compile(
    r"(?<![a-z])(?:ch|channel|cam|camera)(?:[-_ ](?=\d+(?:/|[-_ ]+\d{4})))?0*(\d{1,3})(?!\d)", re.IGNORECASE
)
# These only tell that a time is there, so that one that cannot be read is not passed over.
TIME_OF_DAY = re.compile(r"(?<!\d)\d\d?[-_.:h][0-5]\d[-_.:m][0-5]\d(?!\d)|\d\s?[AP]M(?![a-z])", re.IGNORECASE)
PART_OF_A_TIME = re.compile(r"(?<![\da-z])[0-5]\d[-_.:hm/][0-5]\d(?!\d)|(?<!\d)(?!00)[0-2]\d(?:[0-5]\d){2}(?!\d)", re.I)
# Hours east of UTC. CST, IST and others that name several zones are left to the camera's `timezone`.
ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
WESTERN_OFFSET = re.compile(r"-(?:0[1-9]|1[0-2]):?[03]0")
EITHER_DAY = 'its day and month could be either way round. Give the camera day_order = "day-first" or "month-first".'
CLOCK_CHANGE = "its time falls in the hour when the clocks change. Add its offset to its name, as in 02-30-00+0100."


@dataclass(frozen=True)
class NamedStart:
    """The instants that a path may mean. If there are several, `doubt` says why."""

    times_s: tuple[float, ...]
    doubt: str = ""


class PathTimes:
    """Reads the paths of one camera, which together show the order of day and month and which numbers only count."""

    def __init__(
        self, paths: Sequence[Path], zone: tzinfo | None, site_zone: tzinfo, day_order: DayOrder | None
    ) -> None:
        """`zone` and `day_order` are the camera's own settings."""
        self._zone = zone
        self._site_zone = site_zone
        texts = [_text(path) for path in paths]
        self._day_order = day_order or find_day_order(
            _spelled(match) for text in texts for match in _dates(text) if "first" in match.re.groupindex
        )
        endings = (match[0] for text in texts if (match := re.search(r"-\d{4}$", text)))
        self._ends_with_counter = not all(map(WESTERN_OFFSET.fullmatch, endings))
        numbers = {int(match[0]) for path in paths if (match := re.search(r"(?<!\d)\d{2,6}$", path.stem))}
        consecutive = sum(number + 1 in numbers for number in numbers) > len(numbers) / 2
        self._numbered = consecutive or 1 in numbers or any(number % 100 >= 60 for number in numbers if number > 99)

    def start(self, path: Path) -> NamedStart | None:
        """From the file's name, or else from the nearest date in its folders and the time of day after that."""
        text = _text(path)
        name = text.rpartition("/")[2]
        if start := self.in_name(name):
            return start
        zone = self._zone or (UTC if FRIGATE_PATH.search(text) else self._site_zone)
        for match in sorted(_dates(text), key=lambda match: -match.start()):
            if (days := self._days(match)) and (clock := self._clock_apart(text[match.end() :])):
                return self._instants(days, clock, zone)
        return None

    def in_name(self, name: str) -> NamedStart | None:
        """A date with the time after it, or a Unix time, in the name of one file or folder."""
        for match in _dates(name):
            if (clock := CLOCK_AFTER_DATE.match(name, match.end())) and (days := self._days(match)):
                return self._instants(days, self._clock_fields(clock), self._zone or self._site_zone)
        unix = UNIX_TIME.search(name)
        return NamedStart((float(f"{unix[1]}.{unix[2] or unix[3] or 0}"),)) if unix else None

    def days_in(self, name: str) -> list[date]:
        """Every day that a name may mean."""
        return [day for match in _dates(name) for day in self._days(match)]

    def _days(self, match: re.Match[str]) -> list[date]:
        fields = match.groupdict()
        try:
            if "day" not in fields:
                return [read_date(fields.get("worded") or _spelled(match), self._day_order)]
            year = int(fields["year"]) + (2000 if len(fields["year"]) == 2 else 0)
            return [date(year, int(fields["month"]), int(fields["day"]))] if year >= FIRST_PLAUSIBLE_YEAR else []
        except AmbiguousDateError:
            orders: tuple[DayOrder, ...] = () if self._day_order else ("day-first", "month-first")
            return [read_date(_spelled(match), order) for order in orders]
        except ValueError:
            return []

    def _clock_apart(self, after_date: str) -> dict[str, str] | None:
        """The time of day in what follows a date: all in the name, or with its hour and minute in folders."""
        name = after_date.rpartition("/")[2]
        counts = self._numbered and not re.search(r"\d[-_.:hm]\d\d(?!\d)", name, re.IGNORECASE)
        if not counts and (clock := CLOCK_ALONE.search(name)):
            return self._clock_fields(clock)
        if (folders := HOUR_FOLDER.match(after_date.removesuffix(name))) and (rest := WITHIN_HOUR.match(name)):
            minute, second = (folders[2], rest[1]) if folders[2] and not rest[2] else rest.groups("0")
            return {"hour": folders[1], "minute": minute, "second": second}
        if not counts and not folders and (clock := re.fullmatch(CLOCK, name, re.IGNORECASE)):
            return self._clock_fields(clock)
        return None

    def _clock_fields(self, clock: re.Match[str]) -> dict[str, str]:
        """A number after a hyphen may as well be a counter, or the hour at which the recording ends."""
        fields = {name: value for name, value in clock.groupdict().items() if value}
        offset = fields.get("offset", "")
        if offset.startswith("-") and "zone" not in fields:
            closes = not re.match(r"[-_.:]\d\d(?!\d)", clock.string[clock.end() :])
            if not (WESTERN_OFFSET.fullmatch(offset) and closes and not self._ends_with_counter):
                del fields["offset"]
        return fields

    def _instants(self, days: Sequence[date], fields: dict[str, str], zone: tzinfo) -> NamedStart | None:
        hour = int(fields["hour"])
        if "half" in fields:
            hour = hour % 12 + 12 * (fields["half"].upper() == "P")
        fraction_s = float(f"0.{fields.get('fraction') or fields.get('milliseconds', 0)}")
        with suppress(ValueError):
            clock = time(hour, int(fields["minute"]), int(fields.get("second", 0)), tzinfo=_own_zone(fields) or zone)
            moments = (datetime.combine(day, clock.replace(fold=fold)) for day in days for fold in (0, 1))
            times_s = tuple(sorted({moment.timestamp() + fraction_s for moment in moments}))
            return NamedStart(times_s, EITHER_DAY if len(days) > 1 else CLOCK_CHANGE * (len(times_s) > 1))
        return None


def looks_timed(text: str) -> bool:
    """Part of a path holds something like a date or a time, whether or not it can be read."""
    return bool(_dates(text) or UNIX_TIME.search(text) or TIME_OF_DAY.search(text) or PART_OF_A_TIME.search(text))


def camera_label(path: Path, name: str) -> str | None:
    """Which of a recorder's cameras a file says that it is from. `name` is its path from the source on."""
    if match := FRIGATE_PATH.search(_text(path)):
        return match["camera"]
    return f"number {match[1]}" if (match := CAMERA_NUMBER.search(name)) else None


def natural_order(path: Path) -> tuple[list[str | int], Path]:
    """Puts frame9 before frame10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path)))], path


def _text(path: Path) -> str:
    return str(path).removesuffix(path.suffix)


def _dates(text: str) -> list[re.Match[str]]:
    """A year of two digits is read only where there is no other date, since six digits are more often a time."""
    found = [match for pattern in DATES for match in pattern.finditer(text)]
    return found or list(SHORT_DATE.finditer(text))


def _spelled(match: re.Match[str]) -> str:
    """A date with the year last, as a log would have it. Dots say that the day is first."""
    return ("." if match["mark"] == "." else "-").join(match.group("first", "second", "year"))


def _own_zone(fields: dict[str, str]) -> tzinfo | None:
    if offset := re.fullmatch(r"([+-])(\d\d??)[:_]?(\d\d)?", fields.get("offset", "")):
        return timezone(timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)) * int(f"{offset[1]}1"))
    hours = ZONE_HOURS.get(fields.get("zone", "").strip(" _").upper())
    return None if hours is None else timezone(timedelta(hours=hours))

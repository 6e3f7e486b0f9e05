"""What the manager's report says of a period. Nothing here is about a person."""

import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo
from functools import cache
from typing import Any

from central.alert_kinds import AlertKind
from central.inference.results import DoorResult
from central.store import figures as store
from central.store.doors import door_history
from central.store.figures import ENTRIES, HOUR_S, STANDING, AlertOutcome, HourGrid
from central.store.rebuilds import read_doors
from protocol.errors import InputError

MEASURES = (ENTRIES, *AlertKind)
EARLIEST, LATEST = date(1970, 1, 2), date(2999, 12, 31)
# The trend looks back this far, or to the start of a longer period. It has a bar a day, or for whole weeks.
TREND_DAYS = 91
MOST_BARS = 53


@dataclass(frozen=True)
class Days:
    """Whole days of the site's clock, the last one included."""

    first: date
    last: date

    def __post_init__(self) -> None:
        if self.first > self.last:
            raise InputError(f"The period ends on {self.last}, before it begins on {self.first}. Swap the two days.")

    @property
    def count(self) -> int:
        return (self.last - self.first).days + 1

    def bounds_s(self, timezone: tzinfo) -> tuple[float, float]:
        first, last = (min(max(day, EARLIEST), LATEST) for day in (self.first, self.last))
        since, until = (datetime.combine(day, time(), timezone) for day in (first, last + timedelta(days=1)))
        return since.timestamp(), until.timestamp()

    def hours(self, grid: HourGrid) -> range:
        return range(*map(grid.hour, self.bounds_s(grid.timezone)))


@dataclass
class DoorFigures:
    """Of one door, or the sum of several."""

    name: str
    by_hour: dict[str, list[int]] = field(default_factory=lambda: {measure: [0] * 24 for measure in MEASURES})
    swipes: int = 0
    verified: int = 0
    covered_s: float = 0
    service_s: float = 0  # the time in which it should have been covered
    monitored_s: float = 0  # the time for which central has its state; none for recordings
    blind_s: float = 0
    estimate: DoorResult | None = None

    def total(self, measure: str) -> int:
        return sum(self.by_hour[measure])

    @property
    def alerts_by_hour(self) -> list[int]:
        return [sum(self.by_hour[kind][hour] for kind in AlertKind) for hour in range(24)]

    @staticmethod
    def sum_of(name: str, doors: Sequence["DoorFigures"]) -> "DoorFigures":
        by_hour = {each: [sum(door.by_hour[each][hour] for door in doors) for hour in range(24)] for each in MEASURES}
        names = ("swipes", "verified", "covered_s", "service_s", "monitored_s", "blind_s")
        sums: dict[str, Any] = {each: sum(getattr(door, each) for door in doors) for each in names}
        return DoorFigures(name, by_hour, **sums)


@dataclass(frozen=True)
class TrendBar:
    days: Days
    counts: Counter[str]  # by measure


@dataclass(frozen=True)
class Outcomes:
    """What became of some alerts."""

    statuses: Counter[str]
    responses_s: list[float]  # quickest first

    @staticmethod
    def of(alerts: Sequence[AlertOutcome]) -> "Outcomes":
        responses_s = sorted(alert.response_s for alert in alerts if alert.response_s is not None)
        return Outcomes(Counter(alert.status for alert in alerts), responses_s)

    def response_s(self, share: float) -> float | None:
        """The time within which this share of the reviews came."""
        return self.responses_s[math.ceil(share * len(self.responses_s)) - 1] if self.responses_s else None


@dataclass(frozen=True)
class SiteFigures:
    days: Days
    doors: list[DoorFigures]  # those that need attention first
    site: DoorFigures
    trend: list[TrendBar]
    before: Counter[str] | None  # as many days before the period, if both stretches are whole
    outcomes: dict[str, Outcomes]  # for each kind of alert, "high" and "all"

    @property
    def caught(self) -> float | None:
        """The estimated share of thefts that would be caught, each door weighing as much as its swipes."""
        known = [(door.estimate.caught, door.swipes) for door in self.doors if door.estimate]
        weight = sum(swipes for caught, swipes in known if caught is not None)
        return sum((caught or 0) * swipes for caught, swipes in known) / weight if weight else None


def site_figures(
    db: sqlite3.Connection, timezone: tzinfo, since: date | None, until: date | None, now_s: float
) -> SiteFigures:
    """From the counts that `keep_figures` has made. An open end of the period is as far as they go."""
    grid = HourGrid.of(timezone, now_s)
    counted = store.counted_hours(db) or range(grid.hour(now_s), grid.hour(now_s) + 1)
    known = Days(grid.start(counted[0]).date(), grid.start(counted[-1]).date())
    days = Days(since or min(known.first, until or LATEST), until or max(known.last, since or EARLIEST))
    alerts = store.alert_outcomes(db, days.hours(grid))
    doors = _doors(db, grid, days, alerts)
    groups = {kind: [alert for alert in alerts if alert.kind == kind] for kind in map(str, AlertKind)}
    groups |= {"high": [alert for alert in alerts if alert.severity == "high"], "all": alerts}
    is_whole = days.last < grid.start(grid.hour(now_s)).date() and days.count <= (days.first - known.first).days
    earlier = Days(days.first - timedelta(days.count), days.first - timedelta(1)) if is_whole else None
    return SiteFigures(
        days=days,
        doors=sorted(doors, key=lambda door: (-sum(door.alerts_by_hour), -door.blind_s, door.name)),
        site=DoorFigures.sum_of("", doors),
        trend=[TrendBar(bar, store.totals(db, bar.hours(grid))) for bar in _trend_bars(days, known)],
        before=store.totals(db, earlier.hours(grid)) if earlier else None,
        outcomes={name: Outcomes.of(group) for name, group in groups.items()},
    )


def _doors(db: sqlite3.Connection, grid: HourGrid, days: Days, alerts: Iterable[AlertOutcome]) -> list[DoorFigures]:
    doors: dict[str, DoorFigures] = defaultdict(lambda: DoorFigures(""))
    hour_of_day = cache(lambda hour: grid.start(hour).hour)
    first_hours: dict[str, int] = {}
    for count in store.hourly_counts(db, days.hours(grid)):
        door = doors[count.zone]
        door.by_hour[ENTRIES][hour_of_day(count.hour)] += count.entries
        door.swipes += count.swipes
        door.verified += count.verified
        door.covered_s += count.covered_s
        door.service_s = (count.hour - first_hours.setdefault(count.zone, count.hour) - 1) * HOUR_S
    for alert in alerts:
        doors[alert.zone].by_hour[AlertKind(alert.kind)][hour_of_day(alert.hour)] += alert.status in STANDING
    for period in door_history(db, *days.bounds_s(grid.timezone)):
        doors[period.zone].monitored_s += period.until_s - period.since_s
        doors[period.zone].blind_s += period.until_s - period.since_s if period.state == "blind" else 0
    estimates = {door.zone: door for door in read_doors(db)}
    for zone, door in doors.items():
        door.name = zone
        door.estimate = estimates.get(zone)
        door.service_s = max(door.service_s, door.monitored_s, door.covered_s)
    return list(doors.values())


def _trend_bars(days: Days, known: Days) -> list[Days]:
    """Bars of one length that end with the period, within the days that have figures."""
    last = min(days.last, known.last)
    count = min((last - known.first).days + 1, max(TREND_DAYS, (last - days.first).days + 1))
    length = 1 if count <= MOST_BARS else 7 * math.ceil(count / (7 * MOST_BARS))
    ends = (last - timedelta(length * back) for back in reversed(range(count // length)))
    return [Days(end - timedelta(length - 1), end) for end in ends]

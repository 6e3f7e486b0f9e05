"""Count events by door and hour before retention deletes them, and read those counts."""

import math
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import groupby
from typing import NamedTuple

from central.alert_kinds import Severity
from central.store.database import counter, reading, transaction
from central.store.reviews import STATUS_SQL, Status
from protocol.messages import NO_CARD

HOUR_S = 3_600
WEEK_S = 7 * 24 * HOUR_S
KEPT_HOURS = 731 * 24
# Raising it makes a large site's report show changed verdicts on older events sooner, and makes it slower.
RECENT_ROWS = 20_000
Rows = Iterable[Sequence[object]]
ENTRIES = "entries"
STANDING = ("open", "confirmed")
# A camera misses some who swiped, and a reader all who did not.
_ENTRIES = "max(entered, granted)"


@dataclass(frozen=True)
class HourGrid:
    """Numbers the hours of the site's clock, which in some time zones begin at half past the hour of UTC."""

    timezone: tzinfo
    offset_s: float

    @staticmethod
    def of(timezone: tzinfo, now_s: float) -> "HourGrid":
        offset = datetime.fromtimestamp(now_s, timezone).utcoffset()
        return HourGrid(timezone, offset.total_seconds() % HOUR_S if offset else 0)

    def hour(self, time_s: float) -> int:
        return int((time_s + self.offset_s) // HOUR_S)

    def start(self, hour: int) -> datetime:
        return datetime.fromtimestamp(hour * HOUR_S - self.offset_s, self.timezone)

    def sql(self, time: str) -> str:
        return f"CAST(({time} + {self.offset_s}) / {HOUR_S} AS INTEGER)"


class HourlyCount(NamedTuple):
    hour: int
    zone: str
    entries: int
    swipes: int
    verified: int
    covered_s: float


class AlertOutcome(NamedTuple):
    hour: int
    zone: str
    kind: str
    severity: Severity
    status: Status
    response_s: float | None


def keep_figures(db: sqlite3.Connection, timezone: tzinfo, now_s: float, *, quick: bool = False) -> None:
    """Count the stored events again. An hour that has lost events keeps its earlier count.

    `quick` goes back only as far as the events that are new since the last count, and RECENT_ROWS before them.
    """
    grid = HourGrid.of(timezone, now_s)
    with reading(db):
        marks = db.execute("SELECT 'counted_' || name, seq FROM sqlite_sequence").fetchall()
        since_s = grid.start(grid.hour(_earliest_recent_s(db))).timestamp() if quick else 0
        tracks = db.execute(
            f"""SELECT hour, zone, sum(seen), max(entered) FROM (
                    SELECT {grid.sql("time_s")} AS hour, zone, count(*) AS seen, count(entered_s) AS entered
                    FROM tracks LEFT JOIN track_verdicts ON track = id WHERE time_s >= ? GROUP BY hour, zone, camera
                ) GROUP BY hour, zone""",
            (since_s,),
        ).fetchall()
        swipes = db.execute(
            f"""SELECT {grid.sql("start_s")}, zone, count(*), sum(badge != ?1), total(verified AND badge != ?1)
                FROM signals LEFT JOIN swipe_verdicts ON signal = id
                WHERE kind = 'swipe' AND result = 'granted' AND start_s >= ?2 GROUP BY 1, 2""",
            (NO_CARD, since_s),
        ).fetchall()
        covered = [(*cell, seconds) for cell, seconds in _covered_seconds(db, grid, since_s, now_s).items()]
    with transaction(db):
        _drop_old(db, grid.hour(now_s))
        _save_counts(db, tracks, swipes, covered)
        _save_outcomes(db, grid)
        db.executemany("UPDATE counters SET value = ?2 WHERE name = ?1", marks)


def counted_hours(db: sqlite3.Connection) -> range:
    """From the first hour with any figure to the last."""
    first, last = db.execute("SELECT min(hour), max(hour) FROM hourly_counts").fetchone()
    return range(0) if first is None else range(first, last + 1)


def hourly_counts(db: sqlite3.Connection, hours: range) -> Iterator[HourlyCount]:
    """Earliest first."""
    query = f"""SELECT hour, zone, {_ENTRIES}, swipes, verified, covered_s FROM hourly_counts
                WHERE hour >= ? AND hour < ? ORDER BY hour"""
    return map(HourlyCount._make, db.execute(query, (hours.start, hours.stop)))


def totals(db: sqlite3.Connection, hours: range) -> Counter[str]:
    """The entries, and the standing alerts of each kind."""
    query = f"""SELECT '{ENTRIES}', coalesce(sum({_ENTRIES}), 0) FROM hourly_counts WHERE hour >= ?1 AND hour < ?2
                UNION ALL SELECT kind, count(*) FROM alert_outcomes WHERE hour >= ?1 AND hour < ?2
                AND status IN {STANDING} GROUP BY kind"""
    return Counter(dict(db.execute(query, (hours.start, hours.stop)).fetchall()))


def alert_outcomes(db: sqlite3.Connection, hours: range) -> list[AlertOutcome]:
    query = f"SELECT {', '.join(AlertOutcome._fields)} FROM alert_outcomes WHERE hour >= ? AND hour < ?"
    return list(map(AlertOutcome._make, db.execute(query, (hours.start, hours.stop))))


def _earliest_recent_s(db: sqlite3.Connection) -> float:
    query = """SELECT coalesce(min(time_s), 0) FROM (SELECT time_s FROM tracks WHERE id > ?
               UNION ALL SELECT start_s FROM signals WHERE id > ? AND kind = 'swipe')"""
    rows = (counter(db, "counted_tracks") - RECENT_ROWS, counter(db, "counted_signals") - RECENT_ROWS)
    return float(db.execute(query, rows).fetchone()[0])


def _save_counts(db: sqlite3.Connection, tracks: Rows, swipes: Rows, covered: Rows) -> None:
    db.executemany(
        """INSERT INTO hourly_counts (hour, zone, tracks, entered) VALUES (?1, ?2, ?3, ?4)
           ON CONFLICT DO UPDATE SET tracks = ?3, entered = ?4 WHERE ?3 >= tracks""",
        tracks,
    )
    db.executemany(
        """INSERT INTO hourly_counts (hour, zone, granted, swipes, verified) VALUES (?1, ?2, ?3, ?4, ?5)
           ON CONFLICT DO UPDATE SET granted = max(granted, ?3), swipes = max(swipes, ?4),
               verified = max(verified, ?5)""",
        swipes,
    )
    db.executemany(
        """INSERT INTO hourly_counts (hour, zone, covered_s) VALUES (?1, ?2, ?3)
           ON CONFLICT DO UPDATE SET covered_s = ?3 WHERE ?3 > covered_s""",
        covered,
    )


def _save_outcomes(db: sqlite3.Connection, grid: HourGrid) -> None:
    columns = ", ".join(("track", *AlertOutcome._fields))
    db.execute(
        f"""INSERT OR REPLACE INTO alert_outcomes ({columns})
            SELECT track, {grid.sql("time_s")}, zone, kind, severity, {STATUS_SQL}, max(0, reviews.made_s - raised_s)
            FROM alerts LEFT JOIN reviews ON reviews.alert = name EXCEPT SELECT {columns} FROM alert_outcomes"""
    )


def _drop_old(db: sqlite3.Connection, this_hour: int) -> None:
    """Age counts from the newest figure too, so that a clock that is years ahead deletes nothing."""
    oldest = min(this_hour, counted_hours(db).stop) - KEPT_HOURS
    for table in ("hourly_counts", "alert_outcomes"):
        db.execute(f"DELETE FROM {table} WHERE hour < ?", (oldest,))


def _covered_seconds(
    db: sqlite3.Connection, grid: HourGrid, from_s: float, now_s: float
) -> dict[tuple[int, str], float]:
    """A span can be years long, so only its part near the stored swipes, or near now, is counted again."""
    query = "SELECT coalesce({}(start_s), ?) FROM signals WHERE kind = 'swipe'"
    first_s, last_s = (db.execute(query.format(end), (now_s,)).fetchone()[0] for end in ("min", "max"))
    spans = db.execute(
        """SELECT zone, role, max(since_s, ?1, min(until_s, ?2) - ?3), min(until_s, ?2)
           FROM coverage WHERE role != 'wifi' ORDER BY zone""",
        (max(first_s, from_s) - WEEK_S, max(now_s, last_s + WEEK_S), KEPT_HOURS * HOUR_S),
    )
    seconds: dict[tuple[int, str], float] = {}
    for zone, rows in groupby(spans, key=lambda row: str(row[0])):
        for since_s, until_s in _where_both_record(row[1:] for row in rows):
            first, last = (since_s + grid.offset_s) / HOUR_S, (until_s + grid.offset_s) / HOUR_S
            for hour in range(int(first), math.ceil(last)):
                seconds[hour, zone] = seconds.get((hour, zone), 0) + (min(last, hour + 1) - max(first, hour)) * HOUR_S
    return seconds


def _where_both_record(spans: Iterable[tuple[str, float, float]]) -> Iterator[tuple[float, float]]:
    edges = [
        edge for role, *ends in spans if ends[0] < ends[1] for edge in zip(ends, (role, role), (1, -1), strict=True)
    ]
    recording: Counter[str] = Counter()
    previous_s = 0.0
    for time_s, role, step in sorted(edges):
        if recording["camera"] and recording["swipe"]:
            yield previous_s, time_s
        recording[role] += step
        previous_s = time_s

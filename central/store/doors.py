"""The signs that a door's sources miss people, and the history of its state."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

from central.store.lists import column
from protocol.health import DoorState, DoorStatus

PERIOD_COLUMNS = "id, zone, state, reason, remedy, since_s, until_s, ongoing"


@dataclass(frozen=True)
class DoorPeriod:
    """A stretch of time in which a door stayed in one state."""

    number: int
    zone: str
    state: DoorState
    reason: str
    remedy: str
    since_s: float
    until_s: float
    ongoing: bool


def count_unseen_cards(db: sqlite3.Connection, zone: str, since_s: float, margin_s: float) -> int:
    """How many cards were granted entry, while a camera ran, since `since_s` and since the zone's last track."""
    (count,) = db.execute(
        """SELECT count(DISTINCT badge) FROM signals WHERE zone = ?1 AND kind = 'swipe' AND result = 'granted'
           AND start_s > max(?2, coalesce((SELECT max(start_s) FROM tracks WHERE zone = ?1), 0) + ?3)
           AND EXISTS (SELECT 1 FROM coverage WHERE zone = ?1 AND role = 'camera'
                       AND start_s BETWEEN since_s AND until_s - ?3)""",
        (zone, since_s, margin_s),
    ).fetchone()
    return int(count)


def count_unswiped_incidents(db: sqlite3.Connection, zone: str, margin_s: float) -> int:
    """How many separate incidents have raised alerts since the zone's last swipe."""
    (count,) = db.execute(
        """SELECT count(DISTINCT incident) FROM alerts WHERE zone = ?1 AND time_s > ?2 + coalesce(
               (SELECT max(start_s) FROM signals WHERE zone = ?1 AND kind = 'swipe'), 0)""",
        (zone, margin_s),
    ).fetchone()
    return int(count)


def first_entries_after(db: sqlite3.Connection, zone: str, time_s: float, limit: int) -> list[float]:
    query = """SELECT start_s FROM tracks JOIN track_verdicts ON track = id
               WHERE zone = ? AND start_s > ? AND entered_s IS NOT NULL ORDER BY start_s LIMIT ?"""
    return column(db, query, (zone, time_s, limit))


def door_history(db: sqlite3.Connection, since_s: float, until_s: float) -> list[DoorPeriod]:
    """The periods of every door, cut to a stretch of time, earliest first."""
    rows = db.execute(
        """SELECT id, zone, state, reason, remedy, max(since_s, ?1), min(until_s, ?2), ongoing FROM door_periods
           WHERE until_s > ?1 AND since_s < ?2 ORDER BY since_s, id""",
        (since_s, until_s),
    )
    return [DoorPeriod(*row) for row in rows]


def ongoing_periods(db: sqlite3.Connection) -> dict[str, DoorPeriod]:
    rows = db.execute(f"SELECT {PERIOD_COLUMNS} FROM door_periods WHERE ongoing")
    return {row["zone"]: DoorPeriod(*row) for row in rows}


def last_recorded_s(db: sqlite3.Connection, zone: str, now_s: float) -> float:
    """The latest moment, up to now, for which the door has a state."""
    query = "SELECT coalesce(max(until_s), ?2) FROM door_periods WHERE zone = ?1 AND until_s <= ?2"
    return float(db.execute(query, (zone, now_s)).fetchone()[0])


def begin_period(db: sqlite3.Connection, door: DoorStatus, since_s: float, now_s: float) -> None:
    """The period before it ends at `since_s`. Call it inside a transaction."""
    db.execute(
        """UPDATE door_periods SET until_s = max(since_s, ?2), ongoing = FALSE
           WHERE zone = ?1 AND (ongoing OR ?2 BETWEEN since_s AND until_s)""",
        (door.zone, since_s),
    )
    db.execute(
        """INSERT INTO door_periods (zone, state, reason, remedy, since_s, until_s, ongoing)
           VALUES (?, ?, ?, ?, ?, ?, TRUE)""",
        (door.zone, door.state, door.reason, door.remedy, since_s, now_s),
    )


def extend_periods(db: sqlite3.Connection, doors: Iterable[DoorStatus], now_s: float) -> None:
    """A period takes the door's present reason if the door is still in that state."""
    db.execute("UPDATE door_periods SET until_s = max(since_s, ?) WHERE ongoing", (now_s,))
    db.executemany(
        "UPDATE door_periods SET reason = ?, remedy = ? WHERE ongoing AND zone = ? AND state = ?",
        [(door.reason, door.remedy, door.zone, door.state) for door in doors],
    )


def end_period(db: sqlite3.Connection, zone: str) -> None:
    db.execute("UPDATE door_periods SET ongoing = FALSE WHERE ongoing AND zone = ?", (zone,))


def drop_periods_before(db: sqlite3.Connection, time_s: float) -> None:
    db.execute("DELETE FROM door_periods WHERE until_s < ?", (time_s,))

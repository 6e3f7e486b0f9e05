"""Keep what was erased from coming back through a late message, a replay, the roster or a consent list."""

import sqlite3
from collections.abc import Iterable

from central.privacy.hashing import Hasher, site_hasher
from central.privacy.nearness import LONGEST_SWIPE_S, LONGEST_TRACK_S, REACH_S
from central.privacy.removal import remove
from central.privacy.retention import DAY_S
from central.store.database import mark_decided
from protocol.messages import Event, Signal, Track


def surviving(db: sqlite3.Connection, events: Iterable[Event]) -> list[Event]:
    """Drop the events of erased people. Call it in the transaction that stores the rest."""
    if not db.execute("SELECT 1 FROM erased_ids").fetchone():
        return list(events)
    hasher, events = site_hasher(db), list(events)
    for event in events:
        if isinstance(event, Signal) and not _buried(db, hasher(event.name)) and _of_erased_id(db, hasher, event):
            _erase_latecomer(db, hasher, event)
    return [event for event in events if not any(_buried(db, mark) for mark in _marks(hasher, event))]


def was_erased(db: sqlite3.Connection, badge: str, since_s: float) -> bool:
    """Whether a roster or consent row that starts at `since_s` is an erased holder's.

    Rows are dated by the day, so a new one from the day of the erasure counts as a reissue.
    """
    hasher = site_hasher(db)
    query = "SELECT 1 FROM erased_ids WHERE hash = ? AND ? BETWEEN since_s AND until_s - ?"
    in_span = db.execute(query, (hasher(badge), since_s, DAY_S)).fetchone() is not None
    return in_span or _buried(db, row_mark(hasher, badge, since_s))


def row_mark(hasher: Hasher, badge: str, since_s: float) -> bytes:
    return hasher(f"row {since_s:.0f} {badge}")


def bury(db: sqlite3.Connection, marks: Iterable[bytes]) -> None:
    db.executemany("INSERT OR IGNORE INTO tombstones VALUES (?)", ((mark,) for mark in marks))


def swipe_marks(db: sqlite3.Connection, hasher: Hasher, zone: str, start_s: float, end_s: float) -> list[bytes]:
    """Mark the moments around a swipe, since its face may still be waiting in a box's outbox."""
    first_s, last_s = _reach(db, zone, start_s, end_s)
    return [_moment(hasher, zone, time_s) for time_s in range(int(first_s), int(last_s) + REACH_S, REACH_S)]


def _reach(db: sqlite3.Connection, zone: str, start_s: float, end_s: float) -> tuple[float, float]:
    (delay_s,) = db.execute("SELECT total(delay_s) FROM doors WHERE zone = ?", (zone,)).fetchone()
    return start_s + delay_s - REACH_S, min(end_s, start_s + LONGEST_SWIPE_S) + delay_s + REACH_S


def _moment(hasher: Hasher, zone: str, time_s: float) -> bytes:
    return hasher(f"{int(time_s // REACH_S)} {zone}")


def _marks(hasher: Hasher, event: Event) -> list[bytes]:
    if isinstance(event, Track):
        return [hasher(event.name), _moment(hasher, event.zone, event.time_s)]
    return [hasher(event.name)] if isinstance(event, Signal) else []


def _buried(db: sqlite3.Connection, mark: bytes) -> bool:
    return db.execute("SELECT 1 FROM tombstones WHERE hash = ?", (mark,)).fetchone() is not None


def _of_erased_id(db: sqlite3.Connection, hasher: Hasher, signal: Signal) -> bool:
    query = "SELECT 1 FROM erased_ids WHERE hash = ?1 AND since_s <= ?2 AND ?2 < until_s"
    return db.execute(query, (hasher(signal.badge), signal.start_s)).fetchone() is not None


def _erase_latecomer(db: sqlite3.Connection, hasher: Hasher, signal: Signal) -> None:
    """A log that comes after the erasure points to faces that are already here. Take those that nobody owns."""
    bury(db, [hasher(signal.name)])
    if signal.kind != "swipe":
        return
    bury(db, swipe_marks(db, hasher, signal.zone, signal.start_s, signal.end_s))
    tracks = db.execute(
        """SELECT id FROM tracks LEFT JOIN track_verdicts ON track = id
           WHERE zone = ?1 AND start_s BETWEEN ?2 - ?4 AND ?3 AND time_s BETWEEN ?2 AND ?3 AND badge IS NULL
           AND id NOT IN (SELECT track FROM held_tracks)""",
        (signal.zone, *_reach(db, signal.zone, signal.start_s, signal.end_s), LONGEST_TRACK_S),
    ).fetchall()
    if tracks:
        remove(db, (track for (track,) in tracks), ())
        mark_decided(db)

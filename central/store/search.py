"""Find entries by door, time, kind and state. Rows are read only as far as the caller takes them."""

import heapq
import sqlite3
from collections.abc import Iterator
from itertools import starmap
from typing import Literal, NamedTuple

from central.store.alerts import STANDING_SQL
from central.store.consents import LEARNABLE_SQL
from central.store.lists import column
from central.store.passages import TIME_SQL

EntryKind = Literal["face", "covered", "body", "swipe"]
EntryState = Literal["identified", "unidentified", "unverified", "refused", "alert"]
TimeWindow = tuple[float, float]

_FACE_OF_KIND = {"face": "clear", "covered": "covered", "body": "none"}
_AROUND = "BETWEEN ?1 - 3600 AND ?2 + 3600"  # the window, with room for a reader's clock
_SWIPES = "signals LEFT JOIN swipe_verdicts ON signal = signals.id WHERE kind = 'swipe'"
_IDENTIFIED = "EXISTS (SELECT 1 FROM track_verdicts WHERE track = tracks.id AND badge NOT NULL)"
_TRACK_STATES: dict[EntryState | None, str] = {
    None: "TRUE",
    "identified": _IDENTIFIED,
    "unidentified": f"NOT {_IDENTIFIED}",
    "unverified": f"""EXISTS (SELECT 1 FROM swipe_verdicts CROSS JOIN signals ON signal = signals.id
        WHERE track = tracks.id AND NOT verified AND result = 'granted' AND {LEARNABLE_SQL})""",
    "refused": f"id IN (SELECT track FROM {_SWIPES} AND result = 'refused' AND start_s {_AROUND})",
    "alert": f"id IN (SELECT track FROM alerts WHERE time_s {_AROUND} AND {STANDING_SQL})",
}
# A swipe with no passage can be in these states only.
_SWIPE_STATES: dict[EntryState | None, str] = {
    None: "TRUE",
    "unidentified": "TRUE",
    "unverified": "result = 'granted'",
    "refused": "result = 'refused'",
}


class EntryRow(NamedTuple):
    """A track, or a swipe that no track is known to have made."""

    time_s: float
    zone: str
    track: int | None = None
    badge: str = ""
    result: str = ""
    judged: bool = False


def entries(
    db: sqlite3.Connection, window: TimeWindow, zone: str | None, kind: EntryKind | None, state: EntryState | None
) -> Iterator[EntryRow]:
    """Latest first."""
    cursors = []
    if kind != "swipe":
        query = f"""SELECT {TIME_SQL}, zone, id FROM tracks WHERE {TIME_SQL} >= ?1 AND {TIME_SQL} < ?2
                    AND zone = coalesce(?3, zone) AND face = coalesce(?4, face) AND {_TRACK_STATES[state]}
                    ORDER BY {TIME_SQL} DESC"""
        cursors.append(db.execute(query, (*window, zone, kind and _FACE_OF_KIND[kind])))
    if kind in (None, "swipe") and state in _SWIPE_STATES:
        query = f"""SELECT start_s, zone, NULL, badge, result, signal NOT NULL FROM {_SWIPES}
                    AND start_s >= ?1 AND start_s < ?2 AND zone = coalesce(?3, zone)
                    AND track IS NULL AND {_SWIPE_STATES[state]} ORDER BY start_s DESC"""
        cursors.append(db.execute(query, (*window, zone)))
    return iter(heapq.merge(*(starmap(EntryRow, rows) for rows in cursors), key=lambda row: -row.time_s))


def recorded_span(db: sqlite3.Connection) -> TimeWindow | None:
    """From the earliest to the latest moment of which the store has an entry or coverage."""
    ends = column(
        db,
        f"""SELECT min({TIME_SQL}) FROM tracks UNION SELECT max({TIME_SQL}) FROM tracks
            UNION SELECT min(start_s) FROM signals WHERE kind = 'swipe'
            UNION SELECT max(start_s) FROM signals WHERE kind = 'swipe' UNION SELECT min(since_s) FROM coverage""",
    )
    known = [end for end in ends if end is not None]
    return (min(known), max(known)) if known else None


def door_names(db: sqlite3.Connection) -> list[str]:
    return column(db, "SELECT zone FROM doors UNION SELECT zone FROM coverage WHERE role != 'wifi'")


def camera_coverage(db: sqlite3.Connection, zone: str, window: TimeWindow) -> list[TimeWindow]:
    """Earliest first. Those of two cameras may overlap."""
    query = """SELECT since_s, until_s FROM coverage WHERE zone = ? AND role = 'camera' AND until_s > ? AND since_s < ?
               ORDER BY since_s"""
    return db.execute(query, (zone, *window)).fetchall()


def coverage_kept_since(db: sqlite3.Connection) -> float | None:
    since_s: float | None = db.execute("SELECT min(since_s) FROM coverage").fetchone()[0]
    return since_s


def count_entries(db: sqlite3.Connection, since_s: float) -> dict[str, int]:
    """For each zone, the people seen to come in or the swipes that were granted, whichever are more."""
    rows = db.execute(
        f"""SELECT zone, max(sum(came), sum(NOT came)) FROM (
                SELECT zone, TRUE AS came FROM tracks LEFT JOIN track_verdicts ON track = id
                WHERE {TIME_SQL} >= ?1 AND iif(track IS NULL, entering, entered_s NOT NULL)
                UNION ALL SELECT zone, FALSE FROM signals WHERE kind = 'swipe' AND start_s >= ?1 AND result = 'granted'
            ) GROUP BY +zone""",
        (since_s,),
    )
    return dict(rows.fetchall())

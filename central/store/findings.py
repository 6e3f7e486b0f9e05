"""What the result files hold. The tables' columns are named as in the files, except that times end in `_s`."""

import sqlite3
from typing import NamedTuple

from central.store.directory import LinkState
from central.store.lists import column
from central.store.reviews import NOTES_SQL
from central.store.roster import holder_name_sql

# The alerts of the result files. Those that a person has dismissed stay, and say so.
_REPORTED = "alerts.withdrawn_s IS NULL"
_KNOWN_FACE = "state IN ('linked', 'shared')"


class ReportTotals(NamedTuple):
    tracks: int
    swipes: int
    refused: int
    linked: int
    unlinked: int
    alerts: int


class ReportedId(NamedTuple):
    badge: str
    since_s: float
    state: LinkState
    person: str | None
    observations: int
    noise: float
    confidence: float
    reason: str
    caught: float | None
    advice: str


class JourneyCount(NamedTuple):
    person: str
    stops: int


def totals(db: sqlite3.Connection) -> ReportTotals:
    query = f"""SELECT (SELECT count(*) FROM tracks), (SELECT count(*) FROM signals WHERE kind = 'swipe'),
                    (SELECT count(*) FROM signals WHERE kind = 'swipe' AND result = 'refused'),
                    count(*) FILTER (WHERE {_KNOWN_FACE}), count(*) FILTER (WHERE NOT {_KNOWN_FACE}),
                    (SELECT count(*) FROM alerts WHERE {_REPORTED}) FROM identities"""
    return ReportTotals(*db.execute(query).fetchone())


def gravest_alerts(db: sqlite3.Connection, limit: int) -> list[str]:
    order = "instr('high medium low', severity), time_s DESC, name"
    return column(db, f"SELECT name FROM alerts WHERE {_REPORTED} ORDER BY {order} LIMIT ?", (limit,))


def last_seen_ids(db: sqlite3.Connection, linked: bool, limit: int) -> list[ReportedId]:
    """In the order of their numbers."""
    query = f"""SELECT {", ".join(ReportedId._fields)} FROM identities WHERE ({_KNOWN_FACE}) = ?
                ORDER BY state = 'unlisted', last_seen_s DESC, badge LIMIT ?"""
    return sorted(map(ReportedId._make, db.execute(query, (linked, limit))))


def latest_refusals(db: sqlite3.Connection, limit: int) -> list[sqlite3.Row]:
    query = """SELECT badge, zone, start_s, track FROM signals LEFT JOIN swipe_verdicts ON signal = id
               WHERE kind = 'swipe' AND result = 'refused' ORDER BY start_s DESC, name LIMIT ?"""
    return db.execute(query, (limit,)).fetchall()


def journeys(db: sqlite3.Connection) -> list[JourneyCount]:
    """Everyone who was seen more than once: those with no ID first, then the latest."""
    query = """SELECT person, count(*) FROM track_verdicts JOIN tracks ON id = track WHERE person NOT NULL
               GROUP BY person HAVING count(*) > 1 ORDER BY min(badge) NOT NULL, max(time_s) DESC, person"""
    return list(map(JourneyCount._make, db.execute(query)))


def latest_lone_tracks(db: sqlite3.Connection, limit: int) -> list[int]:
    """Those that are part of no journey."""
    query = """SELECT id FROM tracks LEFT JOIN track_verdicts AS own ON own.track = id
               WHERE NOT EXISTS (SELECT 1 FROM track_verdicts WHERE person = own.person AND track != id)
               ORDER BY start_s DESC, name LIMIT ?"""
    return column(db, query, (limit,))


def track_rows(db: sqlite3.Connection, since_s: float, until_s: float) -> sqlite3.Cursor:
    return db.execute(
        """SELECT name AS track, camera, start_s, end_s, time_s, x, y, width, height, person, badge AS id,
               iif(badge IS NULL, NULL, round(confidence, 4)) AS confidence, face, entered_s
           FROM tracks LEFT JOIN track_verdicts ON track = id WHERE start_s >= ? AND start_s < ?
           ORDER BY start_s, camera, name""",
        (since_s, until_s),
    )


def identity_rows(db: sqlite3.Connection) -> sqlite3.Cursor:
    """A reissued card's row is about its latest holder."""
    return db.execute(
        """SELECT badge AS id, state, observations, round(noise, 4) AS noise, round(confidence, 4) AS confidence, reason
           FROM identities AS period WHERE since_s = (SELECT max(since_s) FROM identities WHERE badge = period.badge)
           ORDER BY badge"""
    )


def alert_rows(db: sqlite3.Connection, since_s: float, until_s: float) -> sqlite3.Cursor:
    return db.execute(
        f"""SELECT alerts.time_s, alerts.zone, kind, badge AS id, tracks.name AS track, alerts.name AS alert, severity,
                round(chance, 4) AS chance, {holder_name_sql("alerts.badge", "alerts.time_s")} AS name,
                reviews.status AS review, reviews.made_by AS reviewer, {NOTES_SQL} AS note
            FROM alerts JOIN tracks ON tracks.id = alerts.track LEFT JOIN reviews ON reviews.alert = alerts.name
            WHERE {_REPORTED} AND alerts.time_s >= ? AND alerts.time_s < ? ORDER BY alerts.time_s, alerts.name""",
        (since_s, until_s),
    )

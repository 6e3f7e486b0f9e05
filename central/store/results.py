"""The rows of the result tables, with the columns named as the files name them. Times end in `_s`."""

import sqlite3

from central.store.findings import REPORTED_SQL
from central.store.reviews import NOTES_SQL
from central.store.roster import holder_name_sql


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
            WHERE {REPORTED_SQL} AND alerts.time_s >= ? AND alerts.time_s < ? ORDER BY alerts.time_s, alerts.name""",
        (since_s, until_s),
    )

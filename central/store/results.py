"""The rows of the result tables."""

import sqlite3
from collections.abc import Iterator


def track_rows(db: sqlite3.Connection) -> Iterator[sqlite3.Row]:
    return db.execute(
        """SELECT name, camera, start_s, end_s, time_s, x, y, width, height,
                  person, badge, iif(badge IS NULL, NULL, round(confidence, 4)), face, entered_s
           FROM tracks LEFT JOIN track_verdicts ON track = id ORDER BY start_s, camera, name"""
    )


def identity_rows(db: sqlite3.Connection) -> Iterator[sqlite3.Row]:
    """A reissued card's row is about its latest holder."""
    return db.execute(
        """SELECT badge, state, observations, round(noise, 4), round(confidence, 4), reason FROM identities AS issue
           WHERE since_s = (SELECT max(since_s) FROM identities WHERE badge = issue.badge) ORDER BY badge"""
    )


def alert_rows(db: sqlite3.Connection) -> Iterator[sqlite3.Row]:
    return db.execute(
        """SELECT a.time_s, a.zone, kind, badge, t.name, a.name, severity
           FROM alerts AS a JOIN tracks AS t ON t.id = a.track WHERE withdrawn_s IS NULL ORDER BY a.time_s, a.name"""
    )

"""Give a rebuild's observations to another method of linking, and store that method's links in place of ours."""

import sqlite3
from collections.abc import Iterable

from central.store.database import transaction


def learnable_swipes(db: sqlite3.Connection) -> list[tuple[str, str]]:
    """The observation and ID of each granted swipe that has consent."""
    query = """SELECT observation, badge FROM swipe_verdicts JOIN signals ON id = signal
        WHERE result = 'granted' AND badge IN (SELECT badge FROM identities WHERE state != 'unlisted')
        AND (SELECT coalesce(max(start_s >= since_s AND start_s < coalesce(until_s, 1e18)), 1)
             FROM consents WHERE badge = signals.badge)"""
    return [tuple(row) for row in db.execute(query)]


def observed_vectors(db: sqlite3.Connection) -> list[tuple[int, str, bytes]]:
    """The track, observation and packed vector of each usable face."""
    query = "SELECT track, observation, vector FROM track_verdicts JOIN vectors USING (track)"
    return [tuple(row) for row in db.execute(query)]


def replace_links(db: sqlite3.Connection, links: Iterable[tuple[str, int]], unlinked_reason: str) -> None:
    """Drop every conclusion but the observations. Of two links of one track, each an ID and a track, the later wins."""
    with transaction(db):
        for table in ("alerts", "candidates", "doors"):
            db.execute(f"DELETE FROM {table}")
        db.execute("UPDATE track_verdicts SET person = NULL, badge = NULL, confidence = NULL")
        db.executemany("UPDATE track_verdicts SET person = ?1, badge = ?1 WHERE track = ?2", links)
        db.execute(
            """UPDATE identities SET state = 'learning', person = NULL, confidence = 0, reason = ?
            WHERE state != 'unlisted'""",
            (unlinked_reason,),
        )
        db.execute(
            """UPDATE identities SET state = 'linked', person = badge, reason = ''
            WHERE badge IN (SELECT badge FROM track_verdicts)"""
        )
        db.execute(
            """INSERT INTO candidates (badge, since_s, rank, track, confidence)
            SELECT badge, since_s, row_number() OVER (ORDER BY track), track, 0
            FROM track_verdicts JOIN identities USING (badge)"""
        )

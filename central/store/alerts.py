"""The record of alerts, and the holds that keep them."""

import sqlite3
from collections.abc import Iterable

from central.store.lists import among, column, listed

# A standing alert is one that neither later evidence has withdrawn nor a person has dismissed.
STANDING_SQL = (
    "alerts.withdrawn_s IS NULL AND alerts.name NOT IN (SELECT alert FROM reviews WHERE status = 'dismissed')"
)
OBSERVATION_SQL = "(SELECT observation FROM track_verdicts JOIN alerts USING (track) WHERE name = :alert)"


def alerted_sql(track: str) -> str:
    """SQL that tests whether a track has a standing alert."""
    return f"EXISTS (SELECT 1 FROM alerts WHERE alerts.track = {track} AND {STANDING_SQL})"


def count_standing(db: sqlite3.Connection) -> dict[str, int]:
    """The number of standing alerts of each kind."""
    return dict(db.execute(f"SELECT kind, count(*) FROM alerts WHERE {STANDING_SQL} GROUP BY kind").fetchall())


def swiped_badges(db: sqlite3.Connection, alert: str) -> list[str | None]:
    """The ID that an alert is about, as a list that is empty if there is no such alert."""
    return column(db, "SELECT badge FROM alerts WHERE name = ?", (alert,))


def put_hold(db: sqlite3.Connection, alert: str, reason: str, actor: str, now_s: float) -> None:
    """Hold the alert's whole observation and, for a wrong face, the owner's best track."""
    row = {"alert": alert, "reason": reason, "actor": actor, "now_s": now_s}
    for statement in (
        """INSERT INTO holds (alert, reason, made_by, made_s) VALUES (:alert, :reason, :actor, :now_s)
           ON CONFLICT DO UPDATE SET reason = :reason""",
        f"""INSERT OR IGNORE INTO held_tracks (track, alert) SELECT track, :alert FROM (
            SELECT track FROM alerts WHERE name = :alert
            UNION SELECT track FROM track_verdicts WHERE observation = {OBSERVATION_SQL}
            UNION SELECT * FROM (SELECT candidates.track FROM alerts JOIN candidates USING (badge)
                                 WHERE name = :alert AND since_s <= time_s ORDER BY since_s DESC, rank LIMIT 1))""",
        f"""INSERT OR IGNORE INTO held_signals (signal, alert)
            SELECT signal, :alert FROM swipe_verdicts WHERE observation = {OBSERVATION_SQL}""",
    ):
        db.execute(statement, row)


def drop_hold(db: sqlite3.Connection, alert: str) -> bool:
    """Return whether the alert was on hold."""
    return bool(db.execute("DELETE FROM holds WHERE alert = ?", (alert,)).rowcount)


def holds_on(db: sqlite3.Connection, tracks: Iterable[int], signals: Iterable[int]) -> list[str]:
    """The held alerts that keep any of these events."""
    query = f"""SELECT alert FROM held_tracks WHERE track {among()}
                UNION SELECT alert FROM held_signals WHERE signal {among()}"""
    return column(db, query, (listed(tracks), listed(signals)))

"""The record of alerts, and the holds that keep them."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from central.alert_changes import Change, Ground
from central.alert_kinds import AlertKind, Severity
from central.store.lists import among, column, listed

# A standing alert is one that neither later evidence has withdrawn nor a person has dismissed.
STANDING_SQL = (
    "alerts.withdrawn_s IS NULL AND alerts.name NOT IN (SELECT alert FROM reviews WHERE status = 'dismissed')"
)
# The tracks with a standing alert above `low`. Whoever they show is followed for as long as it is kept.
FOLLOWED_SQL = f"SELECT track FROM alerts WHERE severity != 'low' AND {STANDING_SQL}"
OBSERVATION_SQL = "(SELECT observation FROM track_verdicts JOIN alerts USING (track) WHERE name = :alert)"
# The best face of the holder of the card that a row of alerts is about, by today's profile.
OWNER_SQL = """(SELECT track FROM identities JOIN candidates USING (badge, since_s) WHERE badge = alerts.badge
    AND state = 'linked' AND since_s = (SELECT max(since_s) FROM identities WHERE badge = alerts.badge
                                        AND since_s <= alerts.time_s) ORDER BY rank)"""


class AlertChange(NamedTuple):
    revision: int  # the cursor
    alert: str
    time_s: float
    change: Change
    ground: Ground | None
    kind: AlertKind
    severity: Severity


def alerted_sql(track: str) -> str:
    """SQL that tests whether a track has a standing alert."""
    return f"EXISTS (SELECT 1 FROM alerts WHERE alerts.track = {track} AND {STANDING_SQL})"


def count_standing(db: sqlite3.Connection) -> dict[str, int]:
    """The number of standing alerts of each kind."""
    return dict(db.execute(f"SELECT kind, count(*) FROM alerts WHERE {STANDING_SQL} GROUP BY kind").fetchall())


def followed_tracks(db: sqlite3.Connection) -> set[int]:
    return set(column(db, FOLLOWED_SQL))


def log_change(db: sqlite3.Connection, alert: str, change: Change, now_s: float, ground: Ground | None = None) -> None:
    """Give an alert that has just changed a new revision, and add the change to the log."""
    (revision,) = column(db, "UPDATE counters SET value = value + 1 WHERE name = 'revision' RETURNING value")
    db.execute("UPDATE alerts SET revision = ? WHERE name = ?", (revision, alert))
    db.execute(
        """INSERT INTO alert_changes (revision, alert, time_s, change, ground, kind, severity)
           SELECT revision, name, ?, ?, ?, kind, severity FROM alerts WHERE name = ?""",
        (now_s, change, ground, alert),
    )


def changes_after(db: sqlite3.Connection, cursor: int, limit: int) -> list[AlertChange]:
    query = f"SELECT {', '.join(AlertChange._fields)} FROM alert_changes WHERE revision > ? ORDER BY revision LIMIT ?"
    return [AlertChange(*row) for row in db.execute(query, (cursor, limit))]


def pin_owner(db: sqlite3.Connection, alert: str) -> None:
    """Note the face that a wrong face was compared with, so that it outlasts the profile."""
    db.execute(f"UPDATE alerts SET owner_track = {OWNER_SQL} WHERE name = ? AND owner_track IS NULL", (alert,))


def hold_reason(db: sqlite3.Connection, alert: str) -> str:
    """Empty if the alert is not on hold."""
    return "".join(column(db, "SELECT reason FROM holds WHERE alert = ?", (alert,)))


def put_hold(db: sqlite3.Connection, alert: str, reason: str, actor: str, now_s: float) -> None:
    """Hold the alert's whole observation and, for a wrong face, the owner's best track."""
    pin_owner(db, alert)
    row = {"alert": alert, "reason": reason, "actor": actor, "now_s": now_s}
    for statement in (
        "INSERT INTO holds (alert, reason, made_by, made_s) VALUES (:alert, :reason, :actor, :now_s)",
        f"""INSERT OR IGNORE INTO held_tracks (track, alert) SELECT track, :alert FROM (
            SELECT track FROM alerts WHERE name = :alert
            UNION SELECT track FROM track_verdicts WHERE observation = {OBSERVATION_SQL}
            UNION SELECT owner_track FROM alerts WHERE name = :alert AND owner_track IS NOT NULL)""",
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

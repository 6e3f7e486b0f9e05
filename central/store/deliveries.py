"""What each destination has been told, so that a restart neither loses nor repeats a message."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from central.alert_kinds import Severity
from central.store.database import transaction


class ChangedAlert(NamedTuple):
    name: str
    revision: int
    time_s: float
    zone: str
    camera: str
    track: str
    kind: str
    severity: Severity
    badge: str | None
    withdrawn: bool
    dismissed: bool
    door_trusted: bool
    sent_severity: Severity | None  # as this destination last heard it


class ChangedLink(NamedTuple):
    badge: str
    since_s: float
    state: str
    confidence: float


def changed_alerts(db: sqlite3.Connection, channel: str, limit: int) -> list[ChangedAlert]:
    """The alerts past the channel's cursor, in the order of their last change."""
    rows = db.execute(
        """SELECT alerts.name, revision, alerts.time_s, alerts.zone, camera, tracks.name, kind, alerts.severity, badge,
               withdrawn_s IS NOT NULL, alerts.name IN (SELECT alert FROM reviews WHERE status = 'dismissed'),
               trusted IS TRUE, sent_alerts.severity
           FROM alerts JOIN tracks ON tracks.id = track LEFT JOIN doors ON doors.zone = alerts.zone
           LEFT JOIN sent_alerts ON alert = alerts.name AND channel = ?1
           WHERE revision > coalesce((SELECT revision FROM channels WHERE name = ?1), 0) ORDER BY revision LIMIT ?2""",
        (channel, limit),
    )
    return [ChangedAlert(*row) for row in rows]


def note_sent(db: sqlite3.Connection, channel: str, alert: ChangedAlert) -> None:
    with transaction(db):
        db.execute("DELETE FROM sent_alerts WHERE alert = ? AND channel = ?", (alert.name, channel))
        if not alert.withdrawn:
            insert = "INSERT INTO sent_alerts (alert, channel, severity) SELECT name, ?, ? FROM alerts WHERE name = ?"
            db.execute(insert, (channel, alert.severity, alert.name))


def move_cursor(db: sqlite3.Connection, channel: str, revision: int) -> None:
    db.execute(
        "INSERT INTO channels (name, revision) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET revision = ?2",
        (channel, revision),
    )


def changed_links(db: sqlite3.Connection, limit: int) -> list[ChangedLink]:
    """The IDs that have become linked, or ceased to be, since they were last announced."""
    rows = db.execute(
        """SELECT badge, since_s, coalesce(state, 'expired'), coalesce(confidence, 0)
           FROM (SELECT badge, since_s FROM identities UNION SELECT badge, since_s FROM announced_links)
           LEFT JOIN identities USING (badge, since_s) LEFT JOIN announced_links AS told USING (badge, since_s)
           WHERE (state IS 'linked') = (told.badge IS NULL) ORDER BY since_s LIMIT ?""",
        (limit,),
    )
    return [ChangedLink(*row) for row in rows]


def note_announced(db: sqlite3.Connection, links: Iterable[ChangedLink]) -> None:
    """Each ID is selected from `identities` again, so that one erased meanwhile is not written back."""
    where = "WHERE (badge, since_s) = (?, ?)"
    remember = f"INSERT INTO announced_links (badge, since_s) SELECT badge, since_s FROM identities {where}"
    with transaction(db):
        for link in links:
            db.execute(remember if link.state == "linked" else f"DELETE FROM announced_links {where}", link[:2])

"""What each destination has been told, so that a restart neither loses nor repeats a message."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from central.alert_changes import Ground
from central.alert_kinds import Severity
from central.store.database import transaction
from central.store.doors import PERIOD_COLUMNS, DoorPeriod
from central.store.lists import among, listed
from central.store.roster import holder_name_sql

_ALERTS_SQL = f"""
    SELECT alerts.name, revision, alerts.time_s, raised_s, alerts.zone, camera, tracks.name, kind, alerts.severity,
        chance, coalesce(incident, alerts.name), coalesce(url, ''), badge,
        {holder_name_sql("alerts.badge", "alerts.time_s")}, refused, lost, asks_reissue, withdrawn_s IS NOT NULL,
        ground, alerts.name IN (SELECT alert FROM reviews WHERE status = 'dismissed'),
        CASE WHEN tracks.id <= (SELECT value FROM counters WHERE name = 'upgraded_track') THEN raised_s
             WHEN continuous THEN alerts.time_s ELSE stored_s END - alerts.time_s,
        sent_alerts.severity
    FROM alerts JOIN tracks ON tracks.id = alerts.track LEFT JOIN track_videos USING (track)
    LEFT JOIN sources ON (sources.zone, sources.box, source, role) = (tracks.zone, tracks.box, camera, 'camera')
    LEFT JOIN sent_alerts ON alert = alerts.name AND channel = ?1"""


class ChangedAlert(NamedTuple):
    name: str
    revision: int
    time_s: float
    raised_s: float
    zone: str
    camera: str
    track: str
    kind: str
    severity: Severity
    chance: float | None
    incident: str
    video_url: str
    badge: str | None  # wrong-face only, and not once its holder has been erased
    holder: str
    refused: bool
    lost: bool
    asks_reissue: bool
    withdrawn: bool
    ground: Ground | None
    dismissed: bool
    imported_after_s: float  # how old its footage was when it reached central; 0 from a live camera, however late
    sent_severity: Severity | None  # as this destination last heard it


class ChangedLink(NamedTuple):
    badge: str
    since_s: float
    state: str
    confidence: float


def open_channel(db: sqlite3.Connection, channel: str, now_s: float) -> float:
    """Make the channel if it is new, and return when it was made."""
    if row := db.execute("SELECT started_s FROM channels WHERE name = ?", (channel,)).fetchone():
        return min(float(row[0]), now_s)
    db.execute("INSERT INTO channels (name, revision, started_s) VALUES (?, 0, ?)", (channel, now_s))
    return now_s


def changed_alerts(db: sqlite3.Connection, channel: str, limit: int) -> list[ChangedAlert]:
    """The alerts past the channel's cursor, in the order of their last change."""
    condition = "revision > (SELECT revision FROM channels WHERE name = ?1) ORDER BY revision LIMIT ?2"
    return [ChangedAlert(*row) for row in db.execute(f"{_ALERTS_SQL} WHERE {condition}", (channel, limit))]


def alerts_named(db: sqlite3.Connection, names: Iterable[str]) -> list[ChangedAlert]:
    rows = db.execute(f"{_ALERTS_SQL} WHERE alerts.name {among('?2')}", (None, listed(names)))
    return [ChangedAlert(*row) for row in rows]


def note_alerts(db: sqlite3.Connection, channel: str, sent: Iterable[ChangedAlert], revision: int) -> None:
    """Record what was sent, and move the cursor. An alert erased meanwhile is not written back."""
    insert = "INSERT INTO sent_alerts (alert, channel, severity) SELECT name, ?, ? FROM alerts WHERE name = ?"
    with transaction(db):
        for alert in sent:
            db.execute("DELETE FROM sent_alerts WHERE alert = ? AND channel = ?", (alert.name, channel))
            if not alert.withdrawn:
                db.execute(insert, (channel, alert.severity, alert.name))
        db.execute("UPDATE channels SET revision = ? WHERE name = ?", (revision, channel))


def new_periods(db: sqlite3.Connection, channel: str, limit: int) -> list[DoorPeriod]:
    """The doors' changes of state past the channel's cursor, in order."""
    query = f"""SELECT {PERIOD_COLUMNS} FROM door_periods
                WHERE id > (SELECT door_period FROM channels WHERE name = ?) ORDER BY id LIMIT ?"""
    return [DoorPeriod(*row) for row in db.execute(query, (channel, limit))]


def told_doors(db: sqlite3.Connection, channel: str) -> dict[str, str]:
    """The state that the channel last heard of each door."""
    return dict(db.execute("SELECT zone, state FROM sent_doors WHERE channel = ?", (channel,)).fetchall())


def note_doors(db: sqlite3.Connection, channel: str, sent: Iterable[DoorPeriod], number: int) -> None:
    """Record what was sent, and move the cursor."""
    with transaction(db):
        rows = [(channel, period.zone, period.state) for period in sent]
        db.executemany("REPLACE INTO sent_doors (channel, zone, state) VALUES (?, ?, ?)", rows)
        db.execute("UPDATE channels SET door_period = ? WHERE name = ?", (number, channel))


def last_report(db: sqlite3.Connection, channel: str) -> str:
    return str(db.execute("SELECT report FROM channels WHERE name = ?", (channel,)).fetchone()[0])


def note_report(db: sqlite3.Connection, channel: str, week: str) -> None:
    db.execute("UPDATE channels SET report = ? WHERE name = ?", (week, channel))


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

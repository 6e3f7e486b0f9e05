"""Read alerts with what people have made of them, and record reviews and notes."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from central.alert_changes import Ground
from central.alert_kinds import AlertKind, Severity
from central.store.alerts import OWNER_SQL
from central.store.lists import among, column, listed
from central.store.roster import holder_name_sql

Review = Literal["open", "confirmed", "dismissed"]
Status = Review | Literal["withdrawn"]
AlertFilter = Literal["open", "confirmed", "dismissed", "withdrawn", "held", "all"]

STATUS_SQL = "coalesce(reviews.status, iif(withdrawn_s IS NULL, 'open', 'withdrawn'))"
# The notes on a row of alerts, as one text.
NOTES_SQL = "(SELECT group_concat(text, ' | ') FROM notes WHERE notes.alert = alerts.name)"
_FILTERS: dict[AlertFilter, str] = {
    "open": "withdrawn_s IS NULL AND alerts.name NOT IN (SELECT alert FROM reviews)",
    "confirmed": "alerts.name IN (SELECT alert FROM reviews WHERE status = 'confirmed')",
    "dismissed": "alerts.name IN (SELECT alert FROM reviews WHERE status = 'dismissed')",
    "withdrawn": "withdrawn_s IS NOT NULL",
    "held": "alerts.name IN (SELECT alert FROM holds)",
    "all": "TRUE",
}


class AlertKeys(NamedTuple):
    """What the inbox groups an alert by."""

    name: str
    severity: Severity
    incident: str
    stranger: str | None  # the person, where the face has no ID


class ReviewedAlert(NamedTuple):
    name: str
    zone: str
    kind: str
    severity: Severity
    chance: float | None
    track: int
    badge: str | None
    holder: str  # that ID's holder at the time
    refused: bool
    lost: bool
    asks_reissue: bool
    status: Status
    withdrawn_s: float | None
    ground: Ground | None
    reviewer: str | None
    reviewed_s: float | None
    hold: str | None  # the reason
    owner: int | None  # the best track of that ID's owner


class NoteRow(NamedTuple):
    alert: str
    text: str
    made_by: str
    made_s: float


def matching(
    db: sqlite3.Connection,
    window: tuple[float, float],
    status: AlertFilter,
    zone: str | None,
    kind: AlertKind | None,
    severity: Severity | None,
) -> Iterator[AlertKeys]:
    """Latest first."""
    rows = db.execute(
        f"""SELECT name, severity, coalesce(incident, name), iif(verdict.badge IS NULL, person, NULL)
            FROM alerts LEFT JOIN track_verdicts AS verdict USING (track)
            WHERE time_s >= ? AND time_s < ? AND {_FILTERS[status]} AND zone = coalesce(?, zone)
            AND kind = coalesce(?, kind) AND severity = coalesce(?, severity) ORDER BY time_s DESC""",
        (*window, zone, kind, severity),
    )
    return map(AlertKeys._make, rows)


def read_alerts(db: sqlite3.Connection, names: Iterable[str]) -> list[ReviewedAlert]:
    """In the order given, less those that are gone."""
    rows = db.execute(
        f"""SELECT name, zone, kind, severity, chance, track, badge, {holder_name_sql("alerts.badge", "time_s")},
                refused, lost, asks_reissue, {STATUS_SQL}, withdrawn_s, ground,
                reviews.made_by, reviews.made_s, holds.reason, coalesce({OWNER_SQL}, owner_track)
            FROM json_each(?) CROSS JOIN alerts ON name = value
            LEFT JOIN reviews ON reviews.alert = name LEFT JOIN holds ON holds.alert = name""",
        (listed(names),),
    )
    return [ReviewedAlert(*row) for row in rows]


def open_summary(db: sqlite3.Connection) -> tuple[int, float]:
    """The number of open alerts, and when the newest high one among them was raised, or 0."""
    query = f"SELECT count(*), coalesce(max(raised_s * (severity = 'high')), 0) FROM alerts WHERE {_FILTERS['open']}"
    count, raised_s = db.execute(query).fetchone()
    return count, raised_s


def alert_on(db: sqlite3.Connection, track: int) -> str | None:
    """A track's alert, whether or not it stands."""
    return next(iter(column(db, "SELECT name FROM alerts WHERE track = ?", (track,))), None)


def save_review(db: sqlite3.Connection, alert: str, status: Review, actor: str, now_s: float) -> None:
    db.execute("DELETE FROM reviews WHERE alert = ?", (alert,))
    if status != "open":
        statement = "INSERT INTO reviews (alert, status, made_by, made_s) VALUES (?, ?, ?, ?)"
        db.execute(statement, (alert, status, actor, now_s))


def read_notes(db: sqlite3.Connection, alerts: Iterable[str]) -> list[NoteRow]:
    """Earliest first."""
    query = f"SELECT alert, text, made_by, made_s FROM notes WHERE alert {among()} ORDER BY id"
    return [NoteRow(*row) for row in db.execute(query, (listed(alerts),))]


def save_note(db: sqlite3.Connection, note: NoteRow) -> bool:
    """Return False, and add nothing, if it repeats its author's last note on that alert."""
    statement = """INSERT INTO notes (alert, text, made_by, made_s) SELECT ?1, ?2, ?3, ?4
                   WHERE ?2 IS NOT (SELECT text FROM notes WHERE alert = ?1 AND made_by = ?3 ORDER BY id DESC)"""
    return bool(db.execute(statement, note).rowcount)

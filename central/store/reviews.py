"""Read alerts with what people have made of them, and record a review."""

import sqlite3
from typing import Literal, NamedTuple

from central.alert_kinds import Severity
from central.store.roster import holder_name_sql

Review = Literal["open", "confirmed", "dismissed"]
Status = Review | Literal["withdrawn"]
AlertFilter = Literal["open", "confirmed", "dismissed", "withdrawn", "held", "all"]

STATUS_SQL = "coalesce(reviews.status, iif(withdrawn_s IS NULL, 'open', 'withdrawn'))"
# The notes on a row of alerts, as one text.
NOTES_SQL = "(SELECT group_concat(text, ' | ') FROM notes WHERE notes.alert = alerts.name)"
_ALERTS = f"""
    SELECT name, time_s, zone, kind, severity, track, badge, {holder_name_sql("alerts.badge", "time_s")},
        {STATUS_SQL}, withdrawn_s, reviews.made_by,
        holds.reason, zone IN (SELECT zone FROM doors WHERE trusted),
        (SELECT track FROM identities JOIN candidates USING (badge, since_s) WHERE badge = alerts.badge
         AND state = 'linked' AND since_s = (SELECT max(since_s) FROM identities WHERE badge = alerts.badge
                                             AND since_s <= time_s) ORDER BY rank)
    FROM alerts LEFT JOIN reviews ON reviews.alert = name LEFT JOIN holds ON holds.alert = name"""
_FILTERS: dict[AlertFilter, str] = {
    "open": "withdrawn_s IS NULL AND alerts.name NOT IN (SELECT alert FROM reviews)",
    "confirmed": "reviews.status = 'confirmed'",
    "dismissed": "reviews.status = 'dismissed'",
    "withdrawn": "withdrawn_s IS NOT NULL",
    "held": "holds.alert IS NOT NULL",
    "all": "1",
}


class ReviewedAlert(NamedTuple):
    name: str
    time_s: float
    zone: str
    kind: str
    severity: Severity
    track: int
    badge: str | None
    holder: str  # that ID's holder at the time
    status: Status
    withdrawn_s: float | None
    reviewer: str | None
    hold: str | None  # the reason
    door_trusted: bool
    owner: int | None  # the best track of that ID's owner


def latest(db: sqlite3.Connection, status: AlertFilter, limit: int, offset: int) -> list[ReviewedAlert]:
    query = f"{_ALERTS} WHERE {_FILTERS[status]} ORDER BY time_s DESC LIMIT ? OFFSET ?"
    return [ReviewedAlert(*row) for row in db.execute(query, (limit, offset))]


def find_alert(db: sqlite3.Connection, name: str) -> ReviewedAlert:
    return ReviewedAlert(*db.execute(f"{_ALERTS} WHERE name = ?", (name,)).fetchone())


def count_open(db: sqlite3.Connection) -> int:
    return int(db.execute(f"SELECT count(*) FROM alerts WHERE {_FILTERS['open']}").fetchone()[0])


def save_review(db: sqlite3.Connection, alert: str, status: Review, actor: str, now_s: float) -> None:
    db.execute("DELETE FROM reviews WHERE alert = ?", (alert,))
    if status != "open":
        statement = "INSERT INTO reviews (alert, status, made_by, made_s) VALUES (?, ?, ?, ?)"
        db.execute(statement, (alert, status, actor, now_s))

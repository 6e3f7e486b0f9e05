"""List alerts, show one incident, and record what a person made of it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from central.operations.passages import Passage, page_window, passages, select_passages
from central.privacy.audit import AuditContext
from central.privacy.holds import OBSERVATION_SQL, alert_badge
from central.privacy.subjects import holder_name_sql
from central.store.database import transaction

Review = Literal["open", "confirmed", "dismissed"]
Status = Review | Literal["withdrawn"]
AlertFilter = Literal["open", "confirmed", "dismissed", "withdrawn", "held", "all"]
MOST_BYSTANDERS = 24

ALERTS_SQL = f"""
    SELECT alerts.*, coalesce(reviews.status, iif(withdrawn_s IS NULL, 'open', 'withdrawn')) AS status,
        reviews.made_by AS reviewer, holds.reason AS hold, {holder_name_sql("alerts.badge", "time_s")} AS holder,
        (SELECT track FROM identities JOIN candidates USING (badge, since_s) WHERE badge = alerts.badge
         AND state = 'linked' AND since_s = (SELECT max(since_s) FROM identities WHERE badge = alerts.badge
                                             AND since_s <= time_s) ORDER BY rank) AS owner
    FROM alerts LEFT JOIN reviews ON reviews.alert = name LEFT JOIN holds ON holds.alert = name"""
OPEN_SQL = "withdrawn_s IS NULL AND alerts.name NOT IN (SELECT alert FROM reviews)"
FILTERS: dict[AlertFilter, str] = {
    "open": OPEN_SQL,
    "confirmed": "reviews.status = 'confirmed'",
    "dismissed": "reviews.status = 'dismissed'",
    "withdrawn": "withdrawn_s IS NOT NULL",
    "held": "holds.alert IS NOT NULL",
    "all": "1",
}


@dataclass(frozen=True)
class Alert:
    alert: str
    time: datetime
    zone: str
    kind: str
    severity: str
    status: Status
    withdrawn: bool  # later evidence overturned it, whatever a person had made of it
    reviewed_by: str | None
    hold: str | None  # the reason
    id: str | None  # wrong-face only: the ID that was swiped
    name: str
    passage: Passage
    owner: Passage | None  # the best face of that ID's owner


@dataclass(frozen=True)
class Swipe:
    time: datetime
    id: str
    result: str


@dataclass(frozen=True)
class Incident:
    alert: Alert
    door_trusted: bool
    swipes: list[Swipe]
    others: list[Passage]


def list_alerts(context: AuditContext, shelf: AlertFilter, page: int) -> list[Alert]:
    return _alerts(context, f"{FILTERS[shelf]} ORDER BY time_s DESC LIMIT ? OFFSET ?", *page_window(page))


def count_open(context: AuditContext) -> int:
    return int(context.db.execute(f"SELECT count(*) FROM alerts WHERE {OPEN_SQL}").fetchone()[0])


def incident(context: AuditContext, name: str, purpose: str = "look up") -> Incident:
    with transaction(context.db):
        context.record(purpose, alert_badge(context, name), name)
        (alert,) = _alerts(context, "name = ?", name)
    swipes = context.db.execute(
        f"""SELECT start_s, badge, result FROM swipe_verdicts JOIN signals ON id = signal
            WHERE observation = {OBSERVATION_SQL} ORDER BY abs(start_s - :time_s) LIMIT {MOST_BYSTANDERS}""",
        {"alert": name, "time_s": alert.time.timestamp()},
    )
    return Incident(
        alert,
        door_trusted=bool(
            context.db.execute("SELECT 1 FROM doors WHERE zone = ? AND trusted", (alert.zone,)).fetchone()
        ),
        swipes=[Swipe(context.local(time_s), badge, result) for time_s, badge, result in sorted(map(tuple, swipes))],
        others=_bystanders(context, alert),
    )


def review(context: AuditContext, name: str, status: Review) -> None:
    with transaction(context.db):
        action = {"open": "reopen", "confirmed": "confirm", "dismissed": "dismiss"}[status]
        context.record(action, alert_badge(context, name), name)
        context.db.execute("DELETE FROM reviews WHERE alert = ?", (name,))
        if status != "open":
            context.db.execute("INSERT INTO reviews VALUES (?, ?, ?, ?)", (name, status, context.actor, context.now_s))


def _bystanders(context: AuditContext, alert: Alert) -> list[Passage]:
    query = f"""SELECT id FROM track_verdicts JOIN tracks ON id = track WHERE name != ?2
                AND observation = {OBSERVATION_SQL.replace(":alert", "?1")} ORDER BY abs(time_s - ?3) LIMIT ?4"""
    return select_passages(context, query, alert.alert, alert.passage.track, alert.time.timestamp(), MOST_BYSTANDERS)


def _alerts(context: AuditContext, condition: str, *parameters: object) -> list[Alert]:
    rows = context.db.execute(f"{ALERTS_SQL} WHERE {condition}", parameters).fetchall()
    faces = passages(context, [row[column] for row in rows for column in ("track", "owner")])
    return [
        Alert(
            alert=row["name"],
            time=context.local(row["time_s"]),
            zone=row["zone"],
            kind=row["kind"],
            severity=row["severity"],
            status=row["status"],
            withdrawn=row["withdrawn_s"] is not None,
            reviewed_by=row["reviewer"],
            hold=row["hold"],
            id=row["badge"],
            name=row["holder"],
            passage=faces[row["track"]],
            owner=faces.get(row["owner"]),
        )
        for row in rows
        if row["track"] in faces
    ]

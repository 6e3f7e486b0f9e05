"""List alerts, show one incident, and record what a person made of it."""

from dataclasses import dataclass
from datetime import datetime

from central.alert_kinds import AlertKind, Severity
from central.operations.passages import Passage, find_passage, page_window, passage_list, passages
from central.privacy.audit import AuditContext
from central.privacy.holds import alert_badge
from central.store import reviews
from central.store.database import transaction
from central.store.directory import swipes_in
from central.store.passages import in_observation
from central.store.reviews import AlertFilter, Review, ReviewedAlert, Status

MOST_BYSTANDERS = 24


@dataclass(frozen=True)
class AlertView:
    alert: str
    time: datetime
    zone: str
    kind: AlertKind
    severity: Severity
    status: Status
    withdrawn: bool  # later evidence overturned it, whatever a person had made of it
    reviewed_by: str | None
    hold: str | None  # the reason
    id: str | None  # wrong-face only: the ID that was swiped
    name: str
    passage: Passage
    owner: Passage | None  # the best face of that ID's owner


@dataclass(frozen=True)
class SwipeView:
    time: datetime
    id: str
    result: str


@dataclass(frozen=True)
class Incident:
    alert: AlertView
    door_trusted: bool
    swipes: list[SwipeView]
    others: list[Passage]


def list_alerts(context: AuditContext, status: AlertFilter, page: int) -> list[AlertView]:
    return _views(context, reviews.latest(context.db, status, *page_window(page)))


def incident(context: AuditContext, name: str, purpose: str = "look up") -> Incident:
    db = context.db
    with transaction(db):
        context.record(purpose, alert_badge(context, name), name)
        row = reviews.find_alert(db, name)
        (alert,) = _views(context, [row])
        observation = find_passage(context, alert.passage.track).observation
    swipes = sorted(swipes_in(db, observation, row.time_s, MOST_BYSTANDERS), key=lambda swipe: swipe.start_s)
    tracks = in_observation(db, observation, row.time_s, MOST_BYSTANDERS + 1)
    return Incident(
        alert,
        door_trusted=bool(row.door_trusted),
        swipes=[SwipeView(context.local(swipe.start_s), swipe.badge, swipe.result) for swipe in swipes],
        others=passage_list(context, [track for track in tracks if track != row.track]),
    )


def review(context: AuditContext, name: str, status: Review) -> None:
    with transaction(context.db):
        action = {"open": "reopen", "confirmed": "confirm", "dismissed": "dismiss"}[status]
        context.record(action, alert_badge(context, name), name)
        reviews.save_review(context.db, name, status, context.actor, context.now_s)


def _views(context: AuditContext, rows: list[ReviewedAlert]) -> list[AlertView]:
    faces = passages(context, [track for row in rows for track in (row.track, row.owner)])
    return [
        AlertView(
            alert=row.name,
            time=context.local(row.time_s),
            zone=row.zone,
            kind=AlertKind(row.kind),
            severity=row.severity,
            status=row.status,
            withdrawn=row.withdrawn_s is not None,
            reviewed_by=row.reviewer,
            hold=row.hold,
            id=row.badge,
            name=row.holder,
            passage=faces[row.track],
            owner=faces.get(row.owner or 0),
        )
        for row in rows
        if row.track in faces
    ]

"""The log of alerts and their changes, for a program that keeps its own cursor."""

from dataclasses import dataclass
from datetime import datetime

from central.alert_changes import Change, Ground
from central.alert_kinds import AlertKind, Severity
from central.privacy.audit import AuditContext
from central.store.alerts import changes_after
from central.store.database import counter, reading
from central.store.deliveries import alerts_named
from protocol.errors import InputError


@dataclass(frozen=True)
class FeedEntry:
    cursor: int
    change: Change
    changed: datetime
    ground: Ground | None  # the evidence on which it was withdrawn or revised
    alert: str
    kind: AlertKind  # this and the severity as they were after the change
    severity: Severity
    time: datetime  # of the passage
    zone: str
    camera: str
    track: str
    id: str | None  # wrong-face only: the ID that was swiped
    chance: float | None
    incident: str  # shared by the alerts of one crowd
    video: str | None


@dataclass(frozen=True)
class FeedPage:
    changes: list[FeedEntry]
    cursor: int  # the next request's `after`
    more: bool


def read_feed(context: AuditContext, after: int, limit: int) -> FeedPage:
    with reading(context.db):
        if after > counter(context.db, "revision"):
            raise InputError(f"after: this store has given no cursor as high as {after}. Begin again from 0.")
        changes = changes_after(context.db, after, limit + 1)
        alerts = {alert.name: alert for alert in alerts_named(context.db, [change.alert for change in changes])}
    entries = [
        FeedEntry(
            cursor=change.revision,
            change=change.change,
            changed=context.local(change.time_s),
            ground=change.ground,
            alert=change.alert,
            kind=AlertKind(change.kind),
            severity=change.severity,
            time=context.local((alert := alerts[change.alert]).time_s),
            zone=alert.zone,
            camera=alert.camera,
            track=alert.track,
            id=alert.badge,
            chance=alert.chance,
            incident=alert.incident,
            video=alert.video_url or None,
        )
        for change in changes[:limit]
    ]
    return FeedPage(entries, entries[-1].cursor if entries else after, len(changes) > limit)

"""Search alerts, group them into an inbox, and show one incident."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from central.alert_changes import GROUNDS
from central.alert_kinds import SEVERITIES, AlertKind, Severity
from central.operations.concluding import is_pending
from central.operations.passages import PAGE_ROWS, Passage, find_passage, on_page, passage_list, passages
from central.operations.search import Scope, windows
from central.privacy.audit import AuditContext
from central.privacy.holds import record_incident
from central.privacy.subjects import NotFoundError
from central.store import reviews
from central.store.database import transaction
from central.store.directory import swipes_in
from central.store.passages import in_observation
from central.store.rebuilds import read_doors
from central.store.reviews import AlertFilter, AlertKeys, Status

MOST_BYSTANDERS = 24
# Grouping reads this many alerts beyond those that fill the page. Raising it joins older ones, and slows the inbox.
LOOK_BACK = 2_000


@dataclass(frozen=True)
class AlertSearch(Scope):
    status: AlertFilter = "open"
    kind: AlertKind | None = None
    severity: Severity | None = None


@dataclass(frozen=True)
class Note:
    text: str
    made_by: str
    made: datetime


@dataclass(frozen=True)
class AlertView:
    alert: str
    time: datetime
    zone: str
    kind: AlertKind
    severity: Severity
    chance: float | None  # that the alert is right
    status: Status
    withdrawn: bool  # later evidence overturned it, whatever a person had made of it
    withdrawal: str | None  # which evidence
    reviewed_by: str | None
    reviewed: datetime | None
    notes: list[Note]
    hold: str | None  # the reason
    id: str | None  # wrong-face only: the ID that was swiped, unless its holder has been erased
    name: str
    refused: bool  # the reader refused that swipe
    lost: bool  # the card had been marked as lost
    asks_reissue: bool  # the same new face keeps using the card
    passage: Passage
    owner: Passage | None  # the best face of that ID's owner, from another time


@dataclass(frozen=True)
class InboxEntry:
    """One incident, or one stranger's passages."""

    alert: AlertView  # the gravest, and of those the latest
    others: list[str]  # its other alerts, latest first


@dataclass(frozen=True)
class InboxSummary:
    open: int
    newest_high_s: float  # when the newest open high alert was raised, or 0
    pending: bool  # a change is recorded that the conclusions do not show yet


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


def matching(context: AuditContext, search: AlertSearch) -> Iterator[AlertKeys]:
    """Latest first."""
    for window in windows(context, search):
        yield from reviews.matching(context.db, window, search.status, search.door, search.kind, search.severity)


def list_alerts(context: AuditContext, search: AlertSearch, page: int) -> list[AlertView]:
    return views(context, [keys.name for keys in on_page(matching(context, search), page)])


def inbox(context: AuditContext, search: AlertSearch, page: int, most: int = PAGE_ROWS) -> list[InboxEntry]:
    groups = on_page(_groups(context, search, page), page)[:most]
    leads = {max(group, key=lambda keys: SEVERITIES.index(keys.severity)).name: group for group in groups}
    return [
        InboxEntry(lead, [keys.name for keys in leads[lead.alert] if keys.name != lead.alert])
        for lead in views(context, leads)
    ]


def place_in_inbox(context: AuditContext, alert: AlertView) -> tuple[list[AlertView], str | None]:
    """The other open alerts of its entry, and an alert of the entry to review next."""
    groups = [[keys.name for keys in group] for group in _groups(context, AlertSearch(), 1)]
    own = next((group for group in groups if alert.alert in group), [])
    upcoming = groups[groups.index(own) + 1 :] + groups[: groups.index(own)] if own else groups
    related = views(context, [name for name in own if name != alert.alert][:PAGE_ROWS])
    return related, upcoming[0][0] if upcoming else None


def summary(context: AuditContext) -> InboxSummary:
    return InboxSummary(*reviews.open_summary(context.db), is_pending(context.db))


def find_alert(context: AuditContext, name: str) -> AlertView:
    if not (found := views(context, [name])):
        raise NotFoundError("There is no such alert. It may have expired or been erased.")
    return found[0]


def incident(context: AuditContext, name: str, purpose: str = "look up") -> Incident:
    with transaction(context.db):
        record_incident(context, purpose, name)
    db, alert = context.db, find_alert(context, name)
    row = find_passage(context, alert.passage.track)
    swipes = sorted(swipes_in(db, row.observation, row.time_s, MOST_BYSTANDERS), key=lambda swipe: swipe.start_s)
    tracks = in_observation(db, row.observation, row.time_s, MOST_BYSTANDERS + 1)
    return Incident(
        alert,
        door_trusted=any(door.trusted for door in read_doors(db) if door.zone == alert.zone),
        swipes=[SwipeView(context.local(swipe.start_s), swipe.badge, swipe.result) for swipe in swipes],
        others=passage_list(context, [track for track in tracks if track != row.row]),
    )


def views(context: AuditContext, names: Iterable[str]) -> list[AlertView]:
    rows = reviews.read_alerts(context.db, names)
    faces = passages(context, [track for row in rows for track in (row.track, row.owner)])
    notes = defaultdict(list)
    for note in reviews.read_notes(context.db, [row.name for row in rows]):
        notes[note.alert].append(Note(note.text, note.made_by, context.local(note.made_s)))
    return [
        AlertView(
            alert=row.name,
            time=faces[row.track].time,
            zone=row.zone,
            kind=AlertKind(row.kind),
            severity=row.severity,
            chance=row.chance,
            status=row.status,
            withdrawn=row.withdrawn_s is not None,
            withdrawal=GROUNDS[row.ground] if row.ground and row.withdrawn_s else None,
            reviewed_by=row.reviewer,
            reviewed=context.local(row.reviewed_s) if row.reviewed_s else None,
            notes=notes[row.name],
            hold=row.hold,
            id=row.badge,
            name=row.holder,
            refused=bool(row.refused),
            lost=bool(row.lost),
            asks_reissue=bool(row.asks_reissue),
            passage=faces[row.track],
            owner=faces.get(row.owner or 0),
        )
        for row in rows
        if row.track in faces
    ]


def _groups(context: AuditContext, search: AlertSearch, page: int) -> Iterable[list[AlertKeys]]:
    """Latest first. An alert goes with its incident if that has others, and otherwise with its stranger."""
    alerts, found, subjects = matching(context, search), [], set()
    for keys in alerts:
        found.append(keys)
        subjects.add(keys.incident if keys.incident != keys.name else keys.stranger or keys.name)
        if len(subjects) > 2 * page * PAGE_ROWS:  # an incident may count twice, once for its first alert
            break
    found += islice(alerts, LOOK_BACK)
    sizes = Counter(keys.incident for keys in found)
    groups = defaultdict(list)
    for keys in found:
        groups[keys.incident if sizes[keys.incident] > 1 else keys.stranger or keys.name].append(keys)
    return groups.values()

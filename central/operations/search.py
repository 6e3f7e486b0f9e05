"""Search entries by door, day, time of day, kind and state, and say when no camera was covering."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import islice

from central.operations.passages import PAGE_ROWS, Passage, on_page, passages
from central.privacy.audit import AuditContext
from central.roster.periods import FOREVER_S
from central.store import search as stored
from central.store.marks import card_marks
from central.store.search import EntryKind, EntryRow, EntryState, TimeWindow
from protocol.errors import InputError

# Cameras vouch for their time some seconds late, and restart quickly. Raising it hides longer gaps.
SHORTEST_GAP_S = 60
DAY = timedelta(days=1)
KIND_OF_FACE: dict[str, EntryKind] = {"clear": "face", "covered": "covered", "none": "body"}


@dataclass(frozen=True)
class Scope:
    """A door, one day or the days up to `last_day`, and a time of day on each. What is left out does not narrow it.

    `to_time` includes its minute. If it is before `from_time`, it is on the next morning.
    """

    door: str | None = None
    day: date | None = None
    last_day: date | None = None
    from_time: time | None = None
    to_time: time | None = None


@dataclass(frozen=True)
class EntrySearch(Scope):
    kind: EntryKind | None = None
    state: EntryState | None = None


@dataclass(frozen=True)
class DoorEntry:
    """A person whom a camera saw, or a swipe with nobody matched to it."""

    time: datetime
    zone: str
    kind: EntryKind
    passage: Passage | None
    swiped: str | None  # empty for an entry that was granted with no card
    judged: bool  # False until central has paired the faces and swipes of that moment
    refused: bool
    lost: bool  # the card was marked as lost at that time


@dataclass(frozen=True)
class CameraGap:
    zone: str
    since: datetime
    until: datetime


@dataclass(frozen=True)
class EntryPage:
    entries: list[DoorEntry]
    gaps: list[CameraGap]  # in which no camera covered a door, within the time that this page spans; latest first


def entry_page(context: AuditContext, search: EntrySearch, page: int) -> EntryPage:
    rows = on_page(entry_rows(context, search), page)
    since_s = rows[-1].time_s if len(rows) == PAGE_ROWS else 0
    until_s = rows[0].time_s if page > 1 and rows else context.now_s
    return EntryPage(describe_entries(context, rows), camera_gaps(context, search, since_s, until_s))


def entry_rows(context: AuditContext, search: EntrySearch) -> Iterator[EntryRow]:
    """Latest first."""
    for window in windows(context, search):
        yield from stored.entries(context.db, window, search.door, search.kind, search.state)


def latest_entries(context: AuditContext, count: int) -> list[DoorEntry]:
    return describe_entries(context, list(islice(entry_rows(context, EntrySearch()), count)))


def describe_entries(context: AuditContext, rows: list[EntryRow]) -> list[DoorEntry]:
    seen = passages(context, [row.track for row in rows])
    missing = defaultdict(list)
    for mark in card_marks(context.db):
        if mark.mark == "lost":
            missing[mark.badge].append((mark.since_s, mark.until_s or FOREVER_S))

    def described(row: EntryRow, passage: Passage | None) -> DoorEntry:
        swiped = passage.swiped if passage else row.badge
        return DoorEntry(
            time=context.local(row.time_s),
            zone=row.zone,
            kind=KIND_OF_FACE[passage.face] if passage else "swipe",
            passage=passage,
            swiped=swiped,
            judged=passage.judged if passage else bool(row.judged),
            refused=passage.refused if passage else row.result == "refused",
            lost=any(since_s <= row.time_s < until_s for since_s, until_s in missing.get(swiped or "", ())),
        )

    return [described(row, seen.get(row.track or 0)) for row in rows if row.track is None or row.track in seen]


def windows(context: AuditContext, scope: Scope) -> Iterator[TimeWindow]:
    """The stretches of time that a scope covers, latest first, on the days of which the store may hold anything."""
    if scope.day and scope.last_day and scope.last_day < scope.day:
        raise InputError("The last day is before the first. Check both dates.")
    if not (span := stored.recorded_span(context.db)):
        return
    first = max(scope.day or date.min, context.local(span[0]).date() - DAY)
    last = min(scope.last_day or scope.day or date.max, context.local(max(span[1], context.now_s)).date())
    if scope.from_time is scope.to_time is None:
        if first <= last:
            yield _daily_window(context, scope, first)[0], _daily_window(context, scope, last)[1]
        return
    for days in range((last - first).days, -1, -1):
        yield _daily_window(context, scope, first + days * DAY)


def camera_gaps(context: AuditContext, scope: Scope, since_s: float, until_s: float) -> list[CameraGap]:
    """Latest first. Of the time before the oldest coverage that is kept, nothing is known."""
    since_s = max(since_s, stored.coverage_kept_since(context.db) or until_s)
    searched = [(max(start_s, since_s), min(end_s, until_s)) for start_s, end_s in windows(context, scope)]
    gaps = [
        CameraGap(zone, context.local(max(gap[0], window[0])), context.local(min(gap[1], window[1])))
        for zone in stored.door_names(context.db)
        if scope.door in (None, zone)
        for gap in _uncovered(context, zone, since_s, until_s)
        for window in searched
        if max(gap[0], window[0]) < min(gap[1], window[1])
    ]
    return sorted(gaps, key=lambda gap: gap.until.timestamp(), reverse=True)


def _uncovered(context: AuditContext, zone: str, since_s: float, until_s: float) -> Iterator[TimeWindow]:
    """Each gap is measured past the ends of the stretch, so that a short search still shows a long one."""
    reached_s, end_s = since_s - SHORTEST_GAP_S, min(until_s + SHORTEST_GAP_S, context.now_s)
    for start_s, stop_s in [*stored.camera_coverage(context.db, zone, (reached_s, end_s)), (end_s, end_s)]:
        if start_s - reached_s > SHORTEST_GAP_S:
            yield reached_s, start_s
        reached_s = max(reached_s, stop_s)


def _daily_window(context: AuditContext, scope: Scope, day: date) -> TimeWindow:
    """When the clocks go back, it holds both readings of a time."""
    start = datetime.combine(day, scope.from_time or time(0), context.policy.timezone)
    end = datetime.combine(day, scope.to_time or time(23, 59), context.policy.timezone)
    end += DAY if end < start else timedelta()
    return start.timestamp(), end.replace(fold=1).timestamp() + 60 - end.second

"""Keep what was erased from coming back through a late message, a replay, the roster or a consent list."""

import sqlite3
from collections.abc import Iterable

from central.privacy.hashing import Hasher, site_hasher
from central.roster.periods import FOREVER_S, RosterRow
from central.store.decisions import mark_removed
from central.store.erasure import bury, erased_spans, has_erasures, is_buried
from central.store.retention import remove_events
from central.store.traces import REACH_S, reach_of_swipe, unowned_tracks
from formats.tables.times import DAY_S
from protocol.messages import Event, Signal, Track


def surviving(db: sqlite3.Connection, events: Iterable[Event]) -> list[Event]:
    """Drop the events of erased people. Call it in the transaction that stores the rest."""
    if not has_erasures(db):
        return list(events)
    hasher, events = site_hasher(db), list(events)
    for event in events:
        if isinstance(event, Signal) and not is_buried(db, hasher(event.name)) and _of_erased_id(db, hasher, event):
            _erase_latecomer(db, hasher, event)
    return [event for event in events if not any(is_buried(db, mark) for mark in _marks(hasher, event))]


def was_erased(db: sqlite3.Connection, badge: str, since_s: float | None) -> bool:
    """Whether a roster or consent row that starts at `since_s` is an erased holder's. One with no start may be any's.

    Rows are dated by the day, so a new one from the day of the erasure counts as a reissue.
    """
    hasher = site_hasher(db)
    spans = erased_spans(db, hasher(badge))
    if since_s is None or not spans:
        return bool(spans)
    in_span = any(start_s <= since_s <= end_s - DAY_S for start_s, end_s in spans)
    return in_span or is_buried(db, row_mark(hasher, badge, since_s))


def without_erased(db: sqlite3.Connection, rows: Iterable[RosterRow]) -> list[RosterRow]:
    """Drop erased holders' rows. An earlier holder's row still ends where theirs began."""
    hasher, kept = site_hasher(db), []
    for row in rows:
        spans = erased_spans(db, hasher(row.badge))
        if not (spans and was_erased(db, row.badge, row.since_s)):
            later = [since_s for since_s, _ in spans if row.since_s < since_s < (row.until_s or FOREVER_S)]
            kept.append(row._replace(until_s=min(later, default=row.until_s)))
    return kept


def row_mark(hasher: Hasher, badge: str, since_s: float) -> bytes:
    return hasher(f"row {since_s:.0f} {badge}")


def swipe_marks(db: sqlite3.Connection, hasher: Hasher, zone: str, start_s: float, end_s: float) -> list[bytes]:
    """Mark the moments around a swipe, since its face may still be waiting in a box's outbox."""
    first_s, last_s = reach_of_swipe(db, zone, start_s, end_s)
    return [_moment(hasher, zone, time_s) for time_s in range(int(first_s), int(last_s) + REACH_S, REACH_S)]


def _moment(hasher: Hasher, zone: str, time_s: float) -> bytes:
    return hasher(f"{int(time_s // REACH_S)} {zone}")


def _marks(hasher: Hasher, event: Event) -> list[bytes]:
    if isinstance(event, Track):
        return [hasher(event.name), _moment(hasher, event.zone, event.time_s)]
    return [hasher(event.name)] if isinstance(event, Signal) else []


def _of_erased_id(db: sqlite3.Connection, hasher: Hasher, signal: Signal) -> bool:
    return any(since_s <= signal.start_s < until_s for since_s, until_s in erased_spans(db, hasher(signal.badge)))


def _erase_latecomer(db: sqlite3.Connection, hasher: Hasher, signal: Signal) -> None:
    """A log that comes after the erasure points to faces that are already here. Take those that nobody owns."""
    bury(db, [hasher(signal.name)])
    if signal.kind != "swipe":
        return
    bury(db, swipe_marks(db, hasher, signal.zone, signal.start_s, signal.end_s))
    if tracks := unowned_tracks(db, signal.zone, *reach_of_swipe(db, signal.zone, signal.start_s, signal.end_s)):
        remove_events(db, tracks, ())
        mark_removed(db)

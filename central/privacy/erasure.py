"""Erase one person: their IDs, their faces, what was learned from them, and the bytes that held it all."""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from central.privacy import ledger
from central.privacy.audit import AuditContext
from central.privacy.hashing import Hasher, site_hasher
from central.privacy.subjects import find_subject
from central.privacy.tombstones import row_mark, swipe_marks
from central.privacy.traces import possible_tracks
from central.roster.periods import BadgePeriod
from central.store import erasure as store
from central.store.alerts import holds_on
from central.store.consents import end_consents
from central.store.database import transaction, wipe_deleted
from central.store.decisions import mark_removed
from central.store.retention import remove_events
from central.store.traces import signals_of
from protocol.errors import InputError

RETRY = "Make room for a copy of the store, on its disk and in /var/tmp, and restart central, which finishes the job."


@dataclass(frozen=True)
class Erasure:
    """What erasing one person takes."""

    ids: list[str]
    tracks: int
    signals: int
    held_by: list[str]  # alerts on hold that forbid it

    def __str__(self) -> str:
        return f"{', '.join(self.ids)}, with {self.tracks} tracks and {self.signals} signals"


@dataclass(frozen=True)
class _Traces:
    periods: Sequence[BadgePeriod]
    tracks: set[int]
    signals: set[int]


def preview(db: sqlite3.Connection, badge: str, held_s: float | None) -> Erasure:
    return _summary(db, _find(db, find_subject(db, badge, held_s)))


def erase(context: AuditContext, badge: str, held_s: float | None = None) -> Erasure:
    """Erase whoever held `badge` at `held_s`. The conclusions then need a rebuild."""
    db = context.db
    with transaction(db):
        traces = _find(db, find_subject(db, badge, held_s))
        summary = _summary(db, traces)
        if summary.held_by:
            raise InputError(f"An incident on hold involves this person. First release {', '.join(summary.held_by)}.")
        entry = _entry(db, traces, context.now_s)
        name = ledger.append(context.folder, entry)
        _delete(db, traces, entry)
        for erased in summary.ids:
            context.record("erase", erased, f"{summary.tracks} tracks, {summary.signals} signals")
    _finish(db, {name})
    return summary


def reapply(db: sqlite3.Connection, state: Path) -> int:
    """Carry out what the ledger has and this store lacks, after a restore or a crash. Return how many erasures."""
    due = ledger.unsettled(db, state)
    for entry in due.values():
        with transaction(db):
            badges = {Hasher(entry.key)(badge): badge for badge in store.every_badge(db)}
            if isinstance(entry, ledger.ErasureEntry):
                _repeat(db, entry, badges)
            elif entry.id in badges:
                end_consents(db, badges[entry.id], entry.time_s)
                mark_removed(db)
    if due:
        _finish(db, set(due))
    return sum(isinstance(entry, ledger.ErasureEntry) for entry in due.values())


def _find(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> _Traces:
    return _Traces(periods, possible_tracks(db, periods), signals_of(db, periods))


def _summary(db: sqlite3.Connection, traces: _Traces) -> Erasure:
    ids = list(dict.fromkeys(period.badge for period in traces.periods))
    return Erasure(ids, len(traces.tracks), len(traces.signals), holds_on(db, traces.tracks, traces.signals))


def _entry(db: sqlite3.Connection, traces: _Traces, now_s: float) -> ledger.ErasureEntry:
    hasher = site_hasher(db)
    ids = [(hasher(period.badge), period.since_s, min(period.until_s, now_s)) for period in traces.periods]
    return ledger.ErasureEntry(hasher.key, ids, list(_marks(db, hasher, traces)))


def _marks(db: sqlite3.Connection, hasher: Hasher, traces: _Traces) -> Iterator[bytes]:
    yield from map(hasher, store.track_names(db, traces.tracks).values())
    for signal in store.signal_facts(db, traces.signals):
        yield hasher(signal.name)
        if signal.kind == "swipe":
            yield from swipe_marks(db, hasher, signal.zone, signal.start_s, signal.end_s)
    yield from (row_mark(hasher, *row) for row in store.dated_rows(db, traces.periods))


def _repeat(db: sqlite3.Connection, entry: ledger.ErasureEntry, badges: dict[bytes, str]) -> None:
    """This store may hold older traces than the one that erased, or not have linked them yet: take both kinds."""
    hasher, marks = Hasher(entry.key), set(entry.marks)
    traces = _find(db, [BadgePeriod(badges[mark], *span) for mark, *span in entry.ids if mark in badges])
    named = {track for track, name in store.track_names(db).items() if hasher(name) in marks}
    traces = replace(traces, tracks=traces.tracks | named)
    own = _entry(db, traces, max(until_s for _, _, until_s in entry.ids))
    _delete(db, traces, ledger.ErasureEntry(own.key, own.ids + entry.ids, own.marks + entry.marks))


def _delete(db: sqlite3.Connection, traces: _Traces, entry: ledger.ErasureEntry) -> None:
    store.bury(db, entry.marks)
    store.note_erased_ids(db, entry.ids)
    remove_events(db, traces.tracks, traces.signals)
    store.delete_holder(db, traces.periods)
    mark_removed(db)


def _finish(db: sqlite3.Connection, names: set[str]) -> None:
    try:
        wipe_deleted(db)
    except sqlite3.OperationalError as error:
        raise InputError(f"The rows are erased, but wiping their bytes failed: {error}. {RETRY}") from error
    store.finish_entries(db, names)

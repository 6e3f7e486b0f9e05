"""Erase one person: their IDs, their faces, what was learned from them, and the bytes that held it all."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from central.privacy import ledger
from central.privacy.audit import AuditContext
from central.privacy.consent import end_consents
from central.privacy.hashing import Hasher, site_hasher
from central.privacy.subjects import find_subject, suggested
from central.privacy.tombstones import row_mark, swipe_marks, without_erased
from central.privacy.traces import FoundTracks, find_tracks
from central.roster.periods import BadgePeriod
from central.store import erasure as store
from central.store.alerts import holds_on
from central.store.consents import load_register
from central.store.database import transaction, wipe_deleted
from central.store.decisions import mark_removed
from central.store.retention import remove_events
from central.store.roster import holder_name, is_known, period_at, roster_rows, set_rows
from central.store.traces import signals_of
from protocol.errors import InputError

MOST_FACES = 12
RETRY = "Make room for a copy of the store, on its disk and in /var/tmp, and erase again, which finishes the job."


@dataclass(frozen=True)
class Erasure:
    """What erasing one person takes. Faces are the names of tracks."""

    ids: list[str]
    tracks: int = 0
    signals: int = 0
    held_by: list[str] = field(default_factory=list)  # alerts on hold that forbid it
    names: list[str] = field(default_factory=list)  # by the roster and by the access system
    faces: list[str] = field(default_factory=list)  # some that are surely theirs
    doubtful: int = 0  # how many of the tracks only may be theirs
    doubtful_faces: list[str] = field(default_factory=list)
    spared_faces: list[str] = field(default_factory=list)  # that stay, as a standing alert calls them someone else
    suggested: dict[str, str] = field(default_factory=dict)  # IDs with the same face, and their names; they stay
    repeated: bool = False  # this person had been erased already

    def __str__(self) -> str:
        names = f" ({', '.join(self.names)})" if self.names else ""
        return f"{', '.join(self.ids)}{names}, with {self.tracks} tracks and {self.signals} signals"


@dataclass(frozen=True)
class _Traces:
    periods: Sequence[BadgePeriod]
    found: FoundTracks
    signals: set[int]

    @property
    def tracks(self) -> set[int]:
        return self.found.sure | self.found.doubtful


def preview(db: sqlite3.Connection, badge: str, held_s: float | None, also: Collection[str] = ()) -> Erasure:
    if _is_repeat(db, badge, held_s):
        return Erasure([badge], repeated=True)
    return _summary(db, _find(db, find_subject(db, badge, held_s, also)))


def erase(context: AuditContext, badge: str, held_s: float | None = None, also: Collection[str] = ()) -> Erasure:
    """Erase whoever held `badge` at `held_s`, and finish any erasure that was cut short. A rebuild must follow."""
    db = context.db
    reapply(db, context.folder)
    with transaction(db):
        if _is_repeat(db, badge, held_s):
            return Erasure([badge], repeated=True)
        traces = _find(db, find_subject(db, badge, held_s, also))
        summary = _summary(db, traces)
        if summary.held_by:
            raise InputError(f"An incident on hold involves this person. First release {', '.join(summary.held_by)}.")
        entry = _entry(db, traces, context.now_s)
        name = ledger.append(context.folder, entry)
        _delete(db, traces, entry)
        for period in traces.periods:
            context.record("erase", period.badge, f"{summary.tracks} tracks, {summary.signals} signals", period.since_s)
    _finish(db, {name})
    return replace(summary, faces=[], doubtful_faces=[])


def reapply(db: sqlite3.Connection, state: Path) -> int:
    """Carry out what the ledger has and this store lacks, after a restore or a crash. Return how many erasures."""
    due = ledger.unsettled(db, state)
    for entry in due.values():
        with transaction(db):
            hasher = Hasher(entry.key)
            badges = {hasher(badge): badge for badge in store.every_badge(db)}
            if isinstance(entry, ledger.ErasureEntry):
                _repeat(db, entry, badges)
            elif badge := badges.get(entry.id):
                register = load_register(db, [badge])
                end_consents(db, register, register.holder_at(badge, entry.time_s), entry.time_s)
    if due:
        _finish(db, set(due))
    return sum(isinstance(entry, ledger.ErasureEntry) for entry in due.values())


def _is_repeat(db: sqlite3.Connection, badge: str, held_s: float | None) -> bool:
    """Once one holder of a card is erased, their time seems to be a neighbour's, who must not be taken for them."""
    spans = store.erased_spans(db, site_hasher(db)(badge))
    if not is_known(db, badge):
        return bool(spans)
    if held_s is None:
        return False
    start_s = period_at(db, badge, held_s).since_s
    return any(since_s <= held_s and (held_s < until_s or start_s < since_s) for since_s, until_s in spans)


def _find(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> _Traces:
    return _Traces(periods, find_tracks(db, periods), signals_of(db, periods))


def _summary(db: sqlite3.Connection, traces: _Traces) -> Erasure:
    periods, found = traces.periods, traces.found
    names = [*(holder_name(db, period) for period in periods), *store.logged_names(db, periods)]
    return Erasure(
        ids=list(dict.fromkeys(period.badge for period in periods)),
        tracks=len(traces.tracks),
        signals=len(traces.signals),
        held_by=holds_on(db, traces.tracks, traces.signals),
        names=[name for name in dict.fromkeys(names) if name],
        faces=store.best_pictured(db, found.sure, MOST_FACES),
        doubtful=len(found.doubtful),
        doubtful_faces=store.best_pictured(db, found.doubtful, MOST_FACES),
        spared_faces=store.best_pictured(db, found.spared, MOST_FACES),
        suggested={other.badge: holder_name(db, other) for other in suggested(db, periods)},
    )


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
    traces = replace(traces, found=traces.found._replace(sure=traces.found.sure | named))
    own = _entry(db, traces, max(until_s for _, _, until_s in entry.ids))
    _delete(db, traces, ledger.ErasureEntry(own.key, own.ids + entry.ids, own.marks + entry.marks))


def _delete(db: sqlite3.Connection, traces: _Traces, entry: ledger.ErasureEntry) -> None:
    store.bury(db, entry.marks)
    store.note_erased_ids(db, entry.ids)
    remove_events(db, traces.tracks, traces.signals)
    store.delete_holder(db, traces.periods)
    rows = roster_rows(db, [period.badge for period in traces.periods])
    set_rows(db, {row[:2]: row for row in without_erased(db, rows)})
    mark_removed(db)


def _finish(db: sqlite3.Connection, names: set[str]) -> None:
    try:
        wipe_deleted(db)
    except sqlite3.OperationalError as error:
        raise InputError(f"The rows are erased, but wiping their bytes failed: {error}. {RETRY}") from error
    store.finish_entries(db, names)

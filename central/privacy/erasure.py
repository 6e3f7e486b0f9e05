"""Erase one person: their IDs, their faces, what was learned from them, and the bytes that held it all."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from central.privacy import ledger
from central.privacy.audit import AuditContext
from central.privacy.consent import end_consents
from central.privacy.hashing import Hasher, site_hasher
from central.privacy.removal import listed, remove
from central.privacy.subjects import BadgePeriod, during, find_subject, packed
from central.privacy.tombstones import bury, row_mark, swipe_marks
from central.privacy.traces import possible_tracks, signals_of
from central.store.database import BUSY_TIMEOUT_S, mark_decided, transaction
from protocol.errors import InputError

# Each table that holds an ID, and the time that says which holder a row belongs to.
NAMING_TABLES = {
    "roster": "since_s",
    "consents": "since_s",
    "withdrawals": "time_s",
    "identities": "since_s",
    "sightings": "since_s",
    "announced_links": "since_s",
    "alerts": "time_s",
    "corrections": "(SELECT time_s FROM tracks WHERE tracks.id = track)",
}
READERS_TIMEOUT_S = 600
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
    issues: Sequence[BadgePeriod]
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
            badges = _badges_by_hash(db, Hasher(entry.key))
            if isinstance(entry, ledger.Erasure):
                _repeat(db, entry, badges)
            elif entry.id in badges:
                end_consents(db, badges[entry.id], entry.time_s)
    if due:
        _finish(db, set(due))
    return sum(isinstance(entry, ledger.Erasure) for entry in due.values())


def _find(db: sqlite3.Connection, issues: Sequence[BadgePeriod]) -> _Traces:
    return _Traces(issues, possible_tracks(db, issues), signals_of(db, issues))


def _summary(db: sqlite3.Connection, traces: _Traces) -> Erasure:
    holds = db.execute(
        """SELECT alert FROM held_tracks WHERE track IN (SELECT value FROM json_each(?))
           UNION SELECT alert FROM held_signals WHERE signal IN (SELECT value FROM json_each(?))""",
        (listed(traces.tracks), listed(traces.signals)),
    )
    ids = list(dict.fromkeys(issue.badge for issue in traces.issues))
    return Erasure(ids, len(traces.tracks), len(traces.signals), [alert for (alert,) in holds])


def _entry(db: sqlite3.Connection, traces: _Traces, now_s: float) -> ledger.Erasure:
    hasher = site_hasher(db)
    ids = [(hasher(issue.badge), issue.since_s, min(issue.until_s, now_s)) for issue in traces.issues]
    return ledger.Erasure(hasher.key, ids, list(_marks(db, hasher, traces)))


def _marks(db: sqlite3.Connection, hasher: Hasher, traces: _Traces) -> Iterator[bytes]:
    among = "WHERE id IN (SELECT value FROM json_each(?))"
    yield from (hasher(name) for (name,) in db.execute(f"SELECT name FROM tracks {among}", (listed(traces.tracks),)))
    for signal in db.execute(f"SELECT * FROM signals {among}", (listed(traces.signals),)):
        yield hasher(signal["name"])
        if signal["kind"] == "swipe":
            yield from swipe_marks(db, hasher, signal["zone"], signal["start_s"], signal["end_s"])
    for table in ("roster", "consents"):
        rows = db.execute(f"SELECT {table}.badge, {table}.since_s FROM {during(table)}", packed(traces.issues))
        yield from (row_mark(hasher, *row) for row in rows)


def _badges_by_hash(db: sqlite3.Connection, hasher: Hasher) -> dict[bytes, str]:
    known = db.execute(" UNION ".join(f"SELECT badge FROM {table}" for table in ("signals", *NAMING_TABLES)))
    return {hasher(badge): badge for (badge,) in known if badge}


def _repeat(db: sqlite3.Connection, entry: ledger.Erasure, badges: dict[bytes, str]) -> None:
    """This store may hold older traces than the one that erased, or not have linked them yet: take both kinds."""
    hasher, marks = Hasher(entry.key), set(entry.marks)
    traces = _find(db, [BadgePeriod(badges[mark], *span) for mark, *span in entry.ids if mark in badges])
    named = {track for track, name in db.execute("SELECT id, name FROM tracks") if hasher(name) in marks}
    traces = replace(traces, tracks=traces.tracks | named)
    own = _entry(db, traces, max(until_s for _, _, until_s in entry.ids))
    _delete(db, traces, ledger.Erasure(own.key, own.ids + entry.ids, own.marks + entry.marks))


def _delete(db: sqlite3.Connection, traces: _Traces, entry: ledger.Erasure) -> None:
    bury(db, entry.marks)
    db.executemany("INSERT OR IGNORE INTO erased_ids VALUES (?, ?, ?)", entry.ids)
    remove(db, traces.tracks, traces.signals)
    for table, time_sql in NAMING_TABLES.items():
        db.executemany(
            f"DELETE FROM {table} WHERE badge = ? AND {time_sql} >= ? AND {time_sql} < ?",
            [(issue.badge, issue.since_s, issue.until_s) for issue in traces.issues],
        )
    db.execute("DELETE FROM holds WHERE alert NOT IN (SELECT name FROM alerts)")
    db.execute("DELETE FROM knowledge")
    mark_decided(db)


def _finish(db: sqlite3.Connection, names: set[str]) -> None:
    # secure_delete alone is not enough: balancing a B-tree leaves copies of about one row in a hundred
    # in the unused part of live pages.
    try:
        db.execute("VACUUM")
    except sqlite3.OperationalError as error:
        raise InputError(f"The rows are erased, but wiping their bytes failed: {error}. {RETRY}") from error
    _truncate_log(db)
    ledger.settle(db, names)


def _truncate_log(db: sqlite3.Connection) -> None:
    """Wait for readers of the old pages in short turns, since each turn holds up ingest."""
    deadline_s = time.monotonic() + READERS_TIMEOUT_S
    db.execute("PRAGMA busy_timeout = 200")
    try:
        while db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            if time.monotonic() > deadline_s:
                raise InputError(f"The rows are erased, but a reader keeps their bytes in the log. {RETRY}")
            time.sleep(0.2)
    finally:
        db.execute(f"PRAGMA busy_timeout = {BUSY_TIMEOUT_S * 1000}")

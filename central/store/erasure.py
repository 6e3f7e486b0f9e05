"""Delete a person's rows and their bytes, and keep the hashes by which what was erased is recognised."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from central.roster.periods import BadgePeriod
from central.store.alerts import STANDING_SQL
from central.store.lists import among, column, listed
from central.store.roster import SOUND_ID_SQL, during, packed

# Each table that holds an ID, and the time that says which holder a row belongs to.
NAMING_TABLES = {
    "roster": "since_s",
    "consents": "since_s",
    "withdrawals": "time_s",
    "identities": "since_s",
    "sightings": "since_s",
    "announced_links": "since_s",
    "card_marks": "since_s",
    "roster_edits": "since_s",
    "corrections": "(SELECT time_s FROM tracks WHERE tracks.id = track)",
}


class SignalFacts(NamedTuple):
    name: str
    kind: str
    zone: str
    start_s: float
    end_s: float


def track_names(db: sqlite3.Connection, tracks: Iterable[int] | None = None) -> dict[int, str]:
    """The names of some tracks, or of all."""
    if tracks is None:
        return dict(db.execute("SELECT id, name FROM tracks").fetchall())
    return dict(db.execute(f"SELECT id, name FROM tracks WHERE id {among()}", (listed(tracks),)).fetchall())


def signal_facts(db: sqlite3.Connection, signals: Iterable[int]) -> list[SignalFacts]:
    rows = db.execute(f"SELECT name, kind, zone, start_s, end_s FROM signals WHERE id {among()}", (listed(signals),))
    return [SignalFacts(*row) for row in rows]


def dated_rows(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> list[tuple[str, float]]:
    """The ID and the start of each row of the roster and each consent in the periods."""
    query = " UNION ".join(
        f"SELECT {table}.badge, {table}.since_s FROM {during(table)}"
        for table in ("roster", "roster_edits", "consents")
    )
    return [(badge, since_s) for badge, since_s in db.execute(query, packed(periods))]


def logged_names(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> list[str]:
    return column(db, f"SELECT DISTINCT holder_name FROM {during('signals', 'start_s')}", packed(periods))


def best_pictured(db: sqlite3.Connection, tracks: Iterable[int], limit: int) -> list[str]:
    """The names of the best of some tracks that have a picture."""
    query = f"""SELECT name FROM tracks JOIN faces ON track = id WHERE id {among()} AND length(thumbnail)
                ORDER BY quality DESC, id LIMIT ?"""
    return column(db, query, (listed(tracks), limit))


def every_badge(db: sqlite3.Connection) -> list[str]:
    tables = ("signals", "alerts", "retained_tracks", *NAMING_TABLES)
    return column(db, " UNION ".join(f"SELECT badge FROM {table} WHERE {SOUND_ID_SQL}" for table in tables))


def delete_holder(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> None:
    """Delete every row that names an ID in these periods, and all that was learned from faces.

    A standing alert about someone else's use of the ID stays, without the ID or the notes, which may name its holder.
    """
    spans = [(period.badge, period.since_s, period.until_s) for period in periods]
    own = "badge = ? AND {0} >= ? AND {0} < ?".format
    track_time = NAMING_TABLES["corrections"]
    for statement in (
        f"DELETE FROM alerts WHERE {own('time_s')} AND NOT ({STANDING_SQL})",
        f"DELETE FROM notes WHERE alert IN (SELECT name FROM alerts WHERE {own('time_s')})",
        f"UPDATE alerts SET badge = NULL, owner_track = NULL, asks_reissue = 0 WHERE {own('time_s')}",
        f"UPDATE track_verdicts SET badge = NULL, confidence = NULL WHERE {own(track_time)}",
        f"UPDATE retained_tracks SET badge = NULL WHERE {own(track_time)}",
        *(f"DELETE FROM {table} WHERE {own(time)}" for table, time in NAMING_TABLES.items()),
    ):
        db.executemany(statement, spans)
    db.execute("DELETE FROM holds WHERE alert NOT IN (SELECT name FROM alerts)")
    db.execute("DELETE FROM knowledge")


def bury(db: sqlite3.Connection, marks: Iterable[bytes]) -> None:
    db.executemany("INSERT OR IGNORE INTO tombstones (hash) VALUES (?)", ((mark,) for mark in marks))


def is_buried(db: sqlite3.Connection, mark: bytes) -> bool:
    return db.execute("SELECT 1 FROM tombstones WHERE hash = ?", (mark,)).fetchone() is not None


def note_erased_ids(db: sqlite3.Connection, ids: Iterable[tuple[bytes, float, float]]) -> None:
    db.executemany("INSERT OR IGNORE INTO erased_ids (hash, since_s, until_s) VALUES (?, ?, ?)", ids)


def erased_spans(db: sqlite3.Connection, subject: bytes) -> list[tuple[float, float]]:
    """When each erased holder of the ID with this hash held it."""
    return list(map(tuple, db.execute("SELECT since_s, until_s FROM erased_ids WHERE hash = ?", (subject,))))


def has_erasures(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM erased_ids").fetchone() is not None


def finished_entries(db: sqlite3.Connection) -> set[str]:
    """The entries of the ledger that this store has carried out to the last byte."""
    return set(column(db, "SELECT name FROM finished_erasures"))


def finish_entries(db: sqlite3.Connection, names: Iterable[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO finished_erasures (name) VALUES (?)", [(name,) for name in names])

"""The audit log, and the key of its hashes."""

import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from central.store.lists import column
from central.store.roster import SOUND_ID_SQL


class AuditRow(NamedTuple):
    time_s: float
    actor: str
    action: str
    hash: bytes | None
    detail: str
    held_s: float | None = None  # when the person concerned held the ID, if not at time_s

    @property
    def subject_s(self) -> float:
        return self.time_s if self.held_s is None else self.held_s


def site_key(db: sqlite3.Connection) -> bytes:
    return bytes(db.execute("SELECT key FROM site_key").fetchone()[0])


def add_entry(db: sqlite3.Connection, entry: AuditRow) -> None:
    db.execute("INSERT INTO audit (time_s, actor, action, hash, detail, held_s) VALUES (?, ?, ?, ?, ?, ?)", entry)


def entries(
    db: sqlite3.Connection, subjects: Sequence[bytes] | None, actor: str, limit: int, offset: int
) -> dict[int, AuditRow]:
    """Entries by number, newest first: all of them, or those with any of some hashes or by one actor."""
    tests = [f"hash IN ({', '.join('?' * len(subjects or ()))})", *["actor IN (?, 'shell:' || ?)"] * bool(actor)]
    chosen = "" if subjects is None and not actor else f"WHERE {' OR '.join(tests)}"
    rows = db.execute(
        f"SELECT id, {', '.join(AuditRow._fields)} FROM audit {chosen} ORDER BY id DESC LIMIT ? OFFSET ?",
        (*(subjects or ()), *[actor, actor] * bool(actor), limit, offset),
    )
    return {number: AuditRow(*entry) for number, *entry in rows}


def holders_in_incident(db: sqlite3.Connection, alert: str) -> dict[str | None, float]:
    """The IDs that were swiped in an alert's incident and those that its faces own, each with a time in it.

    Nothing means that there is no such alert.
    """
    query = """WITH seen AS (SELECT observation, alerts.badge, time_s FROM alerts LEFT JOIN track_verdicts USING (track)
                             WHERE name = ?1 OR incident = (SELECT incident FROM alerts WHERE name = ?1))
        SELECT badge, time_s FROM seen
        UNION SELECT v.badge, time_s FROM seen JOIN track_verdicts AS v USING (observation)
        UNION SELECT s.badge, start_s FROM seen JOIN swipe_verdicts USING (observation)
        JOIN signals AS s ON id = signal"""
    return dict(db.execute(query, (alert,)).fetchall())


def listed_badges(db: sqlite3.Connection) -> list[str]:
    every = "SELECT badge FROM identities UNION SELECT badge FROM roster UNION SELECT badge FROM consents"
    return column(db, f"SELECT badge FROM ({every}) WHERE {SOUND_ID_SQL}")

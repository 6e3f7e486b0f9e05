"""The audit log, and the key of its hashes."""

import sqlite3
from typing import NamedTuple

from central.store.lists import column


class AuditRow(NamedTuple):
    time_s: float
    actor: str
    action: str
    hash: bytes | None
    detail: str


def site_key(db: sqlite3.Connection) -> bytes:
    return bytes(db.execute("SELECT key FROM site_key").fetchone()[0])


def add_entry(db: sqlite3.Connection, entry: AuditRow) -> None:
    db.execute("INSERT INTO audit (time_s, actor, action, hash, detail) VALUES (?, ?, ?, ?, ?)", entry)


def entries(db: sqlite3.Connection, subject: bytes | None, limit: int, offset: int) -> dict[int, AuditRow]:
    """Entries by number, newest first: all of them, or those with one hash."""
    rows = db.execute(
        f"""SELECT id, time_s, actor, action, hash, detail FROM audit {"WHERE hash = :hash" if subject else ""}
            ORDER BY id DESC LIMIT :limit OFFSET :offset""",
        {"hash": subject, "limit": limit, "offset": offset},
    )
    return {number: AuditRow(*entry) for number, *entry in rows}


def listed_badges(db: sqlite3.Connection) -> list[str]:
    return column(db, "SELECT badge FROM identities UNION SELECT badge FROM roster UNION SELECT badge FROM consents")

"""Counts over the whole site."""

import sqlite3
from collections import Counter


def count_tracks_since(db: sqlite3.Connection, since_s: float) -> int:
    return int(db.execute("SELECT count(*) FROM tracks WHERE start_s > ?", (since_s,)).fetchone()[0])


def count_ids_by_state(db: sqlite3.Connection) -> Counter[str]:
    return Counter(dict(db.execute("SELECT state, count(*) FROM identities GROUP BY state")))


def count_failed_rebuilds(db: sqlite3.Connection) -> int:
    """In a row, up to now."""
    return int(db.execute("SELECT value FROM counters WHERE name = 'failed_rebuilds'").fetchone()[0])

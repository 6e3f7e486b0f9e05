"""Count what has been taken from the evidence, and tell whether the conclusions have caught up with a decision."""

import sqlite3


def mark_removed(db: sqlite3.Connection) -> None:
    """Record an erasure or a withdrawal: a decision that must leave other people's alerts as they are."""
    db.execute("UPDATE counters SET value = value + 1 WHERE name IN ('changes', 'decisions', 'removals')")


def mark_expired(db: sqlite3.Connection) -> None:
    db.execute("UPDATE counters SET value = value + 1 WHERE name IN ('changes', 'expiries')")


def await_rebuild(db: sqlite3.Connection) -> None:
    db.execute(
        "INSERT OR REPLACE INTO counters (name, value) SELECT 'awaited', value FROM counters WHERE name = 'changes'"
    )


def awaited_changes(db: sqlite3.Connection) -> int:
    """The count of changes at the last `await_rebuild`."""
    return int(db.execute("SELECT total(value) FROM counters WHERE name = 'awaited'").fetchone()[0])


def has_more_tracks(db: sqlite3.Connection, count: int) -> bool:
    return db.execute("SELECT 1 FROM tracks LIMIT 1 OFFSET ?", (count,)).fetchone() is not None

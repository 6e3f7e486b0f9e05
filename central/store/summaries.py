"""What a run asks of the store to check its input and report its progress."""

import sqlite3
from typing import Literal

ZonedSpan = tuple[str, float, float]  # zone, start and end


def event_spans(db: sqlite3.Connection, table: Literal["tracks", "signals"]) -> list[ZonedSpan]:
    return [tuple(row) for row in db.execute(f"SELECT zone, start_s, end_s FROM {table}")]


def track_count(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT count(*) FROM tracks").fetchone()[0])


def has_footage(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM coverage WHERE role = 'camera'").fetchone() is not None


def identity_states(db: sqlite3.Connection) -> set[str]:
    return {state for (state,) in db.execute("SELECT state FROM identities")}

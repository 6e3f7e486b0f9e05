"""The boxes that have reported, their sources, and the stretches in which their events cannot be believed."""

import sqlite3
from collections.abc import Iterable

from central.store.database import mark_changed


def note_box(db: sqlite3.Connection, box: str, *, live: bool) -> None:
    statement = "INSERT INTO boxes (name, live) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET live = ?2 WHERE live != ?2"
    db.execute(statement, (box, live))


def known_boxes(db: sqlite3.Connection) -> dict[str, bool]:
    """Each box that has reported and is not forgotten, and whether it has live sources."""
    return {name: bool(live) for name, live in db.execute("SELECT name, live FROM boxes")}


def delete_box(db: sqlite3.Connection, box: str) -> bool:
    return bool(db.execute("DELETE FROM boxes WHERE name = ?", (box,)).rowcount)


def sources_of(db: sqlite3.Connection, box: str) -> list[str]:
    return [name for (name,) in db.execute("SELECT DISTINCT source FROM coverage WHERE box = ?", (box,))]


def retire_sources(db: sqlite3.Connection, box: str, sources: Iterable[str], now_s: float) -> None:
    rows = [(box, source, now_s) for source in sources]
    db.executemany("REPLACE INTO retired_sources (box, source, retired_s) VALUES (?, ?, ?)", rows)


def camera_zones(db: sqlite3.Connection) -> list[tuple[str, str]]:
    """Each camera that has sent coverage, with its zone."""
    return list(map(tuple, db.execute("SELECT DISTINCT source, zone FROM coverage WHERE role = 'camera'")))


def add_doubt(db: sqlite3.Connection, box: str, since_s: float, until_s: float) -> None:
    """Join the stretch to those that it overlaps. Call it inside a transaction."""
    overlapping = "FROM doubts WHERE box = ? AND until_s >= ? AND since_s <= ?"
    spans = [tuple(row) for row in db.execute(f"SELECT since_s, until_s {overlapping}", (box, since_s, until_s))]
    joined = (min([since_s, *(span[0] for span in spans)]), max([until_s, *(span[1] for span in spans)]))
    if spans != [joined]:
        db.execute(f"DELETE {overlapping}", (box, since_s, until_s))
        db.execute("INSERT INTO doubts (box, since_s, until_s) VALUES (?, ?, ?)", (box, *joined))
        mark_changed(db)

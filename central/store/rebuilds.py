"""What the last rebuild says of the doors, and of itself."""

import sqlite3
from typing import NamedTuple

from central.inference.results import DoorResult
from central.store.database import transaction


class RebuildCounts(NamedTuple):
    finished: int
    failed: int  # in a row, up to now
    damaged_vectors: int  # that the last one set aside


def rebuild_counts(db: sqlite3.Connection) -> RebuildCounts:
    counts = dict(db.execute("SELECT name, value FROM counters").fetchall())
    return RebuildCounts(counts["rebuilds"], counts["failed_rebuilds"], counts["damaged_vectors"])


def read_doors(db: sqlite3.Connection) -> list[DoorResult]:
    return [DoorResult(*row) for row in db.execute(f"SELECT {', '.join(DoorResult._fields)} FROM doors ORDER BY zone")]


def note_failed_rebuild(db: sqlite3.Connection) -> None:
    with transaction(db):
        db.execute("UPDATE counters SET value = value + 1 WHERE name = 'failed_rebuilds'")


def rebuild_warnings(db: sqlite3.Connection) -> list[str]:
    """A sentence for each thing that keeps rebuilds from using all the evidence."""
    _, failed, damaged = rebuild_counts(db)
    warnings = []
    if failed:
        warnings.append(
            f"Rebuilds are failing ({failed:,} in a row), so no new ID is linked. Central's log has the cause. "
            "Check its memory and disk, or restore a backup."
        )
    if damaged:
        warnings.append(
            f"Damaged face descriptors are set aside ({damaged:,}). Their passages count as having no face. "
            "If the number grows, check the disk and the boxes' models."
        )
    return warnings

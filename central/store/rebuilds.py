"""What the last rebuild says of the doors, and of itself."""

import sqlite3

from central.inference.results import DoorResult
from central.store.database import transaction


def read_doors(db: sqlite3.Connection) -> list[DoorResult]:
    return [DoorResult(*row) for row in db.execute(f"SELECT {', '.join(DoorResult._fields)} FROM doors ORDER BY zone")]


def note_failed_rebuild(db: sqlite3.Connection) -> None:
    with transaction(db):
        db.execute("UPDATE counters SET value = value + 1 WHERE name = 'failed_rebuilds'")


def rebuild_warnings(db: sqlite3.Connection) -> list[str]:
    """A sentence for each thing that keeps rebuilds from using all the evidence."""
    counts = dict(db.execute("SELECT name, value FROM counters").fetchall())
    warnings = []
    if failed := counts["failed_rebuilds"]:
        warnings.append(
            f"Rebuilds are failing ({failed:,} in a row), so no new ID is linked. Central's log has the cause. "
            "Check its memory and disk, or restore a backup."
        )
    if damaged := counts["damaged_vectors"]:
        warnings.append(
            f"Damaged face descriptors are set aside ({damaged:,}). Their passages count as having no face. "
            "If the number grows, check the disk and the boxes' models."
        )
    return warnings

"""What the last rebuild says of the doors, and of itself."""

import sqlite3
from typing import NamedTuple

from central.inference.results import DoorResult
from central.store.database import transaction

_UNSEEN_LOST_SQL = """SELECT count(*) FROM card_marks AS m
    CROSS JOIN signals AS s ON s.badge = m.badge AND s.start_s >= m.since_s JOIN swipe_verdicts AS v ON v.signal = s.id
    WHERE mark = 'lost' AND m.until_s IS NULL AND v.track IS NULL
    AND EXISTS (SELECT 1 FROM coverage
        WHERE zone = s.zone AND role = 'camera' AND until_s > s.end_s + v.delay_s + 60)"""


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
    """A sentence for each thing that keeps the evidence from raising the alerts that it should."""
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
    if unseen := db.execute(_UNSEEN_LOST_SQL).fetchone()[0]:
        warnings.append(
            f"A card marked as lost was swiped with nobody in view (swipes: {unseen:,}), so there is no alert to show. "
            "Look at the card's entries and the door's recording, and cancel the card in the access system."
        )
    return warnings

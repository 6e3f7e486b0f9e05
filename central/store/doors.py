"""What central knows of each door."""

import sqlite3
from dataclasses import dataclass


@dataclass(frozen=True)
class DoorProgress:
    zone: str
    passages: int  # swipes met by their owner's face
    trusted: bool  # its alerts are sent out
    withheld: int  # alerts not raised, because swipes and faces were out of step around them


def door_progress(db: sqlite3.Connection) -> list[DoorProgress]:
    """Those that need attention first."""
    rows = db.execute("SELECT zone, passages, trusted, withheld FROM doors ORDER BY withheld = 0, trusted, zone")
    return [DoorProgress(zone, passages, bool(trusted), withheld) for zone, passages, trusted, withheld in rows]

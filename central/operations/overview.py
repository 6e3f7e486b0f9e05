"""The site at a glance."""

from collections import Counter
from dataclasses import dataclass

from central.privacy.audit import AuditContext
from central.privacy.retention import DAY_S


@dataclass(frozen=True)
class Door:
    zone: str
    passages: int  # swipes met by their owner's face
    trusted: bool  # its alerts are sent out
    withheld: int  # alerts not raised, because swipes and faces were out of step around them


@dataclass(frozen=True)
class Overview:
    passages_in_last_day: int
    ids: int
    linked_ids: int
    unlisted_ids: int
    doors: list[Door]


def overview(context: AuditContext) -> Overview:
    db = context.db
    (recent,) = db.execute("SELECT count(*) FROM tracks WHERE start_s > ?", (context.now_s - DAY_S,)).fetchone()
    states = Counter(state for (state,) in db.execute("SELECT state FROM identities"))
    rows = db.execute("SELECT zone, passages, trusted, withheld FROM doors ORDER BY withheld = 0, trusted, zone")
    doors = [Door(zone, passages, bool(trusted), withheld) for zone, passages, trusted, withheld in rows]
    return Overview(recent, states.total(), states["linked"], states["unlisted"], doors)

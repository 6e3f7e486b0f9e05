"""The site at a glance."""

from dataclasses import dataclass

from central.privacy.audit import Desk
from central.privacy.retention import DAY_S


@dataclass(frozen=True)
class Door:
    zone: str
    passages: int  # swipes met by their owner's face
    trusted: bool  # its alerts are sent out


@dataclass(frozen=True)
class Overview:
    passages_in_last_day: int
    ids: int
    linked_ids: int
    doors: list[Door]


def overview(desk: Desk) -> Overview:
    db = desk.db
    (recent,) = db.execute("SELECT count(*) FROM tracks WHERE start_s > ?", (desk.now_s - DAY_S,)).fetchone()
    ids, linked = db.execute("SELECT count(*), count(iif(state = 'linked', 1, NULL)) FROM identities").fetchone()
    doors = db.execute("SELECT zone, passages, trusted FROM doors ORDER BY trusted, zone")
    return Overview(recent, ids, linked, [Door(zone, passages, bool(trusted)) for zone, passages, trusted in doors])

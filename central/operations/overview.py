"""The site at a glance."""

from dataclasses import dataclass

from central.privacy.audit import AuditContext
from central.privacy.retention import DAY_S
from central.store.doors import DoorProgress, door_progress
from central.store.totals import count_ids_by_state, count_tracks_since


@dataclass(frozen=True)
class Overview:
    passages_in_last_day: int
    ids: int
    linked_ids: int
    unlisted_ids: int
    doors: list[DoorProgress]


def overview(context: AuditContext) -> Overview:
    recent = count_tracks_since(context.db, context.now_s - DAY_S)
    states = count_ids_by_state(context.db)
    return Overview(recent, states.total(), states["linked"], states["unlisted"], door_progress(context.db))

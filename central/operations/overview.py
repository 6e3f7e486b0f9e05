"""The site at a glance."""

from dataclasses import dataclass
from typing import Any

from central.privacy.audit import AuditContext
from central.privacy.retention import DAY_S
from central.store.rebuilds import read_doors
from central.store.totals import count_ids_by_state, count_tracks_since


@dataclass(frozen=True)
class Overview:
    passages_in_last_day: int
    ids: int
    linked_ids: int
    unlisted_ids: int
    doors: list[dict[str, Any]]  # the fields of DoorResult: timing, faults and estimated protection


def overview(context: AuditContext) -> Overview:
    recent = count_tracks_since(context.db, context.now_s - DAY_S)
    states = count_ids_by_state(context.db)
    doors = [door._asdict() for door in read_doors(context.db)]
    return Overview(recent, states.total(), states["linked"], states["unlisted"], doors)

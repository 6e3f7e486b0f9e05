"""Each door with its state, its sources, today's entries and how well it is protected."""

from dataclasses import dataclass
from datetime import datetime, time

from central.monitoring.health import DoorSource, SiteHealth
from central.operations.people import Protection
from central.privacy.audit import AuditContext
from central.store.rebuilds import read_doors
from central.store.search import count_entries
from protocol.health import DoorState


@dataclass(frozen=True)
class DoorView:
    zone: str
    state: DoorState
    reason: str  # why it is not protected
    remedy: str
    cameras: tuple[DoorSource, ...]
    readers: tuple[DoorSource, ...]
    counts_bodies: bool  # False: someone who shows no face passes unnoticed
    entries_today: int
    protection: Protection | None
    withheld: int  # alerts not raised, because swipes and faces were out of step


def list_doors(context: AuditContext, health: SiteHealth) -> list[DoorView]:
    """The worst first."""
    midnight = datetime.combine(context.local(context.now_s), time(0), context.policy.timezone)
    entries = count_entries(context.db, midnight.timestamp())
    results = {door.zone: door for door in read_doors(context.db)}
    return [
        DoorView(
            zone=door.zone,
            state=door.state,
            reason=door.reason,
            remedy=door.remedy,
            cameras=door.cameras,
            readers=door.readers,
            counts_bodies=door.counts_bodies,
            entries_today=entries.get(door.zone, 0),
            protection=result and Protection(result.caught, result.false_per_1000, result.advice),
            withheld=result.withheld if result else 0,
        )
        for door in health.doors
        for result in [results.get(door.zone)]
    ]

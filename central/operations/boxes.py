"""Which boxes central expects to hear from."""

import sqlite3
from collections.abc import Iterable

from central.config.destination import Destination
from central.config.policy import Policy
from central.privacy.audit import AuditContext
from central.store.boxes import camera_zones, delete_box, known_boxes, retire_sources, sources_of
from central.store.database import mark_decided, transaction
from protocol.errors import InputError


def unheard_names(db: sqlite3.Connection, policy: Policy, destinations: Iterable[Destination] = ()) -> list[str]:
    """A warning for each zone or camera that site.toml names and no box has: its rule would do nothing."""
    cameras = camera_zones(db)
    folded = {zone.casefold() for _, zone in cameras}
    unheard = {
        "zone": {zone.name for zone in policy.zones} - {zone for _, zone in cameras},
        "hop": {name for hop in policy.hops for name in hop.between} - {name for name, _ in cameras},
        "notify": {zone for each in destinations for zone in each.doors if zone.casefold() not in folded},
    }
    return [
        f"A [[{table}]] in site.toml names {name!r}, and no camera has reported that name."
        for table, names in unheard.items()
        for name in sorted(names)
        if cameras
    ]


def forget_box(context: AuditContext, box: str, source: str | None) -> list[str]:
    """Stop waiting for a box, or for one source of it, until it is heard again. Return the sources."""
    db = context.db
    with transaction(db):
        sources = sources_of(db, box)
        if source is not None and source not in sources:
            raise InputError(f"{box!r} has no source named {source!r}. It has: {', '.join(sources) or 'none'}.")
        if source is None and not delete_box(db, box) and not sources:
            raise InputError(f"No box is named {box!r}. Central knows: {', '.join(known_boxes(db)) or 'none'}.")
        retired = sources if source is None else [source]
        retire_sources(db, box, retired, context.now_s)
        context.record("forget-box", detail=f"{box}: {', '.join(retired)}")
        mark_decided(db)
    return retired

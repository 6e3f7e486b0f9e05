"""Which boxes central expects to hear from."""

import sqlite3

from central.config.policy import Policy
from central.privacy.audit import AuditContext
from central.store.database import mark_decided, transaction
from protocol.errors import InputError


def note_box(db: sqlite3.Connection, box: str, *, live: bool) -> None:
    db.execute("INSERT INTO boxes VALUES (?1, ?2) ON CONFLICT DO UPDATE SET live = ?2 WHERE live != ?2", (box, live))


def known_boxes(db: sqlite3.Connection) -> dict[str, bool]:
    """Each box that has reported and is not forgotten, and whether it has live sources."""
    return {name: bool(live) for name, live in db.execute("SELECT name, live FROM boxes")}


def unheard_names(db: sqlite3.Connection, policy: Policy) -> list[str]:
    """A warning for each zone or camera that site.toml names and no box has: its rule would do nothing."""
    cameras = db.execute("SELECT DISTINCT zone, source FROM coverage WHERE role = 'camera'").fetchall()
    zones = {zone.name for zone in policy.zones} - {zone for zone, _ in cameras}
    ends = {name for hop in policy.hops for name in hop.between} - {name for _, name in cameras}
    unheard = [("zone", name) for name in sorted(zones)] + [("hop", name) for name in sorted(ends)] if cameras else []
    return [
        f"A [[{table}]] in site.toml names {name!r}, and no camera has reported that name." for table, name in unheard
    ]


def forget_box(context: AuditContext, box: str, source: str | None) -> list[str]:
    """Stop waiting for a box, or for one source of it, until it is heard again. Return the sources."""
    db = context.db
    with transaction(db):
        sources = [name for (name,) in db.execute("SELECT DISTINCT source FROM coverage WHERE box = ?", (box,))]
        if source is not None and source not in sources:
            raise InputError(f"{box!r} has no source named {source!r}. It has: {', '.join(sources) or 'none'}.")
        if source is None and not db.execute("DELETE FROM boxes WHERE name = ?", (box,)).rowcount and not sources:
            raise InputError(f"No box is named {box!r}. Central knows: {', '.join(known_boxes(db)) or 'none'}.")
        retired = sources if source is None else [source]
        db.executemany(
            "REPLACE INTO retired_sources VALUES (?, ?, ?)", [(box, name, context.now_s) for name in retired]
        )
        context.record("forget-box", detail=f"{box}: {', '.join(retired)}")
        mark_decided(db)
    return retired

"""All that central holds about one person, with nobody else's face, name or ID in it."""

from collections.abc import Collection
from typing import Any

from central.privacy.audit import AuditContext
from central.privacy.hashing import site_hasher
from central.privacy.subjects import find_subject
from central.privacy.traces import find_tracks
from central.roster.periods import BadgePeriod
from central.store.audit import entries
from central.store.disclosure import sections
from central.store.roster import holder_name

Record = dict[str, Any]


def disclose(
    context: AuditContext, badge: str, held_s: float | None, also: Collection[str] = ()
) -> tuple[Record, dict[str, bytes]]:
    """Return the record, and its pictures by file name. Only faces that central is sure of are in it."""
    db = context.db
    periods = find_subject(db, badge, held_s, also)
    for period in periods:
        context.record("export person", period.badge, held_s=min(context.now_s, period.until_s - 1))
    found = sections(db, periods, find_tracks(db, periods).sure)
    found["accesses"] = [access for period in periods for access in _accesses(context, period)]
    pictures = {}
    for number, track in enumerate(found["tracks"], start=1):
        jpeg, track["thumbnail"] = track["thumbnail"], None
        if jpeg:
            track["thumbnail"] = f"faces/{number}.jpg"
            pictures[track["thumbnail"]] = jpeg
    ids = {period.badge: holder_name(db, period) for period in periods}
    found = {"ids": [{"id": badge, "name": name} for badge, name in ids.items()], **found}
    about = {"exported": context.local(context.now_s), "policy": context.policy.privacy}
    return about | {name: [_readable(context, row) for row in rows] for name, rows in found.items()}, pictures


def _accesses(context: AuditContext, period: BadgePeriod) -> list[Record]:
    subject = site_hasher(context.db)(period.badge)
    return [
        {"time_s": row.time_s, "action": row.action}
        for row in reversed(entries(context.db, [subject], "", -1, 0).values())
        if period.since_s <= row.subject_s < period.until_s
    ]


def _readable(context: AuditContext, row: Record) -> Record:
    return {
        name.removesuffix("_s"): (context.local(value) if value else None) if name.endswith("_s") else value
        for name, value in row.items()
    }

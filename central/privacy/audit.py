"""Record who did what to whom. IDs are kept as keyed hashes, so the log outlives an erasure."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path

from central.config.policy import Policy
from central.privacy.hashing import site_hasher
from central.store.audit import AuditRow, add_entry, entries, listed_badges
from central.store.erasure import erased_spans
from central.store.roster import holder_name, period_at

MOST_IDS = 10_000  # in one search; SQLite limits the number of parameters


@dataclass(frozen=True)
class AuditContext:
    """One person at work on one store at one moment: what every audited query and action is given."""

    db: sqlite3.Connection
    folder: Path
    policy: Policy
    actor: str
    now_s: float

    def record(self, action: str, badge: str | None = None, detail: str = "", held_s: float | None = None) -> None:
        """`held_s` says which holder of a reissued card is meant, if not today's."""
        subject = site_hasher(self.db)(badge) if badge else None
        add_entry(self.db, AuditRow(self.now_s, self.actor, action, subject, detail, held_s))

    def local(self, time_s: float) -> datetime:
        return datetime.fromtimestamp(round(time_s, 3), self.policy.timezone)

    def noon_s(self, day: date | None) -> float | None:
        return datetime.combine(day, time(12), self.policy.timezone).timestamp() if day else None


@dataclass(frozen=True)
class AuditEntry:
    number: int
    time: datetime
    actor: str
    action: str
    id: str | None  # None also once the ID has been erased or has expired
    name: str  # of the holder concerned
    id_hash: str | None
    detail: str  # may be, or end in, the name of an alert or a track
    held_at: datetime  # a time at which that holder had the ID


def read_audit(
    context: AuditContext, badges: Sequence[str] | None, limit: int, offset: int, actor: str = ""
) -> list[AuditEntry]:
    """Return entries newest first: all of them, or those that are about any of some IDs or by one actor."""
    db, hasher = context.db, site_hasher(context.db)
    known = {hasher(badge): badge for badge in listed_badges(db)}
    subjects = None if badges is None else [hasher(badge) for badge in badges[:MOST_IDS]]
    found = []
    for number, row in entries(db, subjects, actor, limit, offset).items():
        badge = known.get(row.hash) if row.hash else None
        name = _holder_name(db, badge, row) if badge else ""
        time, held_at = context.local(row.time_s), context.local(row.subject_s)
        subject = row.hash.hex() if row.hash else None
        found.append(AuditEntry(number, time, row.actor, row.action, badge, name, subject, row.detail, held_at))
    return found


def _holder_name(db: sqlite3.Connection, badge: str, row: AuditRow) -> str:
    """An erased holder's entries must not go by the name of the card's other holder."""
    if any(since_s <= row.subject_s < until_s for since_s, until_s in erased_spans(db, row.hash or b"")):
        return ""
    return holder_name(db, period_at(db, badge, row.subject_s))

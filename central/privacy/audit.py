"""Record who did what to whom. IDs are kept as keyed hashes, so the log outlives an erasure."""

import sqlite3
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path

from central.config.policy import Policy
from central.privacy.hashing import site_hasher
from central.store.audit import AuditRow, add_entry, entries, listed_badges


@dataclass(frozen=True)
class AuditContext:
    """One person at work on one store at one moment: what every audited query and action is given."""

    db: sqlite3.Connection
    folder: Path
    policy: Policy
    actor: str
    now_s: float

    def record(self, action: str, badge: str | None = None, detail: str = "") -> None:
        subject = None if badge is None else site_hasher(self.db)(badge)
        add_entry(self.db, AuditRow(self.now_s, self.actor, action, subject, detail))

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
    id_hash: str | None
    detail: str


def read_audit(context: AuditContext, badge: str | None, limit: int, offset: int) -> list[AuditEntry]:
    """Return entries newest first: all of them, or those about one ID."""
    hasher = site_hasher(context.db)
    badges = {hasher(text): text for text in listed_badges(context.db)}
    rows = entries(context.db, hasher(badge) if badge else None, limit, offset)
    return [
        AuditEntry(
            number, context.local(time_s), actor, action, badges.get(key or b""), key.hex() if key else None, detail
        )
        for number, (time_s, actor, action, key, detail) in rows.items()
    ]

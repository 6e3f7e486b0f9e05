"""The list of IDs whose holders agreed to have their face learned, and from when to when."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from central.privacy import ledger
from central.privacy.audit import AuditContext
from central.privacy.hashing import site_hasher
from central.privacy.subjects import NotFoundError
from central.privacy.tombstones import was_erased
from central.roster.periods import FOREVER_S
from central.store import consents as store
from central.store.consents import ConsentRow
from central.store.database import mark_decided, transaction
from central.store.decisions import mark_removed
from central.store.erasure import erased_spans, finish_entries
from protocol.errors import InputError

LAST_DAY = date(9000, 1, 1)  # lists write 9999-12-31 for no end, and that has no next day


@dataclass(frozen=True)
class Consent:
    id: str
    name: str
    since: datetime
    until: datetime | None
    active: bool


@dataclass(frozen=True)
class Grant:
    """A consent to record. With no start it runs from today, and with no end until it is withdrawn.

    In a list, an end of 0 is a refusal.
    """

    badge: str
    since_s: float | None = None
    until_s: float | None = None


def day_start_s(day: date, timezone: ZoneInfo) -> float:
    return max(datetime.combine(day, time(), timezone).timestamp(), 0)


def grant_for_days(badge: str, first: date | None, last: date | None, timezone: ZoneInfo) -> Grant:
    until_s = day_start_s(min(last, LAST_DAY) + timedelta(days=1), timezone) if last else None
    return Grant(badge.strip(), day_start_s(first, timezone) if first else None, until_s)


def list_consents(context: AuditContext, containing: str = "", limit: int = -1, offset: int = 0) -> list[Consent]:
    return [
        Consent(
            badge,
            name,
            context.local(since_s),
            context.local(until_s) if until_s else None,
            since_s <= context.now_s < (until_s or FOREVER_S),
        )
        for (badge, since_s, until_s), name in store.named_consents(context.db, containing, limit, offset)
    ]


def add(context: AuditContext, grant: Grant) -> None:
    """Record one consent. It may follow a withdrawal or an erasure."""
    since_s = _start_s(context, grant)
    if not grant.badge:
        raise InputError("Give the ID whose holder consents.")
    if _end_s(grant) <= since_s:
        raise InputError("The consent would end before it starts. Check both dates.")
    with transaction(context.db):
        store.put_consent(context.db, ConsentRow(grant.badge, since_s, grant.until_s))
        context.record("consent", grant.badge, f"from {context.local(since_s).date()}")
        mark_decided(context.db)


def add_list(context: AuditContext, grants: Iterable[Grant]) -> tuple[int, int]:
    """Record what a list changes, all or none. Return how many rows changed something and how many were refused.

    An old list must not undo a withdrawal or an erasure, so after one only a row with a later date counts.
    """
    changed = refused = 0
    with transaction(context.db):
        for grant in sorted(grants, key=lambda grant: -_end_s(grant)):  # of two rows for one ID, the shorter wins
            if grant.until_s == 0:
                changed += _withdraw(context, grant.badge)
            elif _end_s(grant) > context.now_s and _overruled(context, grant):
                refused += 1
            elif change := _change(context, grant):
                add(context, change)
                changed += 1
    return changed, refused


def withdraw(context: AuditContext, badge: str) -> None:
    """End the ID's consents now, and forget its profile."""
    if context.policy.privacy.learn != "listed":
        raise InputError(
            'This site has learn = "everyone", so a withdrawal would change nothing. Set learn = "listed".'
        )
    if not _withdraw(context, badge):
        raise NotFoundError("That ID has no consent to withdraw. Spell it as the consent list does.")


def _withdraw(context: AuditContext, badge: str) -> bool:
    hasher = site_hasher(context.db)
    with transaction(context.db):
        if ended := store.end_consents(context.db, badge, context.now_s):
            mark_removed(context.db)
            context.record("withdraw", badge)
            name = ledger.append(context.folder, ledger.WithdrawalEntry(hasher.key, hasher(badge), context.now_s))
            finish_entries(context.db, {name})
    return ended


def _start_s(context: AuditContext, grant: Grant) -> float:
    today_s = day_start_s(context.local(context.now_s).date(), context.policy.timezone)
    return today_s if grant.since_s is None else grant.since_s


def _overruled(context: AuditContext, grant: Grant) -> bool:
    db = context.db
    if store.withdrawn_since(db, grant.badge, grant.since_s or 0):
        return True
    if grant.since_s is None:
        return bool(erased_spans(db, site_hasher(db)(grant.badge)))
    return was_erased(db, grant.badge, grant.since_s)


def _change(context: AuditContext, grant: Grant) -> Grant | None:
    """What a row adds to the record, if anything. A row with no start speaks of the consent that is running."""
    stored = store.consents_of(context.db, grant.badge)
    if grant.since_s is not None:
        recorded = (grant.badge, grant.since_s, grant.until_s) in stored
        return None if recorded or was_erased(context.db, grant.badge, grant.since_s) else grant
    running = next((row for row in stored if row.since_s < context.now_s < (row.until_s or FOREVER_S)), None)
    if running is None:
        return grant if _end_s(grant) > context.now_s else None
    until_s = None if grant.until_s is None else max(grant.until_s, context.now_s)
    return None if until_s == running.until_s else Grant(grant.badge, running.since_s, until_s)


def _end_s(grant: Grant) -> float:
    return FOREVER_S if grant.until_s is None else grant.until_s

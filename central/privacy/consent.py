"""Record whose holders agreed to have their face learned, and from when to when."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from central.config.policy import Policy
from central.privacy import ledger
from central.privacy.audit import AuditContext
from central.privacy.consent_list import Grant, read_consent_list
from central.privacy.hashing import site_hasher
from central.privacy.subjects import NotFoundError
from central.privacy.tombstones import was_erased
from central.roster.periods import FOREVER_S, BadgePeriod, ConsentRegister, ConsentRow, HolderKey
from central.roster.uploads import Outcome, Upload, UploadedRow, check_spelling
from central.store import consents as store
from central.store.database import mark_decided, transaction
from central.store.decisions import mark_removed
from central.store.erasure import finish_entries
from central.store.roster import checked_id, holder_name, period_at, periods_of, roster_rows, site_badges
from formats.tables.cells import key
from protocol.errors import InputError

LAST_DAY = date(9000, 1, 1)  # lists write 9999-12-31 for no end, and that has no next day


@dataclass(frozen=True)
class Consent:
    id: str
    name: str
    since: datetime
    until: datetime | None
    active: bool


def span_of_days(first: date | None, last: date | None, timezone: ZoneInfo) -> tuple[float | None, float | None]:
    """From the start of the first day to the end of the last."""
    until_s = _day_start_s(min(last, LAST_DAY) + timedelta(days=1), timezone) if last else None
    return _day_start_s(first, timezone) if first else None, until_s


def grant_for_days(badge: str, first: date | None, last: date | None, timezone: ZoneInfo) -> Grant:
    return Grant(badge.strip(), *span_of_days(first, last, timezone))


def list_consents(context: AuditContext, containing: str = "", limit: int = -1, offset: int = 0) -> list[Consent]:
    found = store.named_consents(context.db, containing, limit, offset)
    register = store.load_register(context.db, [row.badge for row, _ in found])
    consents = []
    for row, name in found:
        active = row.since_s <= context.now_s < row.end_s and row in register.valid(register.signer(*row[:2]))
        until = context.local(row.until_s) if row.until_s else None
        consents.append(Consent(row.badge, name, context.local(row.since_s), until, active))
    return consents


def add(context: AuditContext, grant: Grant) -> None:
    """Record one consent, or the last day of the running one. It may follow a withdrawal or an erasure."""
    db = context.db
    with transaction(db):
        _check_spelling(db, [checked_id(grant.badge)])
        register = store.load_register(db, [grant.badge])
        holder = _holder(register, grant, context.now_s)
        rows = _with_grant(context, register.valid(holder), grant)
        if not rows or (grant.until_s is not None and grant.until_s <= (grant.since_s or 0)):
            raise InputError("The consent would end before it starts. Check both dates.")
        _save(context, register, holder, rows)


def import_list(context: AuditContext, path: Path, *, apply: bool = True, ignore: Collection[str] = ()) -> Upload:
    """Record what a list changes, all or none, or only say what it would."""
    found = read_consent_list(path, context.policy.timezone, ignore)
    with transaction(context.db):
        unmatched = _check_spelling(context.db, [grant.badge for grant in found.grants])
        grants = [_from_handover(context, grant) for grant in found.grants]
        outcomes = add_list(context, grants, apply=apply)
    rows = [_described(context, grant, outcomes[grant]) for grant in grants]
    return Upload(found.read, found.ignored, rows, found.skipped, unmatched)


def add_list(context: AuditContext, grants: Sequence[Grant], *, apply: bool = True) -> dict[Grant, Outcome]:
    """One row that says no outweighs any of that person's that say yes."""
    with transaction(context.db):
        register = store.load_register(context.db, [grant.badge for grant in grants])
        by_holder = defaultdict(list)
        rows_of = Counter(grant.badge for grant in grants)
        for grant in grants:
            # Whatever its date, an ID's only row that says no is about whoever holds it now.
            meant = grant if grant.agreed or rows_of[grant.badge] > 1 else Grant(grant.badge, agreed=False)
            by_holder[_holder(register, meant, context.now_s)].append(grant)
        outcomes: dict[Grant, Outcome] = {}
        for holder, own in by_holder.items():
            if all(grant.agreed for grant in own):
                outcomes |= _add_own(context, register, holder, own, apply=apply)
                continue
            running = _has_consent_left(register, holder, context.now_s)
            outcomes |= dict.fromkeys(own, "withdrawn" if running else "declined")
            if running and apply:
                _withdraw(context, register, holder)
            elif apply:
                _remember_refusals(context, own)
    return outcomes


def load_for_footage(db: sqlite3.Connection, path: Path, policy: Policy) -> list[str]:
    """Record a list for an offline run, where a consent with no start covers all the footage. Return any notes."""
    if policy.privacy.learn != "listed":
        raise InputError(f'{path} would be ignored, as the site has learn = "everyone". Set learn = "listed".')
    grants = read_consent_list(path, policy.timezone).grants
    unmatched = _check_spelling(db, [grant.badge for grant in grants])
    dated = [replace(grant, since_s=grant.since_s or 0) for grant in grants]
    add_list(AuditContext(db, Path(), policy, "run", datetime.now(policy.timezone).timestamp()), dated)
    return [f"IDs in {path} that are in no log: {len(unmatched)}."] if unmatched else []


def withdraw(context: AuditContext, badge: str, held_s: float | None = None) -> None:
    """End the consents of whoever holds the ID, or held it at `held_s`, and forget their profile."""
    if context.policy.privacy.learn != "listed":
        raise InputError(
            'This site has learn = "everyone", so a withdrawal would change nothing. Set learn = "listed".'
        )
    with transaction(context.db):
        register = store.load_register(context.db, [checked_id(badge)])
        holder = register.holder_at(badge, context.now_s if held_s is None else held_s)
        if not _has_consent_left(register, holder, context.now_s):
            raise NotFoundError("That ID's holder has no consent to withdraw. Spell it as the consent list does.")
        _withdraw(context, register, holder)


def end_consents(db: sqlite3.Connection, register: ConsentRegister, holder: HolderKey, time_s: float) -> None:
    running = [row for row in register.consents[holder] if row.end_s > time_s]
    store.put_consents(db, [row._replace(until_s=max(time_s, row.since_s)) for row in running])
    for period, held_s in _last_held(register, holder, time_s).items():
        store.note_refusal(db, period.badge, held_s)
        store.unlink_faces(db, period)
    mark_removed(db)


def _withdraw(context: AuditContext, register: ConsentRegister, holder: HolderKey) -> None:
    hasher = site_hasher(context.db)
    end_consents(context.db, register, holder, context.now_s)
    for period, held_s in _last_held(register, holder, context.now_s).items():
        context.record("withdraw", period.badge, held_s=held_s)
        entry = ledger.WithdrawalEntry(hasher.key, hasher(period.badge), held_s)
        finish_entries(context.db, [ledger.append(context.folder, entry)])


def _remember_refusals(context: AuditContext, grants: Sequence[Grant]) -> None:
    """A dated no outlasts an older list's yes, even where it has no consent to end."""
    for grant in grants:
        if grant.since_s and not grant.agreed:
            store.note_refusal(context.db, grant.badge, min(grant.since_s, context.now_s))


def _last_held(register: ConsentRegister, holder: HolderKey, time_s: float) -> dict[BadgePeriod, float]:
    """A withdrawal is dated within its holder's time with each ID, so that it is not taken for another holder's."""
    times_s = {period: min(time_s, period.until_s - 1) for period in register.periods[holder]}
    return {
        period: held_s
        for period, held_s in times_s.items()
        if period.since_s <= held_s or register.signer(period.badge, held_s) == holder
    }


def _from_handover(context: AuditContext, grant: Grant) -> Grant:
    """Someone may sign while the card is still another's. The name in the row then says whose consent it is."""
    if grant.since_s is None or not grant.name:
        return grant
    periods = [period for period in periods_of(context.db, grant.badge) if grant.since_s < period.until_s]
    named = (period for period in periods if key(holder_name(context.db, period)) == key(grant.name))
    return replace(grant, since_s=max(grant.since_s, next(named, periods[0]).since_s))


def _holder(register: ConsentRegister, grant: Grant, now_s: float) -> HolderKey:
    if grant.since_s is not None:
        return register.signer(grant.badge, grant.since_s)
    if grant.agreed and grant.until_s is None:
        return register.signer(grant.badge, now_s)
    return register.holder_at(grant.badge, now_s)


def _has_consent_left(register: ConsentRegister, holder: HolderKey, now_s: float) -> bool:
    return any(row.end_s > max(now_s, row.since_s) for row in register.consents[holder])


def _add_own(
    context: AuditContext, register: ConsentRegister, holder: HolderKey, grants: Sequence[Grant], *, apply: bool
) -> dict[Grant, Outcome]:
    """Apply one person's rows. After a withdrawal or an erasure, only a row with a later date gives consent."""
    withdrawn_s = max(register.withdrawals[holder].values(), default=-1)
    stale = {
        grant
        for grant in grants
        if (grant.since_s or 0) <= max(withdrawn_s, register.withdrawn_s.get(grant.badge, -1))
        or was_erased(context.db, grant.badge, grant.since_s)
    }
    rows = stored = register.valid(holder)
    for grant in sorted(grants, key=lambda grant: (grant.since_s or 0, -(grant.until_s or FOREVER_S))):
        rows = _ended_by(rows, grant) if grant in stale else _with_grant(context, rows, grant)
    changed = set(rows) != set(stored)
    if changed and apply:
        _save(context, register, holder, rows)
    outcome: Outcome = "unchanged" if not changed else "changed" if stored else "added"
    in_force = any(row.end_s > context.now_s for row in rows)
    return {grant: "left out" if grant in stale and not in_force else outcome for grant in grants}


def _with_grant(context: AuditContext, rows: Sequence[ConsentRow], grant: Grant) -> list[ConsentRow]:
    """One person's consents once another is recorded."""
    new = []
    if grant.since_s is not None:
        new = [ConsentRow(grant.badge, grant.since_s, grant.until_s)]
    elif running := [row for row in rows if row.since_s <= context.now_s < row.end_s]:
        new = [row._replace(until_s=grant.until_s and max(grant.until_s, row.since_s)) for row in running]
    elif (grant.until_s or FOREVER_S) > context.now_s:
        today_s = _day_start_s(context.local(context.now_s).date(), context.policy.timezone)
        new = [ConsentRow(grant.badge, today_s, grant.until_s)]
    return _ended_by(list({row[:2]: row for row in (*rows, *new)}.values()), grant)


def _ended_by(rows: Sequence[ConsentRow], grant: Grant) -> list[ConsentRow]:
    """A last day ends every consent that has begun by then."""
    end_s = grant.until_s or FOREVER_S
    return [row._replace(until_s=end_s) if row.since_s < end_s < row.end_s else row for row in rows]


def _save(context: AuditContext, register: ConsentRegister, holder: HolderKey, rows: Sequence[ConsentRow]) -> None:
    """A withdrawal under one ID voids earlier consents under the others, so a new consent has to lift it."""
    changed = [row for row in rows if row not in register.valid(holder)]
    store.put_consents(context.db, changed)
    for row in changed:
        context.record("consent", row.badge, f"from {context.local(row.since_s).date()}", row.since_s)
        later = {badge for badge, time_s in register.withdrawals[holder].items() if row.since_s <= time_s}
        store.drop_withdrawals(context.db, later - {row.badge})
    mark_decided(context.db)


def _check_spelling(db: sqlite3.Connection, badges: Sequence[str]) -> list[str]:
    """Return the IDs that neither a log nor the roster has. An earlier list's spelling counts where it is longer."""
    seen = site_badges(db)
    unmatched = check_spelling(badges, seen | {row.badge for row in roster_rows(db)})
    check_spelling(badges, seen)  # the roster may have been through the same spreadsheet
    listed = store.consenting_badges(db)
    check_spelling(set(unmatched) - listed, {badge for badge in listed if badge.startswith("0")})
    return unmatched


def _described(context: AuditContext, grant: Grant, outcome: Outcome) -> UploadedRow:
    name = holder_name(context.db, period_at(context.db, grant.badge, grant.since_s or context.now_s))
    since, until = (context.local(time_s) if time_s else None for time_s in (grant.since_s, grant.until_s))
    return UploadedRow(grant.badge, name or grant.name, since, until, outcome)


def _day_start_s(day: date, timezone: ZoneInfo) -> float:
    return max(datetime.combine(day, time(), timezone).timestamp(), 0)

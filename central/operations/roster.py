"""Load the roster file, and edit the roster beside it.

An edit outranks the file's row for the same ID and start. That row is kept, shown beside the edit, and can be put back.
"""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from central.privacy.audit import AuditContext
from central.privacy.subjects import NotFoundError
from central.privacy.tombstones import was_erased, without_erased
from central.roster.file import COLUMNS, holder_key, read_roster, roster_of
from central.roster.periods import RosterRow
from central.roster.uploads import Outcome, Upload, UploadedRow, check_spelling, read_sheet
from central.store import roster as store
from central.store.database import mark_decided, transaction
from central.store.roster import RowKey
from formats.tables.cells import MAX_NAME_CHARACTERS, key, tidy
from protocol.errors import InputError


@dataclass(frozen=True)
class RosterValues:
    name: str
    person: str
    since: datetime | None
    until: datetime | None


@dataclass(frozen=True)
class RosterEntry:
    id: str
    since_s: float  # with the ID, it names the row
    current: RosterValues | None  # None: an operator has removed the file's row
    edited: bool
    in_file: RosterValues | None  # of an edited row: what the roster file says instead, if it has the row


def load_roster(db: sqlite3.Connection, path: Path | None, timezone: ZoneInfo) -> list[str]:
    """Make the roster that of the file and the edits, less the people who were erased. A bad file changes nothing.

    Return the IDs whose row has changed in the file but is overridden by an edit.
    """
    rows = read_roster(path, timezone) if path else []
    with transaction(db):
        in_file = {row[:2]: row for row in without_erased(db, rows)}
        current, before = _current(db), store.overridden_rows(db)
        overridden = {name: in_file.get(name) for name in before if in_file.get(name) != current.get(name)}
        store.set_overridden_rows(db, overridden)
        names = (in_file.keys() | current.keys()) - overridden.keys()
        if changes := {name: in_file.get(name) for name in names if in_file.get(name) != current.get(name)}:
            store.set_rows(db, changes)
            mark_decided(db)
    return sorted({name[0] for name, row in overridden.items() if row != before[name]})


def list_roster(
    context: AuditContext, containing: str = "", limit: int | None = None, offset: int = 0
) -> list[RosterEntry]:
    """The rows whose ID, name or person contains a text. Edits that differ from a row of the file come first."""
    current, overridden = _current(context.db), store.overridden_rows(context.db)
    every = {name: row for name, row in overridden.items() if row} | current
    text = key(containing)
    names = [name for name, row in every.items() if not text or text in key(f"{row.badge} {row.name} {row.holder}")]
    names.sort(key=lambda name: (overridden.get(name) is None, name))
    return [
        RosterEntry(
            *name, _values(context, current.get(name)), name in overridden, _values(context, overridden.get(name))
        )
        for name in names[offset:][:limit]
    ]


def put_row(context: AuditContext, row: RosterRow, replaces_s: float | None = None) -> None:
    """Add a row, or change the ID's row that starts at `replaces_s`. A later start than an ID's last is a reissue."""
    name, holder = (tidy(text)[:MAX_NAME_CHARACTERS] for text in (row.name, row.holder))
    row = row._replace(badge=store.checked_id(row.badge.strip()), name=name, holder=holder_key(holder))
    if row.until_s is not None and row.until_s <= row.since_s:
        raise InputError("The last day is before the first. Check both dates.")
    with transaction(context.db):
        taken = _current(context.db).get(row[:2])
        if taken is None:
            check_spelling([row.badge], store.site_badges(context.db))
        elif taken != row and replaces_s != row.since_s:
            raise InputError("That ID has a row from that day already. Edit it, or give the day of the reissue.")
        if was_erased(context.db, row.badge, row.since_s):
            raise InputError("Whoever held that ID then has been erased. Give a first day after the erasure.")
        replaced = {} if replaces_s is None else {(row.badge, replaces_s): None}
        _edit(context, {**replaced, row[:2]: row})


def remove_row(context: AuditContext, badge: str, since_s: float) -> None:
    with transaction(context.db):
        _edit(context, {(badge, since_s): None})


def revert_row(context: AuditContext, badge: str, since_s: float) -> None:
    """Drop an edit, so that the row is the roster file's again."""
    with transaction(context.db):
        overridden = store.overridden_rows(context.db)
        if (badge, since_s) not in overridden:
            raise NotFoundError("That row has no edit to undo.")
        _edit(context, {(badge, since_s): overridden[badge, since_s]})


def import_roster(context: AuditContext, path: Path, *, apply: bool = True) -> Upload:
    """Record a table's rows as edits, or only say what that would change. Rows that it leaves out stay."""
    sheet = read_sheet(path, COLUMNS)
    if not (rows := roster_of(sheet.rows, context.policy.timezone)):
        raise InputError(f"{path}: no row has an ID. Put one ID in each row below the header.")
    with transaction(context.db):
        unmatched = check_spelling((row.badge for row in rows), store.site_badges(context.db))
        current = _current(context.db)
        kept = {row[:2]: row for row in without_erased(context.db, rows)}
        if apply:
            _edit(context, kept)
    described = [
        UploadedRow(row.badge, row.name, *_days(context, row), _outcome(current.get(row[:2]), kept.get(row[:2])))
        for row in rows
    ]
    return Upload(sheet.read, sheet.others, described, len(sheet.rows) - len(rows), unmatched)


def _edit(context: AuditContext, rows: Mapping[RowKey, RosterRow | None]) -> None:
    current, overridden = _current(context.db), store.overridden_rows(context.db)
    changes = {name: row for name, row in rows.items() if row != current.get(name)}
    for name, row in changes.items():
        if overridden.setdefault(name, current.get(name)) == row:
            del overridden[name]
        badge, since_s = name
        context.record("edit roster", badge, "removed" if row is None else _outcome(current.get(name), row), since_s)
    if changes:
        store.set_overridden_rows(context.db, overridden)
        store.set_rows(context.db, changes)
        mark_decided(context.db)


def _current(db: sqlite3.Connection) -> dict[RowKey, RosterRow]:
    return {row[:2]: row for row in store.roster_rows(db)}


def _outcome(before: RosterRow | None, after: RosterRow | None) -> Outcome:
    if after is None:
        return "left out"
    return "added" if before is None else "unchanged" if before == after else "changed"


def _values(context: AuditContext, row: RosterRow | None) -> RosterValues | None:
    return RosterValues(row.name, row.holder, *_days(context, row)) if row else None


def _days(context: AuditContext, row: RosterRow) -> tuple[datetime | None, datetime | None]:
    return context.local(row.since_s) if row.since_s else None, context.local(row.until_s) if row.until_s else None

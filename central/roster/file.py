"""Read the roster file, which names IDs, groups a person's IDs and dates reissued cards, into central's store."""

import sqlite3
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from central.privacy.tombstones import was_erased
from central.store.database import mark_decided, transaction
from formats.tables.cells import MAX_NAME_CHARACTERS, NOBODY, tidy
from formats.tables.header import CARD_NAMES, PERSON_NAMES, Columns
from formats.tables.table import Row, read_table
from formats.tables.times import read_spans
from protocol.errors import InputError

COLUMNS = Columns(
    {
        "id": (*CARD_NAMES, "id", *PERSON_NAMES),
        "name": ("name", "full name", "display name", "cardholder", "cardholder name", "employee name", "nom"),
        "first name": ("first name", "given name", "forename", "vorname", "prénom"),
        "last name": ("last name", "family name", "surname", "nachname"),
        "person": ("person", "holder", *PERSON_NAMES),
        "from": (
            "from",
            "since",
            "valid from",
            "issued",
            "issue date",
            "issued on",
            "start",
            "start date",
            "gültig ab",
        ),
        "until": ("until", "to", "valid until", "valid to", "returned", "expires", "expiry", "end", "end date"),
    },
    required=["id"],
    advice="Head the columns id, name, person, from and until",
)


class RosterRow(NamedTuple):
    """One ID in one person's hands."""

    badge: str
    since_s: float
    until_s: float | None
    name: str
    holder: str


def load_roster(db: sqlite3.Connection, path: Path | None, timezone: ZoneInfo) -> None:
    """Make the store's roster that of the file, less the people who were erased. A bad file changes nothing."""
    issues = read_roster(path, timezone) if path else []
    with transaction(db):
        kept = {issue for issue in issues if not was_erased(db, issue.badge, issue.since_s)}
        if kept != {RosterRow(*row) for row in db.execute("SELECT badge, since_s, until_s, name, holder FROM roster")}:
            db.execute("DELETE FROM roster")
            db.executemany("INSERT INTO roster VALUES (?, ?, ?, ?, ?)", kept)
            mark_decided(db)


def read_roster(path: Path, timezone: ZoneInfo) -> list[RosterRow]:
    """Only the `person` column groups IDs, because two people can share a name."""
    rows = [row for row in read_table(path, COLUMNS) if not NOBODY.fullmatch(row.id())]
    issues: dict[tuple[str, float], RosterRow] = {}
    for row, (since_s, until_s) in zip(rows, read_spans(rows, "from", "until", timezone), strict=True):
        issue = RosterRow(row.id(), since_s or 0.0, until_s, _name(row), _holder(row))
        if until_s is not None and until_s <= issue.since_s:
            raise InputError(f"{row.place}: `until` is before `from`. Correct the dates.")
        if issues.setdefault((issue.badge, issue.since_s), issue) != issue:
            raise InputError(
                f"{row.place}: an earlier row has this ID too. If it was reissued, give the date in `from`."
            )
    return list(issues.values())


def _name(row: Row) -> str:
    name = f"{row['first name']} {row['last name'] or row['name']}" if row["first name"] else row["name"]
    return tidy(name or row["last name"] or row["person"])[:MAX_NAME_CHARACTERS]


def _holder(row: Row) -> str:
    holder = row.id("person").casefold()
    return "" if NOBODY.fullmatch(holder) else holder

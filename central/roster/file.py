"""Read a roster file, which names IDs, groups a person's IDs and dates reissued cards."""

from collections.abc import Iterable
from pathlib import Path
from zoneinfo import ZoneInfo

from central.roster.periods import RosterRow
from central.roster.uploads import read_sheet
from formats.tables.cells import MAX_NAME_CHARACTERS, NOBODY, tidy
from formats.tables.header import CARD_NAMES, PERSON_NAMES, Columns
from formats.tables.table import Row
from formats.tables.times import read_spans
from protocol.errors import InputError

COLUMNS = Columns(
    {
        "id": (*CARD_NAMES, "id", *PERSON_NAMES),
        "name": (
            *("name", "full name", "display name", "cardholder", "cardholder name", "employee name", "holder name"),
            *("person name", "user name", "nom"),
        ),
        "first name": ("first name", "given name", "forename", "vorname", "prénom"),
        "last name": ("last name", "family name", "surname", "nachname"),
        "person": ("person", "holder", *PERSON_NAMES),
        "from": (
            *("from", "since", "valid from", "valid since", "issued", "issue date", "issued on", "date issued"),
            *("start", "start date", "activation date", "gültig ab", "gültig von"),
        ),
        "until": (
            *("until", "to", "valid until", "valid to", "returned", "date returned", "expires", "expiry"),
            *("expiry date", "expiration", "expiration date", "deactivation date", "end", "end date", "gültig bis"),
        ),
    },
    required=["id"],
    advice="Head the columns id, name, person, from and until",
)


def read_roster(path: Path, timezone: ZoneInfo) -> list[RosterRow]:
    return roster_of(read_sheet(path, COLUMNS).rows, timezone)


def roster_of(table: Iterable[Row], timezone: ZoneInfo) -> list[RosterRow]:
    """Only the `person` column groups IDs, because two people can share a name."""
    rows = [row for row in table if not NOBODY.fullmatch(row.id())]
    entries: dict[tuple[str, float], RosterRow] = {}
    for row, (since_s, until_s) in zip(rows, read_spans(rows, "from", "until", timezone), strict=True):
        entry = RosterRow(row.id(), since_s or 0.0, until_s, _name(row), holder_key(row.id("person")))
        if until_s is not None and until_s <= entry.since_s:
            raise InputError(f"{row.place}: `until` is before `from`. Correct the dates.")
        if entries.setdefault((entry.badge, entry.since_s), entry) != entry:
            raise InputError(
                f"{row.place}: an earlier row has this ID too. If it was reissued, give the date in `from`."
            )
    return list(entries.values())


def _name(row: Row) -> str:
    name = f"{row['first name']} {row['last name'] or row['name']}" if row["first name"] else row["name"]
    return tidy(name or row["last name"] or row["person"])[:MAX_NAME_CHARACTERS]


def holder_key(person: str) -> str:
    return "" if NOBODY.fullmatch(person) else person.casefold()

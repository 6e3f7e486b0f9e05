"""Read a list of people with every one of its columns, and describe what applying it would do."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import Literal

from formats.tables.cells import key
from formats.tables.header import Columns
from formats.tables.table import Row, Table, read_table
from formats.tables.text import open_file
from protocol.errors import InputError

# "left out": the person has withdrawn or been erased since the row's date. "declined": a no that ends no consent.
Outcome = Literal["added", "changed", "unchanged", "withdrawn", "declined", "left out"]
MOST_NAMED = 5


@dataclass(frozen=True)
class UploadedRow:
    id: str
    name: str
    since: datetime | None
    until: datetime | None
    outcome: Outcome


@dataclass(frozen=True)
class Upload:
    read: dict[str, str]  # each heading that was read, and the column that it was read as
    ignored: list[str]  # the other headings
    rows: list[UploadedRow]
    skipped: int  # rows with no ID
    unmatched: list[str]  # IDs that the site has not seen

    def count(self, *outcomes: Outcome) -> int:
        return sum(row.outcome in outcomes for row in self.rows)


@dataclass(frozen=True)
class Sheet:
    """A table whose rows have each known column under its own name, and every other under its heading."""

    read: dict[str, str]
    others: list[str]
    rows: list[Row]


def read_sheet(path: Path, columns: Columns) -> Sheet:
    with open_file(path) as file:
        width = Table(path, file, columns).picker.width
        places = {f"column {place}": (f"column {place}", place) for place in range(1, width + 1)}
        every = Columns({**columns.names, **places}, columns.required, columns.advice)
        file.seek(0)
        headings = Table(path, file, every).picker.headings
    others: dict[str, str] = {}
    for place in (place for place in places if place in headings):
        heading = headings[place].strip()
        repeated = heading in (*others.values(), *columns.names)
        others[place] = f"{heading} ({place})" if repeated else heading or place
    rows = [
        Row(
            row.place,
            {others.get(name, name): cell for name, cell in row.cells.items() if name in others or name not in places},
        )
        for row in read_table(path, every)
    ]
    return Sheet({headings[name]: name for name in columns.names if name in headings}, list(others.values()), rows)


def read_titles(path: Path, sheet: Sheet) -> list[str]:
    """The first cell of each row above the header."""
    rows = read_table(path, Columns({"first": (1,)}, ["first"]))
    return [row["first"] for row in takewhile(lambda row: row.place != sheet.rows[0].place, rows)][:-1]


def check_spelling(badges: Iterable[str], known: Collection[str]) -> list[str]:
    """Return the IDs that are not known. Refuse any that differ from a known one only as a spreadsheet changes them."""
    unknown = [badge for badge in dict.fromkeys(badges) if badge not in known]
    spellings = defaultdict(list)
    for badge in known if unknown else ():
        spellings[_bare(badge)].append(badge)
    if pairs := [
        f"{badge} for {' or '.join(sorted(alike))}" for badge in unknown if (alike := spellings[_bare(badge)])
    ]:
        more = f" and {len(pairs) - MOST_NAMED} more" if len(pairs) > MOST_NAMED else ""
        raise InputError(
            f"Nothing was recorded, as the site spells IDs otherwise: this has {', '.join(pairs[:MOST_NAMED])}{more}. "
            "A spreadsheet drops leading zeros unless the column is formatted as text."
        )
    return unknown


def _bare(badge: str) -> str:
    return key(badge).lstrip("0")

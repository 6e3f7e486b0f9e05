"""Read a site's consent list."""

import sqlite3
from pathlib import Path
from zoneinfo import ZoneInfo

from central.config.policy import Policy
from central.privacy.consent import Grant
from central.store.consents import ConsentRow, put_consent
from formats.tables.header import CARD_NAMES, PERSON_NAMES, Columns
from formats.tables.table import Row, Table, read_table
from formats.tables.text import open_file
from formats.tables.times import read_spans
from protocol.errors import InputError

COLUMNS = Columns(
    {
        "id": (*CARD_NAMES, "id", *PERSON_NAMES),
        "from": ("from", "since", "valid from", "start", "start date", "consent date", "signed on", "signed", "date"),
        "until": ("until", "to", "valid until", "valid to", "expires", "expiry", "end", "end date"),
        "withdrawn": ("withdrawn", "withdrawn on", "withdrawal date", "revoked", "revoked on"),
        "consent": ("consent", "consents", "consented", "consent given", "agreed", "opt in", "status", "einwilligung"),
    },
    required=["id"],
    advice="Head the columns id, from and until",
)
YES = {"yes", "y", "true", "1", "x", "given", "granted", "active", "ja", "oui"}
NO = {"no", "n", "false", "0", "refused", "declined", "withdrawn", "revoked", "nein", "non", ""}


def load_for_footage(db: sqlite3.Connection, path: Path, policy: Policy) -> None:
    """Record a list for an offline run, where a consent with no start covers all the footage.

    One row that says no outweighs any that say yes.
    """
    if policy.privacy.learn != "listed":
        raise InputError(f'{path} would be ignored, as the site has learn = "everyone". Set learn = "listed".')
    grants = read_grants(path, policy.timezone)
    refused = {grant.badge for grant in grants if grant.until_s == 0}
    for grant in grants:
        if grant.badge not in refused:
            put_consent(db, ConsentRow(grant.badge, grant.since_s or 0, grant.until_s))


def read_grants(path: Path, timezone: ZoneInfo) -> list[Grant]:
    """A row that says no, or gives a day of withdrawal, becomes a consent that has ended."""
    rows = [row for row in read_table(path, COLUMNS) if row.id()]
    if not rows:
        raise InputError(f"{path}: no row has an ID. Put one ID in each row below the header.")
    asked = any(row["consent"] for row in rows)
    if not asked and (heading := _consent_heading(path)):
        raise InputError(f"{path}: the column {heading!r} is empty. Write yes in it for each holder who has agreed.")
    grants = []
    for row, (since_s, until_s) in zip(rows, read_spans(rows, "from", "until", timezone), strict=True):
        if since_s is not None and until_s is not None and until_s <= since_s:
            raise InputError(f"{row.place}: `until` is before `from`. Correct the dates.")
        agrees = row["withdrawn"].casefold() in ("", "no", "false", "0") and (not asked or _says_yes(row))
        grants.append(Grant(row.id(), since_s, until_s) if agrees else Grant(row.id(), until_s=0))
    return grants


def _consent_heading(path: Path) -> str | None:
    with open_file(path) as file:
        return Table(path, file, COLUMNS).picker.headings.get("consent")


def _says_yes(row: Row) -> bool:
    answer = row["consent"].casefold()
    if answer not in YES | NO:
        raise InputError(f"{row.place}: `consent` is {row['consent']!r}. Write yes or no, and any date under `from`.")
    return answer in YES

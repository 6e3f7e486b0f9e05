"""Work out whom an ID stands for: one holder's time with it, and the other IDs of that person."""

import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import itemgetter

from central.privacy.removal import listed
from protocol.errors import InputError

ISSUES_SQL = "SELECT value ->> 0 AS badge, value ->> 1 AS since_s, value ->> 2 AS until_s FROM json_each(:issues)"
FOREVER_S = 2.0**40


class NotFoundError(InputError):
    """Central holds nothing by that name."""


@dataclass(frozen=True, order=True)
class BadgePeriod:
    """One holder's time with one ID."""

    badge: str
    since_s: float = 0
    until_s: float = FOREVER_S


def packed(issues: Iterable[BadgePeriod]) -> dict[str, str]:
    """The parameter of ISSUES_SQL."""
    return {"issues": listed((issue.badge, issue.since_s, issue.until_s) for issue in issues)}


def during(table: str, time: str = "since_s") -> str:
    """SQL for the rows of a table that belong to any of the packed issues."""
    return f"""({ISSUES_SQL}) AS issues CROSS JOIN {table} ON {table}.badge = issues.badge
               AND {table}.{time} >= issues.since_s AND {table}.{time} < issues.until_s"""


def holder_name_sql(badge: str, time: str) -> str:
    """SQL for the name of whoever held an ID at a time, or an empty text."""
    return f"""coalesce((SELECT r.name FROM roster AS r WHERE r.badge = {badge} AND r.since_s <= {time}
                         AND coalesce({time} < r.until_s, 1) ORDER BY r.since_s DESC), '')"""


def issues_of(db: sqlite3.Connection, badge: str) -> list[BadgePeriod]:
    """Divide all time among the ID's holders, oldest first."""
    starts = [next(run)[0] for _, run in groupby(_holders(db, badge), key=itemgetter(1))]
    return [BadgePeriod(badge, *span) for span in pairwise([0, *starts[1:], FOREVER_S])]


def _holders(db: sqlite3.Connection, badge: str) -> Iterator[tuple[float, tuple[str, str] | None]]:
    """Who held an ID from each date on. Use outside the roster's dates is that of an unnamed holder: None."""
    rows = db.execute("SELECT * FROM roster WHERE badge = ? ORDER BY since_s DESC", (badge,)).fetchall()
    dates = {0, FOREVER_S, *(row[edge] for row in rows for edge in ("since_s", "until_s") if row[edge])}
    used = f"SELECT 1 FROM {during('signals', 'start_s')} UNION ALL SELECT 1 FROM {during('identities')}"
    for since_s, until_s in pairwise(sorted(dates)):
        if current := [row for row in rows if row["since_s"] <= since_s < (row["until_s"] or FOREVER_S)]:
            yield since_s, (current[0]["name"], current[0]["holder"])
        elif db.execute(used, packed([BadgePeriod(badge, since_s, until_s)])).fetchone():
            yield since_s, None


def issue_at(db: sqlite3.Connection, badge: str, time_s: float) -> BadgePeriod:
    return next(issue for issue in issues_of(db, badge) if time_s < issue.until_s)


def require_known(db: sqlite3.Connection, badge: str) -> None:
    tables = ("identities", "signals", "roster", "consents", "keepsakes")
    if not any(db.execute(f"SELECT 1 FROM {table} WHERE badge = ?", (badge,)).fetchone() for table in tables):
        raise NotFoundError("Central holds nothing about that ID. Spell it as the badge log does, leading zeros too.")


def find_subject(db: sqlite3.Connection, badge: str, held_s: float | None) -> list[BadgePeriod]:
    """Return every issue of the person who held `badge` at `held_s`, which only a reissued card needs."""
    require_known(db, badge)
    if held_s is None and len(issues_of(db, badge)) > 1:
        raise InputError("That ID has had several holders. Choose one with --held-on; `doorsight who` lists them.")
    return same_person(db, issue_at(db, badge, held_s or 0))


def same_person(db: sqlite3.Connection, issue: BadgePeriod) -> list[BadgePeriod]:
    """Follow the roster's holders and the learned links from one issue to all of that person's."""
    found = [issue]
    for known in found:
        others = {issue_at(db, *row) for row in _siblings(db, known)}
        found.extend(sorted(others.difference(found)))
    return found


def _siblings(db: sqlite3.Connection, issue: BadgePeriod) -> list[sqlite3.Row]:
    return db.execute(
        f"""SELECT badge, since_s FROM roster WHERE holder != '' AND holder IN (SELECT holder FROM {during("roster")})
            UNION SELECT badge, since_s FROM identities WHERE person IN (SELECT person FROM {during("identities")})""",
        packed([issue]),
    ).fetchall()

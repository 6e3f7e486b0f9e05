"""The stored roster: who held each ID when, and which rows of other tables belong to a holder."""

import sqlite3
from collections.abc import Iterable
from itertools import groupby, pairwise

from central.roster.periods import FOREVER_S, BadgePeriod, RosterRow, divide
from central.store.lists import listed

PERIODS_SQL = "SELECT value ->> 0 AS badge, value ->> 1 AS since_s, value ->> 2 AS until_s FROM json_each(:periods)"
ROWS_SQL = "SELECT badge, since_s, until_s, name, holder FROM roster"


def packed(periods: Iterable[BadgePeriod]) -> dict[str, str]:
    """The parameter of PERIODS_SQL and `during`."""
    return {"periods": listed((period.badge, period.since_s, period.until_s) for period in periods)}


def during(table: str, time: str = "since_s") -> str:
    """SQL for the rows of a table that belong to any of the packed periods."""
    return f"""({PERIODS_SQL}) AS periods CROSS JOIN {table} ON {table}.badge = periods.badge
               AND {table}.{time} >= periods.since_s AND {table}.{time} < periods.until_s"""


def holder_name_sql(badge: str, time: str) -> str:
    """SQL for the name of whoever held an ID at a time, or an empty text."""
    return f"""coalesce((SELECT r.name FROM roster AS r WHERE r.badge = {badge} AND r.since_s <= {time}
                         AND coalesce({time} < r.until_s, 1) ORDER BY r.since_s DESC), '')"""


def roster_rows(db: sqlite3.Connection) -> list[RosterRow]:
    return [RosterRow(*row) for row in db.execute(ROWS_SQL)]


def replace_roster(db: sqlite3.Connection, rows: Iterable[RosterRow]) -> None:
    db.execute("DELETE FROM roster")
    db.executemany("INSERT INTO roster (badge, since_s, until_s, name, holder) VALUES (?, ?, ?, ?, ?)", rows)


def periods_of(db: sqlite3.Connection, badge: str) -> list[BadgePeriod]:
    """Divide all time among the ID's holders, oldest first. Use outside the roster's dates is an unnamed holder's."""
    rows = [RosterRow(*row) for row in db.execute(f"{ROWS_SQL} WHERE badge = ?", (badge,))]
    held = [(period, row) for period, row in divide(badge, rows) if row or _was_used(db, period)]
    runs = groupby(held, key=lambda each: each[1] and (each[1].name, each[1].holder))
    starts = [next(run)[0].since_s for _, run in runs]
    return [BadgePeriod(badge, *span) for span in pairwise([0, *starts[1:], FOREVER_S])]


def period_at(db: sqlite3.Connection, badge: str, time_s: float) -> BadgePeriod:
    return next(period for period in periods_of(db, badge) if time_s < period.until_s)


def holder_name(db: sqlite3.Connection, period: BadgePeriod) -> str:
    return str(db.execute(f"SELECT coalesce(max(name), '') FROM {during('roster')}", packed([period])).fetchone()[0])


def is_known(db: sqlite3.Connection, badge: str) -> bool:
    tables = ("identities", "signals", "roster", "consents", "retained_tracks")
    return any(db.execute(f"SELECT 1 FROM {table} WHERE badge = ?", (badge,)).fetchone() for table in tables)


def sibling_periods(db: sqlite3.Connection, period: BadgePeriod) -> set[BadgePeriod]:
    """The periods that the roster or a learned link gives to the same person."""
    rows = db.execute(
        f"""SELECT badge, since_s FROM roster WHERE holder != '' AND holder IN (SELECT holder FROM {during("roster")})
            UNION SELECT badge, since_s FROM identities WHERE person IN (SELECT person FROM {during("identities")})""",
        packed([period]),
    )
    return {period_at(db, *row) for row in rows.fetchall()}


def _was_used(db: sqlite3.Connection, period: BadgePeriod) -> bool:
    query = f"SELECT 1 FROM {during('signals', 'start_s')} UNION ALL SELECT 1 FROM {during('identities')}"
    return db.execute(query, packed([period])).fetchone() is not None

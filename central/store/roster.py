"""The stored roster: who held each ID when, and which rows of other tables belong to a holder."""

import sqlite3
from collections.abc import Iterable
from itertools import groupby, pairwise

from central.roster.periods import FOREVER_S, BadgePeriod, HolderKey, RosterRow, divide
from central.store.lists import among, column, listed
from protocol.errors import InputError

PERIODS_SQL = "SELECT value ->> 0 AS badge, value ->> 1 AS since_s, value ->> 2 AS until_s FROM json_each(:periods)"
ROW_COLUMNS = "badge, since_s, until_s, name, holder"
SOUND_ID_SQL = "badge != '' AND NOT instr(CAST(badge AS BLOB), x'00')"  # see checked_id
RowKey = tuple[str, float]  # a row's ID and start


def checked_id(badge: str) -> str:
    """SQLite's JSON ends a text at a NUL, so such an ID would stand for another."""
    if not badge or any(character == "\0" or "\ud800" <= character <= "\udfff" for character in badge):
        raise InputError("That is not an ID: it is empty or holds a broken character. Type it as the badge log does.")
    return badge


def packed(periods: Iterable[BadgePeriod]) -> dict[str, str]:
    """The parameter of PERIODS_SQL and `during`."""
    return {"periods": listed((checked_id(period.badge), period.since_s, period.until_s) for period in periods)}


def during(table: str, time: str = "since_s") -> str:
    """SQL for the rows of a table that belong to any of the packed periods."""
    return f"""({PERIODS_SQL}) AS periods CROSS JOIN {table} ON {table}.badge = periods.badge
               AND {table}.{time} >= periods.since_s AND {table}.{time} < periods.until_s"""


def holder_name_sql(badge: str, time: str) -> str:
    """SQL for the name of whoever held an ID at a time: the roster's, or else the access system's, or an empty text."""
    dates = f"""SELECT r.since_s AS date_s FROM roster AS r WHERE r.badge = {badge}
                UNION ALL SELECT r.until_s FROM roster AS r WHERE r.badge = {badge}"""
    first = f"coalesce((SELECT max(date_s) FROM ({dates}) WHERE date_s <= {time}), 0)"
    last = f"coalesce((SELECT min(date_s) FROM ({dates}) WHERE date_s > {time}), {FOREVER_S})"
    logged = f"SELECT n.holder_name FROM signals AS n WHERE n.badge = {badge} AND n.badge != '' AND n.holder_name != ''"
    return f"""coalesce(
        (SELECT nullif(r.name, '') FROM roster AS r WHERE r.badge = {badge} AND r.since_s <= {time}
         AND coalesce({time} < r.until_s, 1) ORDER BY r.since_s DESC),
        ({logged} AND n.start_s BETWEEN {first} AND {time} + 60 AND n.start_s < {last} ORDER BY n.start_s DESC),
        ({logged} AND n.start_s > {time} AND n.start_s < {last} ORDER BY n.start_s), '')"""


def holder_name(db: sqlite3.Connection, period: BadgePeriod) -> str:
    """The name at the holder's last signal, or else on their row of the roster."""
    query = """SELECT coalesce(
        (SELECT nullif(name, '') FROM roster WHERE badge = :badge AND since_s < :until_s
         AND coalesce(until_s > :since_s, 1) ORDER BY since_s DESC),
        (SELECT holder_name FROM signals WHERE badge = :badge AND holder_name != ''
         AND start_s >= :since_s AND start_s < :until_s ORDER BY start_s DESC), '')"""
    return str(db.execute(query, vars(period)).fetchone()[0])


def holder_names(db: sqlite3.Connection) -> list[tuple[str, float, str]]:
    """The ID, the start and the name of every holder, by the roster or else by the access system."""
    rows = db.execute(
        """SELECT badge, since_s, name FROM roster WHERE name != ''
           UNION SELECT badge, start_s, holder_name FROM (
               SELECT badge, min(start_s) AS start_s, holder_name FROM signals
               WHERE holder_name != '' AND badge != '' GROUP BY badge, holder_name) AS logged
           WHERE NOT EXISTS (SELECT 1 FROM roster WHERE badge = logged.badge AND name != ''
                             AND since_s <= start_s AND coalesce(start_s < until_s, 1))"""
    )
    return list(map(tuple, rows))


def roster_rows(db: sqlite3.Connection, badges: Iterable[str] | None = None) -> list[RosterRow]:
    """Every row, or those of some IDs and of the other IDs that their holders have had."""
    query = f"SELECT {ROW_COLUMNS} FROM roster"
    if badges is None:
        return [RosterRow(*row) for row in db.execute(query)]
    query += f""" WHERE badge IN (SELECT value FROM json_each(?1) UNION SELECT badge FROM roster
                  WHERE holder IN (SELECT holder FROM roster WHERE badge {among("?1")} AND holder != ''))"""
    return [RosterRow(*row) for row in db.execute(query, (listed(badges),))]


def set_rows(db: sqlite3.Connection, rows: dict[RowKey, RosterRow | None]) -> None:
    """Add or replace rows, and delete those that are None."""
    db.executemany("DELETE FROM roster WHERE badge = ? AND since_s = ?", rows)
    db.executemany(f"INSERT INTO roster ({ROW_COLUMNS}) VALUES (?, ?, ?, ?, ?)", filter(None, rows.values()))


def overridden_rows(db: sqlite3.Connection) -> dict[RowKey, RosterRow | None]:
    """For each row that an operator has edited, the roster file's version of it, if the file has one."""
    rows = db.execute(f"SELECT {ROW_COLUMNS} FROM roster_edits")
    return {row[:2]: None if row["name"] is None else RosterRow(*row) for row in rows}


def set_overridden_rows(db: sqlite3.Connection, rows: dict[RowKey, RosterRow | None]) -> None:
    db.execute("DELETE FROM roster_edits")
    values = (row or (*key, None, None, None) for key, row in rows.items())
    db.executemany(f"INSERT INTO roster_edits ({ROW_COLUMNS}) VALUES (?, ?, ?, ?, ?)", values)


def holders_of(db: sqlite3.Connection, badge: str) -> dict[BadgePeriod, HolderKey]:
    """The ID's holders, oldest first. Time outside the roster's dates is an unnamed holder's only if it was used."""
    rows = db.execute(f"SELECT {ROW_COLUMNS} FROM roster WHERE badge = ?", (badge,))
    divided = divide(badge, [RosterRow(*row) for row in rows])
    held = [
        period for period, holder in divided.items() if holder != period or len(divided) == 1 or _was_used(db, period)
    ]
    firsts = [next(run) for _, run in groupby(held, key=divided.__getitem__)]
    spans = pairwise([0, *(period.since_s for period in firsts[1:]), FOREVER_S])
    return {BadgePeriod(badge, *span): divided[first] for span, first in zip(spans, firsts, strict=True)}


def periods_of(db: sqlite3.Connection, badge: str) -> list[BadgePeriod]:
    return list(holders_of(db, badge))


def period_at(db: sqlite3.Connection, badge: str, time_s: float) -> BadgePeriod:
    return next(period for period in holders_of(db, badge) if time_s < period.until_s)


def same_holder(db: sqlite3.Connection, period: BadgePeriod) -> list[BadgePeriod]:
    """One period of `periods_of`, and then the others that the roster gives to that person."""
    holder = holders_of(db, period.badge)[period]
    badges = sorted({row.badge for row in roster_rows(db, [period.badge])})
    others = [other for badge in badges for other, key in holders_of(db, badge).items() if key == holder]
    return list(dict.fromkeys([period, *others]))


def linked_periods(db: sqlite3.Connection, periods: Iterable[BadgePeriod]) -> set[BadgePeriod]:
    """The periods that have been learned or merged to have the same face as any of these."""
    query = f"SELECT badge, since_s FROM identities WHERE person IN (SELECT person FROM {during('identities')})"
    return {period_at(db, *row) for row in db.execute(query, packed(periods)).fetchall()}


def is_known(db: sqlite3.Connection, badge: str) -> bool:
    tables = ("identities", "signals", "roster", "roster_edits", "consents", "withdrawals", "retained_tracks")
    queries = (f"SELECT 1 FROM {table} WHERE badge = ?" for table in tables)
    return any(db.execute(query, (checked_id(badge),)).fetchone() for query in queries)


def site_badges(db: sqlite3.Connection) -> set[str]:
    """Every ID that has been seen, spelled as the access system spells it."""
    return set(column(db, "SELECT DISTINCT badge FROM signals WHERE badge != '' UNION SELECT badge FROM identities"))


def _was_used(db: sqlite3.Connection, period: BadgePeriod) -> bool:
    query = f"SELECT 1 FROM {during('signals', 'start_s')} UNION ALL SELECT 1 FROM {during('identities')}"
    return db.execute(query, packed([period])).fetchone() is not None

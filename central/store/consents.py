"""The stored consents and withdrawals."""

import sqlite3
from typing import NamedTuple

from central.store.roster import holder_name_sql

# For a row of signals: the start of the row of identities that it counts towards, and whether that may be learned.
PERIOD_SQL = "(SELECT max(since_s) FROM identities AS i WHERE i.badge = signals.badge AND i.since_s <= signals.start_s)"
LEARNABLE_SQL = f"""NOT EXISTS (
    SELECT 1 FROM identities WHERE badge = signals.badge AND since_s = {PERIOD_SQL} AND state = 'unlisted')"""


class ConsentRow(NamedTuple):
    badge: str
    since_s: float
    until_s: float | None


def named_consents(db: sqlite3.Connection, containing: str, limit: int, offset: int) -> list[tuple[ConsentRow, str]]:
    """The consents whose ID or holder's name contains a text, each with that name."""
    issued = "max(consents.since_s, (SELECT min(since_s) FROM roster WHERE badge = consents.badge))"
    rows = db.execute(
        f"""SELECT badge, since_s, until_s, {holder_name_sql("consents.badge", issued)} AS name
           FROM consents WHERE instr(badge, ?1) OR instr(lower(name), lower(?1)) ORDER BY badge, since_s
           LIMIT ?2 OFFSET ?3""",
        (containing, limit, offset),
    )
    return [(ConsentRow(*consent), name) for *consent, name in rows]


def consents_of(db: sqlite3.Connection, badge: str) -> list[ConsentRow]:
    query = "SELECT badge, since_s, until_s FROM consents WHERE badge = ? ORDER BY since_s"
    return [ConsentRow(*row) for row in db.execute(query, (badge,))]


def has_consent(db: sqlite3.Connection, badge: str, at_s: float, now_s: float) -> bool:
    """Whether a consent that is still in force covers a passage at `at_s`."""
    query = "SELECT 1 FROM consents WHERE badge = ? AND since_s <= ? AND coalesce(? < until_s, 1)"
    return db.execute(query, (badge, at_s, now_s)).fetchone() is not None


def put_consent(db: sqlite3.Connection, consent: ConsentRow) -> None:
    db.execute("INSERT OR REPLACE INTO consents (badge, since_s, until_s) VALUES (?, ?, ?)", consent)


def end_consents(db: sqlite3.Connection, badge: str, time_s: float) -> bool:
    """Record a withdrawal and drop the ID's profile. Return whether it had any consent left to end."""
    statement = "UPDATE consents SET until_s = max(?1, since_s) WHERE badge = ?2 AND coalesce(until_s > ?1, 1)"
    if not db.execute(statement, (time_s, badge)).rowcount:
        return False
    db.execute("INSERT OR REPLACE INTO withdrawals (badge, time_s) VALUES (?, ?)", (badge, time_s))
    db.execute("UPDATE retained_tracks SET badge = NULL WHERE badge = ?", (badge,))
    db.execute("DELETE FROM candidates WHERE badge = ?", (badge,))
    return True


def withdrawn_since(db: sqlite3.Connection, badge: str, since_s: float) -> bool:
    query = "SELECT 1 FROM withdrawals WHERE badge = ? AND time_s >= ?"
    return db.execute(query, (badge, since_s)).fetchone() is not None

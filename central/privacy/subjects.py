"""Work out whom an ID stands for: one holder's time with it, and the other IDs of that person."""

import sqlite3

from central.roster.periods import BadgePeriod
from central.store.roster import is_known, period_at, periods_of, sibling_periods
from protocol.errors import InputError


class NotFoundError(InputError):
    """Central holds nothing by that name."""


def require_known(db: sqlite3.Connection, badge: str) -> None:
    if not is_known(db, badge):
        raise NotFoundError("Central holds nothing about that ID. Spell it as the badge log does, leading zeros too.")


def find_subject(db: sqlite3.Connection, badge: str, held_s: float | None) -> list[BadgePeriod]:
    """Return every period of the person who held `badge` at `held_s`, which only a reissued card needs."""
    require_known(db, badge)
    if held_s is None and len(periods_of(db, badge)) > 1:
        raise InputError("That ID has had several holders. Choose one with --held-on; `doorsight who` lists them.")
    return same_person(db, period_at(db, badge, held_s or 0))


def same_person(db: sqlite3.Connection, period: BadgePeriod) -> list[BadgePeriod]:
    """Follow the roster's holders and the learned links from one period to all of that person's."""
    found = [period]
    for known in found:
        found.extend(sorted(sibling_periods(db, known).difference(found)))
    return found

"""Work out whom an ID stands for. The roster says so; a learned link or a merge only suggests other IDs."""

import sqlite3
from collections.abc import Collection, Sequence

from central.roster.periods import BadgePeriod
from central.store.roster import holder_name, holders_of, is_known, linked_periods, period_at, periods_of, same_holder
from formats.tables.cells import key
from protocol.errors import InputError


class NotFoundError(InputError):
    """Central holds nothing by that name."""


class ConflictError(InputError):
    """Someone else has decided otherwise in the meantime."""


def require_known(db: sqlite3.Connection, badge: str) -> None:
    if not is_known(db, badge):
        raise NotFoundError("Central holds nothing about that ID. Spell it as the badge log does, leading zeros too.")


def find_subject(
    db: sqlite3.Connection, badge: str, held_s: float | None, also: Collection[str] = ()
) -> list[BadgePeriod]:
    """Return every period of the person who held `badge` at `held_s`, which only a reissued card needs.

    `also` names the IDs, among those that have been learned to have the same face, that the operator says are theirs.
    """
    require_known(db, badge)
    if held_s is None and len(periods_of(db, badge)) > 1:
        raise InputError("That ID has had several holders. Choose one with --held-on; `doorsight who` lists them.")
    periods = same_holder(db, period_at(db, badge, held_s or 0))
    named = [period for period in suggested(db, periods) if period.badge in also]
    if set(also) - {period.badge for period in (*periods, *named)}:
        raise InputError(
            "An ID that you added is not linked to this person's face, or the roster gives it to someone else. "
            "Deal with it by itself."
        )
    return list(dict.fromkeys([*periods, *(other for period in named for other in same_holder(db, period))]))


def suggested(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> list[BadgePeriod]:
    """Other IDs with the same face, unless the roster or their names tell their holders apart."""
    others = linked_periods(db, periods).difference(periods)
    return sorted(other for other in others if not any(_are_apart(db, other, own) for own in periods))


def same_person(db: sqlite3.Connection, period: BadgePeriod) -> list[BadgePeriod]:
    """The periods that are this person's by the roster, and those that may be."""
    periods = same_holder(db, period)
    return periods + suggested(db, periods)


def _are_apart(db: sqlite3.Connection, *pair: BadgePeriod) -> bool:
    if all(isinstance(holders_of(db, period.badge)[period], str) for period in pair):
        return True
    names = {key(holder_name(db, period)) for period in pair}
    return pair[0].badge == pair[1].badge or len(names - {""}) > 1

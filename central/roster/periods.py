"""The one rule that says who held an ID when."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

FOREVER_S = 2.0**40


class RosterRow(NamedTuple):
    """One ID in one person's hands."""

    badge: str
    since_s: float
    until_s: float | None
    name: str
    holder: str  # rows with the same non-empty holder are one person's


@dataclass(frozen=True, order=True)
class BadgePeriod:
    """One holder's time with one ID."""

    badge: str
    since_s: float = 0
    until_s: float = FOREVER_S


def divide(badge: str, rows: Sequence[RosterRow]) -> Iterator[tuple[BadgePeriod, RosterRow | None]]:
    """Cut all time at the dates of one ID's rows, and give each period with the row in force, if any.

    Where rows overlap, the one that starts later is in force.
    """
    dates = {0, FOREVER_S, *(row.since_s for row in rows), *(row.until_s or FOREVER_S for row in rows)}
    for since_s, until_s in pairwise(sorted(dates)):
        current = [row for row in rows if row.since_s <= since_s < (row.until_s or FOREVER_S)]
        yield BadgePeriod(badge, since_s, until_s), max(current, key=lambda row: row.since_s, default=None)

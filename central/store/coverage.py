"""The cameras, readers and logs of each zone, and the stretches of time that they have vouched for."""

import sqlite3
from collections.abc import Iterable
from dataclasses import astuple, dataclass

from central.inference.evidence import Span
from central.store.database import mark_changed, transaction
from central.store.lists import among, listed
from protocol.messages import Role

# A forgotten source counts again once it sends anything. A one-off import never does.
_AWAITED_SQL = "source != 'import' AND (retired_s IS NULL OR coalesce(stored_s, 0) > retired_s)"


@dataclass(frozen=True)
class ZoneSource:
    zone: str
    box: str
    name: str
    role: Role
    configured: bool = True  # False: renamed, removed, or moved to another zone
    continuous: bool | None = None  # as in SourceHealth
    counts_bodies: bool = False
    reached_s: float = 0  # the end of its coverage
    stored_s: float = 0  # when that last grew, by central's clock


def load_spans(db: sqlite3.Connection, zones: Iterable[str]) -> list[Span]:
    rows = db.execute(
        f"""SELECT zone, box, source, role, since_s, until_s, {_AWAITED_SQL}, configured AND continuous IS TRUE
            FROM coverage LEFT JOIN retired_sources USING (box, source)
            LEFT JOIN sources USING (zone, box, source, role) WHERE zone {among()}""",
        (listed(zones),),
    )
    return [Span(*row) for row in rows]


def zone_sources(db: sqlite3.Connection) -> list[ZoneSource]:
    """Every source that has been heard of and is not forgotten."""
    rows = db.execute(
        f"""WITH reach AS (SELECT zone, box, source, role, max(until_s) AS reached_s, max(stored_s) AS stored_s
                           FROM coverage GROUP BY zone, box, source, role)
            SELECT zone, box, source, role, configured IS NOT FALSE, continuous, counts_bodies IS TRUE,
                coalesce(reached_s, 0), coalesce(stored_s, 0)
            FROM (SELECT zone, box, source, role FROM reach UNION SELECT zone, box, source, role FROM sources)
            LEFT JOIN reach USING (zone, box, source, role) LEFT JOIN sources USING (zone, box, source, role)
            LEFT JOIN retired_sources USING (box, source) WHERE {_AWAITED_SQL}"""
    )
    return [ZoneSource(*row) for row in rows]


def save_sources(db: sqlite3.Connection, sources: Iterable[ZoneSource]) -> None:
    with transaction(db):
        db.executemany(
            """REPLACE INTO sources (zone, box, source, role, configured, continuous, counts_bodies)
               VALUES (?, ?, ?, ?, ?, ?, ?)""",
            [astuple(source)[:7] for source in sources],
        )
        mark_changed(db)

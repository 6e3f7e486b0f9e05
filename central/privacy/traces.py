"""Find every track that is, or may be, one person's. In doubt a track is taken: erasure must not miss."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence

from central.privacy.nearness import TRACK_NEAR_SWIPE_SQL
from central.privacy.removal import listed
from central.privacy.subjects import ISSUES_SQL, Issue, during, packed


def signals_of(db: sqlite3.Connection, issues: Sequence[Issue]) -> set[int]:
    return _column(db, f"SELECT id FROM {during('signals', 'start_s')}", packed(issues))


def sure_tracks(db: sqlite3.Connection, issues: Sequence[Issue]) -> set[int]:
    """Tracks that central holds to be this person's."""
    return _column(
        db,
        f"""SELECT track FROM track_verdicts WHERE person IN (SELECT person FROM {during("identities")})
            UNION SELECT track FROM {during("identities")} JOIN candidates
                ON (candidates.badge, candidates.since_s) = (identities.badge, identities.since_s) AND state = 'linked'
            UNION {_marked("track_verdicts")} UNION {_marked("keepsakes")}
            UNION {_marked("corrections")} AND kind = 'is' AND undone_s IS NULL""",
        packed(issues),
    )


def possible_tracks(db: sqlite3.Connection, issues: Sequence[Issue]) -> set[int]:
    """The sure tracks, and every face that could be this person's and is not known to be another ID's owner."""
    sure = sure_tracks(db, issues)
    leads = _leads(db, issues)
    doubtful = leads | _journeys(db, leads) | _unexplained_neighbours(db, issues, sure)
    return sure | _journeys(db, sure) | doubtful - _owned(db, doubtful)


def _marked(table: str) -> str:
    """SQL for the tracks that a table gives to one of the IDs, from the time that this person held it."""
    return f"""SELECT track FROM {table} JOIN ({ISSUES_SQL}) AS issues USING (badge) JOIN tracks ON tracks.id = track
               WHERE time_s >= issues.since_s AND time_s < issues.until_s"""


def _leads(db: sqlite3.Connection, issues: Sequence[Issue]) -> set[int]:
    """The shortlist, and whoever most likely swiped, unless the ID is linked and so that was someone else."""
    return _column(
        db,
        f"""SELECT track FROM {during("candidates")}
            UNION SELECT track FROM {during("signals", "start_s")} JOIN swipe_verdicts ON signal = id
            WHERE track IS NOT NULL AND NOT EXISTS (
                SELECT 1 FROM identities WHERE badge = issues.badge AND state = 'linked'
                AND since_s >= issues.since_s AND since_s < issues.until_s)""",
        packed(issues),
    )


def _unexplained_neighbours(db: sqlite3.Connection, issues: Sequence[Issue], sure: set[int]) -> set[int]:
    """Faces near a swipe, but for distinct people beside whom the same camera also recognised the owner."""
    views = defaultdict(list)
    for row in db.execute(
        f"""SELECT signals.id AS signal, camera, tracks.id AS track, person
            FROM {during("signals", "start_s")} CROSS JOIN tracks ON {TRACK_NEAR_SWIPE_SQL}
            LEFT JOIN track_verdicts ON track = tracks.id""",
        packed(issues),
    ):
        views[row["signal"], row["camera"]].append(row)
    return {
        row["track"]
        for rows in views.values()
        for row in rows
        if row["person"] is None or sure.isdisjoint(other["track"] for other in rows)
    }


def _journeys(db: sqlite3.Connection, tracks: set[int]) -> set[int]:
    query = """SELECT track FROM track_verdicts WHERE person IN (
               SELECT person FROM track_verdicts WHERE track IN (SELECT value FROM json_each(:tracks)))"""
    return _column(db, query, {"tracks": listed(tracks)})


def _owned(db: sqlite3.Connection, tracks: set[int]) -> set[int]:
    query = (
        "SELECT track FROM track_verdicts WHERE badge IS NOT NULL AND track IN (SELECT value FROM json_each(:tracks))"
    )
    return _column(db, query, {"tracks": listed(tracks)})


def _column(db: sqlite3.Connection, query: str, parameters: dict[str, str]) -> set[int]:
    return {value for (value,) in db.execute(query, parameters)}

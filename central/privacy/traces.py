"""Find every track that is, or may be, one person's. In doubt a track is taken: erasure must not miss."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence

from central.privacy.nearness import TRACK_NEAR_SWIPE_SQL
from central.privacy.removal import listed
from central.privacy.subjects import ISSUES_SQL, BadgePeriod, during, packed

# An alert that neither later evidence nor a person has overturned.
STANDING_SQL = "withdrawn_s IS NULL AND alerts.name NOT IN (SELECT alert FROM reviews WHERE status = 'dismissed')"


def signals_of(db: sqlite3.Connection, issues: Sequence[BadgePeriod]) -> set[int]:
    return _column(db, f"SELECT id FROM {during('signals', 'start_s')}", packed(issues))


def sure_tracks(db: sqlite3.Connection, issues: Sequence[BadgePeriod]) -> set[int]:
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


def possible_tracks(db: sqlite3.Connection, issues: Sequence[BadgePeriod]) -> set[int]:
    """The sure tracks, and every face that could be this person's and is not known to be another ID's owner."""
    sure = sure_tracks(db, issues)
    leads = _leads(db, issues)
    doubtful = leads | _journeys(db, leads) | _unexplained_neighbours(db, issues, sure)
    return sure | _journeys(db, sure) | doubtful - _owned(db, doubtful)


def _marked(table: str) -> str:
    """SQL for the tracks that a table gives to one of the IDs, from the time that this person held it."""
    return f"""SELECT track FROM {table} JOIN ({ISSUES_SQL}) AS issues USING (badge) JOIN tracks ON tracks.id = track
               WHERE time_s >= issues.since_s AND time_s < issues.until_s"""


def _leads(db: sqlite3.Connection, issues: Sequence[BadgePeriod]) -> set[int]:
    """The shortlist, and whoever most likely swiped, unless an alert says that it was someone else."""
    return _column(
        db,
        f"""SELECT track FROM {during("candidates")}
            UNION SELECT track FROM {during("signals", "start_s")} JOIN swipe_verdicts ON signal = id
            WHERE track IS NOT NULL AND NOT {_alerted("swipe_verdicts.track")}""",
        packed(issues),
    )


def _unexplained_neighbours(db: sqlite3.Connection, issues: Sequence[BadgePeriod], sure: set[int]) -> set[int]:
    """Faces near a swipe, but for those that a camera which also recognised the owner shows to be another's."""
    views = defaultdict(list)
    for row in db.execute(
        f"""SELECT signals.id AS signal, camera, tracks.id AS track, tracks.start_s, tracks.end_s,
                {_alerted("tracks.id")} OR EXISTS (
                    SELECT 1 FROM swipe_verdicts WHERE track = tracks.id AND signal != signals.id) AS accounted_for
            FROM {during("signals", "start_s")} CROSS JOIN tracks ON {TRACK_NEAR_SWIPE_SQL}""",
        packed(issues),
    ):
        views[row["signal"], row["camera"]].append(row)
    return {
        row["track"]
        for rows in views.values()
        for row in rows
        if not any(_is_another(row, own) for own in rows if own["track"] in sure)
    }


def _is_another(face: sqlite3.Row, own: sqlite3.Row) -> bool:
    """A face just before or after the owner's may be a piece of their track. Two in one frame are two people."""
    return bool(face["accounted_for"] or (face["start_s"] < own["end_s"] and own["start_s"] < face["end_s"]))


def _alerted(track: str) -> str:
    return f"EXISTS (SELECT 1 FROM alerts WHERE alerts.track = {track} AND {STANDING_SQL})"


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

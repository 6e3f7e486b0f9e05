"""Delete what has been kept long enough. Times count from when central stored a thing."""

import sqlite3
import time
from collections.abc import Callable, Sequence

from central.config.policy import Policy
from central.privacy.nearness import DELAY_SQL, LONGEST_SWIPE_S, LONGEST_TRACK_S, REACH_S
from central.privacy.removal import listed, remove
from central.store.database import mark_changed, transaction

HOUR_S = 3_600
DAY_S = 24 * HOUR_S
AUDIT_DAYS = 365
# Rows to a transaction. Raising it ends a large expiry sooner and makes ingest wait longer for each turn.
BATCH_ROWS = 1_000
# SQLite's lock is not fair. A waiting writer looks again at least this often, so a pause this long lets it in.
YIELD_S = 0.1

Cutoffs = dict[str, float]

# The row of identities that a signal counts towards.
ISSUE_SQL = "(SELECT max(since_s) FROM identities AS i WHERE i.badge = signals.badge AND i.since_s <= signals.start_s)"
LEARNABLE_SQL = f"""NOT EXISTS (
    SELECT 1 FROM identities WHERE badge = signals.badge AND since_s = {ISSUE_SQL} AND state = 'unlisted')"""
# A long export sends expired swipes again. They are no new sighting, or a leaver's profile would last for ever.
NEWS_SQL = f"""NOT EXISTS (SELECT 1 FROM sightings AS s
    WHERE s.badge = signals.badge AND s.since_s = coalesce({ISSUE_SQL}, 0) AND s.stored_s >= signals.start_s)"""
LIVING_SQL = f"""living AS MATERIALIZED (
    SELECT badge, since_s, state FROM identities WHERE state != 'unlisted' AND (
        (badge, since_s) IN (SELECT badge, since_s FROM sightings WHERE stored_s >= :profile)
        OR EXISTS (SELECT 1 FROM signals WHERE badge = identities.badge AND start_s >= identities.since_s
                   AND stored_s >= min(:profile, :event) AND {ISSUE_SQL} = identities.since_s AND {NEWS_SQL})))"""
PROFILES_SQL = "living JOIN candidates USING (badge, since_s) WHERE state = 'linked'"


def expire(db: sqlite3.Connection, policy: Policy, now_s: float) -> None:
    """Apply every limit, in transactions small enough for ingest to go on between them."""
    privacy = policy.privacy
    cutoffs = {
        "stranger": now_s - privacy.stranger_hours * HOUR_S,
        "event": now_s - privacy.event_days * DAY_S,
        "profile": now_s - privacy.profile_days * DAY_S,
        "audit": now_s - AUDIT_DAYS * DAY_S,
    }
    _in_batches(db, _profile_tracks_at_risk(db, cutoffs), _pin)
    _in_batches(db, _losing_their_context(db, cutoffs), _excuse)
    kept = _lasting_tracks(db, cutoffs)
    signals = "SELECT id FROM signals WHERE stored_s < :event AND id NOT IN (SELECT signal FROM held_signals)"
    _in_batches(db, _select(db, signals, cutoffs), _drop_signals)
    overdue = _select(db, "SELECT id FROM tracks WHERE stored_s < :event", cutoffs)
    _in_batches(db, [track for track in overdue if track not in kept], _drop_tracks)
    _in_batches(db, [track for track in _strangers(db, cutoffs) if track not in kept], _drop_strangers)
    if not privacy.thumbnails:
        _in_batches(db, _select(db, "SELECT track FROM faces WHERE length(thumbnail)", cutoffs), _drop_thumbnails)
    _drop_records(db, cutoffs)


def _in_batches(db: sqlite3.Connection, rows: Sequence[int], work: Callable[[sqlite3.Connection, str], None]) -> None:
    for start in range(0, len(rows), BATCH_ROWS):
        time.sleep(YIELD_S if start else 0)
        with transaction(db):
            work(db, listed(rows[start : start + BATCH_ROWS]))
            mark_changed(db)


def _select(db: sqlite3.Connection, query: str, parameters: Cutoffs | tuple[str]) -> list[int]:
    return [row for (row,) in db.execute(query, parameters)]


def _profile_tracks_at_risk(db: sqlite3.Connection, cutoffs: Cutoffs) -> list[int]:
    """Those that are past their own time, or from before every signal of their ID that will stay."""
    return _select(
        db,
        f"""WITH {LIVING_SQL} SELECT track FROM {PROFILES_SQL}
            AND track NOT IN (SELECT track FROM keepsakes WHERE badge IS NOT NULL)
            AND (SELECT stored_s < :event OR living.badge IN (SELECT badge FROM signals WHERE stored_s < :event)
                 AND NOT EXISTS (SELECT 1 FROM signals WHERE badge = living.badge AND stored_s >= :event
                                 AND start_s BETWEEN living.since_s AND tracks.end_s + {LONGEST_TRACK_S})
                 FROM tracks WHERE id = track)""",
        cutoffs,
    )


def _losing_their_context(db: sqlite3.Connection, cutoffs: Cutoffs) -> list[int]:
    """Alerted tracks that outlast the evidence against them. Judged again, they would seem to be cleared."""
    return _select(
        db,
        """SELECT id FROM alerts JOIN tracks ON id = track WHERE withdrawn_s IS NULL
           AND id NOT IN (SELECT track FROM keepsakes) AND (stored_s < :event OR EXISTS (
               SELECT 1 FROM coverage WHERE zone = tracks.zone AND stored_s < :event
               AND tracks.start_s BETWEEN since_s AND until_s))""",
        cutoffs,
    )


def _lasting_tracks(db: sqlite3.Connection, cutoffs: Cutoffs) -> set[int]:
    """The best and the corrected tracks of every ID that has been seen lately enough, and those on hold."""
    query = f"""WITH {LIVING_SQL}, standing AS (
            SELECT track, other_track FROM corrections WHERE undone_s IS NULL AND coalesce(badge, (
                SELECT max(badge) FROM track_verdicts WHERE track IN (corrections.track, other_track)
            )) IN (SELECT badge FROM living))
        SELECT track FROM {PROFILES_SQL} UNION SELECT track FROM standing UNION SELECT other_track FROM standing
        UNION SELECT track FROM held_tracks"""
    return set(_select(db, query, cutoffs))


def _strangers(db: sqlite3.Connection, cutoffs: Cutoffs) -> list[int]:
    """Tracks past the short limit that nobody owns and that were near no ID that may be learned."""
    delay = DELAY_SQL.replace("signals.zone", "tracks.zone")
    return _select(
        db,
        f"""SELECT id FROM tracks LEFT JOIN track_verdicts ON track = id WHERE stored_s < :stranger AND badge IS NULL
            AND NOT EXISTS (SELECT 1 FROM signals WHERE zone = tracks.zone AND kind = 'swipe'
                AND start_s BETWEEN tracks.start_s - {delay} - {REACH_S + LONGEST_SWIPE_S}
                                AND tracks.end_s - {delay} + {REACH_S}
                AND end_s >= tracks.start_s - {delay} - {REACH_S} AND {LEARNABLE_SQL})
            AND NOT EXISTS (SELECT 1 FROM signals WHERE zone = tracks.zone AND kind = 'wifi'
                AND start_s BETWEEN tracks.start_s - {DAY_S} AND tracks.end_s
                AND end_s >= tracks.start_s AND {LEARNABLE_SQL})
            AND (model IS NOT NULL OR (SELECT length(thumbnail) FROM faces WHERE faces.track = id)
                 OR NOT EXISTS (SELECT 1 FROM alerts WHERE alerts.track = id))""",
        cutoffs,
    )


def _pin(db: sqlite3.Connection, tracks: str) -> None:
    db.execute(
        """INSERT OR REPLACE INTO keepsakes SELECT track, badge FROM candidates JOIN identities USING (badge, since_s)
           WHERE state = 'linked' AND track IN (SELECT value FROM json_each(?))""",
        (tracks,),
    )


def _excuse(db: sqlite3.Connection, tracks: str) -> None:
    db.execute(
        "INSERT OR IGNORE INTO keepsakes SELECT id, NULL FROM tracks WHERE id IN (SELECT value FROM json_each(?))",
        (tracks,),
    )


def _drop_signals(db: sqlite3.Connection, signals: str) -> None:
    db.execute(
        f"""INSERT INTO sightings SELECT badge, coalesce({ISSUE_SQL}, 0), stored_s FROM signals
            WHERE id IN (SELECT value FROM json_each(?)) AND {LEARNABLE_SQL} AND {NEWS_SQL}
            ON CONFLICT DO UPDATE SET stored_s = max(stored_s, excluded.stored_s)""",
        (signals,),
    )
    free = _select(
        db, "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT signal FROM held_signals)", (signals,)
    )
    remove(db, (), free)


def _unheld(db: sqlite3.Connection, tracks: str) -> list[int]:
    return _select(db, "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT track FROM held_tracks)", (tracks,))


def _drop_tracks(db: sqlite3.Connection, tracks: str) -> None:
    remove(db, _unheld(db, tracks), ())


def _drop_strangers(db: sqlite3.Connection, tracks: str) -> None:
    """An alert is kept longer than a stranger's face, so its track stays as a time and a place."""
    free = _unheld(db, tracks)
    alerted = _select(db, "SELECT track FROM alerts WHERE track IN (SELECT value FROM json_each(?))", (listed(free),))
    remove(db, set(free).difference(alerted), ())
    _excuse(db, listed(alerted))
    for statement in (
        "DELETE FROM vectors WHERE track IN (SELECT value FROM json_each(?))",
        "UPDATE faces SET filter = x'', thumbnail = x'' WHERE track IN (SELECT value FROM json_each(?))",
        "UPDATE tracks SET model = NULL WHERE id IN (SELECT value FROM json_each(?))",
    ):
        db.execute(statement, (listed(alerted),))


def _drop_thumbnails(db: sqlite3.Connection, tracks: str) -> None:
    db.execute("UPDATE faces SET thumbnail = x'' WHERE track IN (SELECT value FROM json_each(?))", (tracks,))


def _drop_records(db: sqlite3.Connection, cutoffs: Cutoffs) -> None:
    with transaction(db):
        db.execute("DELETE FROM coverage WHERE stored_s < :event", cutoffs)
        db.execute(
            """DELETE FROM doubts WHERE until_s < :event AND NOT EXISTS (
                   SELECT 1 FROM tracks WHERE start_s BETWEEN doubts.since_s AND doubts.until_s)""",
            cutoffs,
        )
        db.execute("DELETE FROM sightings WHERE stored_s < :profile", cutoffs)
        db.execute("DELETE FROM audit WHERE time_s < :audit", cutoffs)

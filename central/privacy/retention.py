"""Delete what has been kept long enough. Times count from when central stored a thing."""

import sqlite3
import time
from collections.abc import Callable, Sequence

from central.config.policy import Policy
from central.store import retention as store
from central.store.database import transaction
from central.store.decisions import mark_expired

HOUR_S = 3_600
DAY_S = 24 * HOUR_S
AUDIT_DAYS = 365
# Rows to a transaction. Raising it ends a large expiry sooner and makes ingest wait longer for each turn.
BATCH_ROWS = 1_000
# SQLite's lock is not fair. A waiting writer looks again at least this often, so a pause this long lets it in.
YIELD_S = 0.1


def expire(db: sqlite3.Connection, policy: Policy, now_s: float) -> None:
    """Apply every limit, in transactions small enough for ingest to go on between them."""
    privacy = policy.privacy
    cutoffs = store.Cutoffs(
        stranger=now_s - privacy.stranger_hours * HOUR_S,
        event=now_s - privacy.event_days * DAY_S,
        profile=now_s - privacy.profile_days * DAY_S,
        audit=now_s - AUDIT_DAYS * DAY_S,
    )
    _in_batches(db, store.profile_tracks_at_risk(db, cutoffs), store.retain_for_profile)
    _in_batches(db, store.losing_their_context(db, cutoffs), store.retain)
    kept = store.lasting_tracks(db, cutoffs)
    _in_batches(db, store.overdue_signals(db, cutoffs), store.drop_signals)
    _in_batches(db, sorted(set(store.overdue_tracks(db, cutoffs)) - kept), store.drop_tracks)
    _in_batches(db, sorted(set(store.overdue_strangers(db, cutoffs)) - kept), store.drop_strangers)
    if not privacy.thumbnails:
        _in_batches(db, store.pictured_tracks(db), store.drop_thumbnails)
    with transaction(db):
        store.drop_records(db, cutoffs)


def _in_batches(
    db: sqlite3.Connection, rows: Sequence[int], work: Callable[[sqlite3.Connection, Sequence[int]], None]
) -> None:
    for start in range(0, len(rows), BATCH_ROWS):
        time.sleep(YIELD_S if start else 0)
        with transaction(db):
            work(db, rows[start : start + BATCH_ROWS])
            mark_expired(db)

"""Delete what has been kept long enough. Times count from when central stored a thing."""

import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from central.config.policy import Policy
from central.privacy.clock import believed_time
from central.privacy.erasure import reapply
from central.store import retention as store
from central.store.alerts import followed_tracks
from central.store.consents import load_register
from central.store.copies import expire_copies
from central.store.database import transaction
from central.store.decisions import mark_expired
from central.store.figures import keep_figures
from formats.tables.times import DAY_S as DAY_S

HOUR_S = 3_600
AUDIT_DAYS = 365
# How long the face of someone without consent is kept, so that its passage is judged first. With a pass every ten
# minutes, it must leave room to be gone within the hour.
UNLISTED_S = 1_800
# Rows to a transaction. Raising it ends a large expiry sooner and makes ingest wait longer for each turn.
BATCH_ROWS = 1_000
# SQLite's lock is not fair. A waiting writer looks again at least this often, so a pause this long lets it in.
YIELD_S = 0.1


def apply_retention(db: sqlite3.Connection, state: Path, policy: Policy, clock_s: float) -> str:
    """Run one pass by central's clock, which may be wrong, and finish any erasure that was cut short.

    Return a warning while the clock is in doubt.
    """
    with transaction(db):
        now_s, warning = believed_time(db, clock_s)
    expire(db, policy, now_s, clock_s)
    reapply(db, state)
    return warning


def expire(db: sqlite3.Connection, policy: Policy, now_s: float, clock_s: float | None = None) -> None:
    """Apply every limit as of `now_s`, in transactions small enough for ingest to go on between them.

    `clock_s` is the time by which new events are stamped, where that differs.
    """
    clock_s = now_s if clock_s is None else clock_s
    privacy = policy.privacy
    cutoffs = store.Cutoffs(
        now=now_s,
        unlisted=clock_s - UNLISTED_S,
        stranger=now_s - privacy.stranger_hours * HOUR_S,
        event=now_s - privacy.event_days * DAY_S,
        profile=now_s - privacy.profile_days * DAY_S,
        audit=now_s - AUDIT_DAYS * DAY_S,
    )
    keep_figures(db, policy.timezone, now_s)
    with transaction(db):
        store.note_overdue_logs(db, cutoffs)
    _in_batches(db, store.profile_tracks_at_risk(db, cutoffs), store.retain_for_profile)
    _in_batches(db, store.losing_their_context(db, cutoffs), store.retain)
    kept = store.lasting_tracks(db, cutoffs)
    _in_batches(db, store.overdue_signals(db, cutoffs), store.drop_signals)
    _in_batches(db, sorted(set(store.overdue_tracks(db, cutoffs)) - kept), store.drop_tracks)
    _in_batches(db, sorted(set(store.overdue_strangers(db, cutoffs)) - kept), store.drop_strangers)
    if privacy.learn == "listed":
        _in_batches(db, sorted(_unlisted_faces(db, cutoffs, clock_s) - kept), store.drop_faces)
    if not privacy.thumbnails:
        _in_batches(db, store.pictured_tracks(db), store.drop_thumbnails)
    with transaction(db):
        store.drop_records(db, cutoffs)
    expire_copies(db, cutoffs["stranger"])


def _unlisted_faces(db: sqlite3.Connection, cutoffs: store.Cutoffs, now_s: float) -> set[int]:
    """The likely makers of swipes by IDs without consent, and the rest of their journeys.

    In a group it may be unclear who made which swipe. All its faces count where most of them made such a swipe.
    """
    tracks = store.unowned_near_swipes(db, cutoffs)
    swipes = store.swipes_in(db, {track.observation for track in tracks})
    register = load_register(db, list({swipe.badge for swipe in swipes if swipe.unlisted}))
    makers, others, counts = set(), set(), Counter[str]()
    for swipe in swipes:  # a consent can be newer than the last rebuild
        if swipe.unlisted and not register.covers(swipe.badge, swipe.time_s, now_s):
            makers.add(swipe.track)
            counts[swipe.observation] += 1
        else:
            others.add(swipe.track)
    groups = defaultdict(list)
    for track in tracks:
        if track.track not in others and not track.alerted:
            groups[track.observation, track.camera].append(track.track)
    makers.update(*(group for (observation, _), group in groups.items() if 2 * counts[observation] > len(group)))
    due = {track.track for track in tracks if track.due and track.track in makers}
    return due.union(store.rest_of_journeys(db, due)) - followed_tracks(db)


def _in_batches(
    db: sqlite3.Connection, rows: Sequence[int], work: Callable[[sqlite3.Connection, Sequence[int]], None]
) -> None:
    for start in range(0, len(rows), BATCH_ROWS):
        time.sleep(YIELD_S if start else 0)
        with transaction(db):
            work(db, rows[start : start + BATCH_ROWS])
            mark_expired(db)

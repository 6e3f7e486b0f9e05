"""Find every track that is, or may be, one person's. In doubt a track is taken: erasure must not miss."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence

from central.roster.periods import BadgePeriod
from central.store import traces
from central.store.traces import NearbyTrack


def possible_tracks(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> set[int]:
    """The sure tracks, and every face that could be this person's and is not known to be another ID's owner."""
    sure = traces.sure_tracks(db, periods)
    likely = traces.likely_tracks(db, periods)
    doubtful = likely | traces.journey_tracks(db, likely) | _unexplained(traces.tracks_near_swipes(db, periods), sure)
    return sure | traces.journey_tracks(db, sure) | doubtful - traces.owned_tracks(db, doubtful)


def _unexplained(nearby: Sequence[NearbyTrack], sure: set[int]) -> set[int]:
    """Faces near a swipe, except those that a camera which also recognised the owner shows to be someone else."""
    views = defaultdict(list)
    for face in nearby:
        views[face.signal, face.camera].append(face)
    return {
        face.track
        for faces in views.values()
        for face in faces
        if not any(_is_another(face, own) for own in faces if own.track in sure)
    }


def _is_another(face: NearbyTrack, own: NearbyTrack) -> bool:
    """A face just before or after the owner's may be a piece of their track. Two in one frame are two people."""
    return face.accounted_for or (face.start_s < own.end_s and own.start_s < face.end_s)

"""Find the tracks that are one person's, and those that may be."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from central.roster.periods import BadgePeriod
from central.store import traces
from central.store.roster import linked_periods
from central.store.traces import NearbyTrack


class FoundTracks(NamedTuple):
    sure: set[int]
    doubtful: set[int]  # erasure takes these too, since it must not miss
    spared: set[int]  # they could be the person's, but a standing alert says that they are someone else


def find_tracks(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> FoundTracks:
    swipers = traces.swipers(db, periods)
    sure = traces.vouched_tracks(db, periods)
    if _owns_its_link(db, periods):
        sure |= traces.linked_tracks(db, periods)
        sure |= traces.journey_tracks(db, sure)
        likely = swipers | traces.shortlisted_tracks(db, periods)
        likely |= traces.journey_tracks(db, likely - traces.alerted_tracks(db, likely))
    else:
        sure |= swipers & traces.linked_tracks(db, periods) if traces.is_merged(db, periods) else set()
        likely = swipers
    sure -= traces.disowned_tracks(db, periods)
    nearby = _unexplained(traces.tracks_near_swipes(db, periods), sure)
    doubtful = (likely | nearby) - sure - traces.others_tracks(db, periods, likely | nearby)
    spared = traces.alerted_tracks(db, doubtful)
    return FoundTracks(sure, doubtful - spared - (traces.journey_tracks(db, spared) - likely), spared)


def _owns_its_link(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> bool:
    """Whether the face that these IDs are linked to can be taken for this person's.

    Where another person's ID is linked to it too, one of them has borrowed a card or an operator has merged two people.
    Without a merge, the face is that of whoever's card it uses most. A shared card's faces are nobody's.
    """
    if traces.is_shared(db, periods):
        return False
    if not (rivals := linked_periods(db, periods).difference(periods)):
        return True
    own = traces.count_swipes(db, periods)
    return not traces.is_merged(db, periods) and all(traces.count_swipes(db, [rival]) < own for rival in rivals)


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

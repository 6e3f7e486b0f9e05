"""Whether the log and the footage agree around each face. Where they do not, a clock is wrong, not the people."""

from dataclasses import dataclass

import numpy as np

from central.inference.arrays import NOBODY, Bools, Floats, Ints, highest, members, runs
from central.inference.assignment import Judged
from central.inference.observations import Observations
from central.inference.scene import LINKED, SWIPE

# Raising it withholds more alerts: near a clock's jump, and at cameras that miss many faces.
MIN_AGREEMENT = 0.3
# How many faces, and how many swipes, are looked at on each side. A crowd behind one swipe spoils only the faces.
FACES_A_SIDE, SWIPES_A_SIDE = 16, 4
# A swipe that missed its owner, who then passed without one this near in time, counts this much against the clocks.
SHIFT_S, SHIFTED = 300, -2.0


@dataclass(frozen=True)
class _Checks:
    zone: Ints
    time_s: Floats
    subject: Ints  # one subject time after time, such as a thief at night, is one check
    agrees: Floats


def in_step(seen: Observations, judged: Judged, entitled: Floats, staff: Bools) -> Bools:
    by_faces = _agreed(seen, _faces_with_swipes(seen, judged, entitled, staff), FACES_A_SIDE, benefit=2)
    return by_faces & _agreed(seen, _swipes_with_faces(seen, judged, entitled), SWIPES_A_SIDE, benefit=1)


def _faces_with_swipes(seen: Observations, judged: Judged, entitled: Floats, staff: Bools) -> _Checks:
    """A stranger far from any swipe says nothing of the clocks."""
    tracks, pairs = seen.evidence.tracks, judged.scene.pairs
    timely = highest(pairs.face, pairs.odds * (judged.scene.pair_kind == SWIPE), len(tracks)) > 1
    faces = seen.expected & (staff | timely)
    return _Checks(tracks.zone[faces], tracks.start_s[faces], judged.assignment.person[faces], entitled[faces])


def _swipes_with_faces(seen: Observations, judged: Judged, entitled: Floats) -> _Checks:
    """A linked ID should meet its owner, and any other some face."""
    when, scene, made = seen.when, judged.scene, judged.assignment
    linked = judged.owners.confidence[scene.pair_holder] >= LINKED
    met = highest(scene.pairs.sighting, np.where(linked, made.made - made.borrowed, made.made), len(when.zone))
    swipes = when.watched & (when.kind == SWIPE)
    holder, zone, time_s = scene.sightings.holder[swipes], when.zone[swipes], when.start_s[swipes]
    owner = np.where(judged.owners.confidence >= LINKED, judged.owners.person, NOBODY)[holder]
    shifted = _passed_unswiped(seen, judged, entitled, zone, owner, time_s)
    return _Checks(zone, time_s, holder, np.where(met[swipes] > 0.1, 1, SHIFTED * shifted))


def _passed_unswiped(
    seen: Observations, judged: Judged, entitled: Floats, zone: Ints, person: Ints, time_s: Floats
) -> Bools:
    """Whether each person passed in that zone, near that time, without a swipe."""
    tracks, made = seen.evidence.tracks, judged.assignment
    loose = (entitled < 0.5) & (made.confidence > 0.5)
    place = (np.append(made.person[loose], person) - NOBODY) * len(seen.evidence.zones) + np.append(
        tracks.zone[loose], zone
    )
    moment_s = np.append(tracks.start_s[loose], time_s)
    visit = runs(place, moment_s, moment_s + SHIFT_S)
    return np.isin(visit[loose.sum() :], visit[: loose.sum()])


def _agreed(seen: Observations, checks: _Checks, reach: int, benefit: int) -> Bools:
    """Whether enough checks agree both before and after each track, given `benefit` agreeing ones to begin with."""
    tracks, zones = seen.evidence.tracks, len(seen.evidence.zones)
    agreed = np.ones(len(tracks), bool)
    for own, check in zip(members(tracks.zone, zones), members(checks.zone, zones), strict=True):
        check = check[(checks.subject[check] == NOBODY) | (np.diff(checks.subject[check], prepend=NOBODY) != 0)]
        so_far = np.append(0, np.cumsum(checks.agrees[check]))
        place = np.searchsorted(checks.time_s[check], tracks.start_s[own])
        for far in (np.maximum(place - reach, 0), np.minimum(place + reach, len(check))):
            agreed[own] &= ((so_far[far] - so_far[place]) * np.sign(far - place) + benefit) / (
                abs(far - place) + benefit
            ) >= MIN_AGREEMENT
    return agreed

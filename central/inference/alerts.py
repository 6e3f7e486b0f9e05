"""Raise an alert for each face that surely made no swipe of its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from central.hours import Hours
from central.inference.arrays import NOBODY, Bools, Floats, Ints, highest, members, totals
from central.inference.assignment import Assignment
from central.inference.gallery import Scores
from central.inference.observations import Observations
from central.inference.scene import SWIPE, Owners, Scene
from central.settings import Policy

# How sure it must be that a face made no valid swipe. Raising it gives fewer alerts, false and true.
BLAME = 0.9
# A person who swiped this long before or after is not accused: a track may break, or its owner stop to talk.
EXCUSED_FOR_S = 45.0
GROUP_S = 6.0
# Alerts are withheld where, of this many passages before or after, fewer than this share agree with the log:
# there a clock or the log is wrong, not the people.
NEIGHBOURS, MIN_AGREEMENT, PRIOR_AGREEING = 16, 0.3, 2.0


@dataclass(frozen=True)
class Suspicion:
    face: int
    kind: str
    sighting: int  # wrong-face only, else NOBODY
    severity: str
    withheld: bool


@dataclass(frozen=True)
class Judged:
    """One model's assignment, and what it rests on."""

    scene: Scene
    scores: Scores
    assignment: Assignment
    owners: Owners


def suspicions(
    seen: Observations, judged: Judged, considered: Bools, staff: Bools, policy: Policy
) -> Iterator[Suspicion]:
    """For the `considered` faces. `staff` marks those that own an ID, which rank below unknown ones."""
    tracks, scene = seen.evidence.tracks, judged.scene
    valid = (judged.assignment.made - judged.assignment.borrowed) * (scene.pair_kind == SWIPE)
    entitled = totals(scene.pairs.face, valid, len(tracks))
    surroundings = _Surroundings(seen, judged, entitled)
    suspects = np.flatnonzero(considered & seen.expected & (entitled <= 1 - BLAME))
    suspects = np.array([face for face in suspects if entitled[face] + surroundings.excuse(face) <= 1 - BLAME], int)
    swiped = _wrong_swipes(judged, suspects, valid, surroundings)
    in_step = _in_step(seen, scene, entitled, staff)
    hours = {zone.name: [Hours.parse(text) for text in zone.open_hours] for zone in policy.zones}
    accused = np.zeros(len(tracks), bool)
    for face in sorted(suspects.tolist(), key=lambda face: face not in swiped):
        if surroundings.repeats(face, accused):
            continue
        accused[face] = True
        kind = "wrong-face" if face in swiped else "tailgate" if surroundings.in_company(face) else "unbadged"
        local = datetime.fromtimestamp(tracks.start_s[face], policy.timezone)
        if face in swiped or not any(local in each for each in hours.get(seen.evidence.zones[tracks.zone[face]], ())):
            rank = (
                0
                if not scene.faces.usable[face]
                else 1 + (face in swiped) - staff[face] + (kind == "tailgate") * (not staff[face])
            )
            yield Suspicion(face, kind, swiped.get(face, NOBODY), ("low", "medium", "high")[rank], not in_step[face])


class _Surroundings:
    """The faces and swipes near a face, in its zone."""

    def __init__(self, seen: Observations, judged: Judged, entitled: Floats) -> None:
        self._tracks, self._when, self._judged, self._entitled = seen.evidence.tracks, seen.when, judged, entitled
        self._swipe_s = (self._tracks.start_s + self._tracks.end_s) / 2 - seen.delay_s(self._tracks.camera)
        zones = len(seen.evidence.zones)
        self._faces = [(own, self._tracks.start_s[own]) for own in members(self._tracks.zone, zones)]
        swipe_zone = np.where(self._when.kind == SWIPE, self._when.zone, NOBODY)
        self._swipes = [(own, self._when.start_s[own]) for own in members(swipe_zone, zones)]
        self._first_score = np.searchsorted(judged.scores.face, np.arange(len(self._tracks) + 1))

    def excuse(self, face: int) -> float:
        """The chance that the face is someone who swiped nearby, or a broken-off piece of another track."""
        judged, tracks, near = self._judged, self._tracks, self._near(self._faces, face, EXCUSED_FOR_S)
        if not judged.scene.faces.usable[face]:
            gap_s = np.maximum(tracks.start_s[near] - tracks.end_s[face], tracks.start_s[face] - tracks.end_s[near])
            return float((((gap_s > 0) | (tracks.camera[near] != tracks.camera[face])) & (gap_s < GROUP_S)).any())
        holders = judged.scene.sightings.holder[self._near(self._swipes, face, EXCUSED_FOR_S, self._swipe_s[face])]
        swipers = judged.assignment.person[near[(self._entitled[near] > 0.5) & ~self._overlapping(face, near)]]
        people = {*judged.owners.person[holders[judged.owners.confidence[holders] > 0.5]].tolist(), *swipers.tolist()}
        own = slice(self._first_score[face], self._first_score[face + 1])
        chances = zip(judged.scores.person[own].tolist(), judged.assignment.chance[own].tolist(), strict=True)
        return float(sum(chance for person, chance in chances if person in people))

    def shows(self, face: int, person: int) -> bool:
        near = self._near(self._faces, face, EXCUSED_FOR_S)
        assignment = self._judged.assignment
        return bool(((assignment.person[near] == person) & (assignment.confidence[near] > 0.5)).any())

    def repeats(self, face: int, accused: Bools) -> bool:
        """Whether this person is accused already, by another camera or another piece of the passage."""
        person, near = self._judged.assignment.person, self._near(self._faces, face, EXCUSED_FOR_S)
        near = near[accused[near] & ~self._overlapping(face, near) & (self._judged.assignment.confidence[near] > 0.5)]
        return bool(self._judged.assignment.confidence[face] > 0.5 and (person[near] == person[face]).any())

    def in_company(self, face: int) -> bool:
        tracks, near = self._tracks, self._near(self._faces, face, GROUP_S)
        others = (near != face) & (tracks.camera[near] == tracks.camera[face])
        return bool(others.any() or len(self._near(self._swipes, face, GROUP_S, self._swipe_s[face])))

    def _overlapping(self, face: int, near: Ints) -> Bools:
        tracks = self._tracks
        at_once = (tracks.start_s[near] < tracks.end_s[face]) & (tracks.end_s[near] > tracks.start_s[face])
        overlapping: Bools = at_once & (tracks.camera[near] == tracks.camera[face])
        return overlapping

    def _near(self, events: list[tuple[Ints, Floats]], face: int, reach_s: float, time_s: float | None = None) -> Ints:
        own, start_s = events[self._tracks.zone[face]]
        time_s = self._tracks.start_s[face] if time_s is None else time_s
        return own[start_s.searchsorted(time_s - reach_s) : start_s.searchsorted(time_s + reach_s)]


def _wrong_swipes(judged: Judged, suspects: Ints, valid: Floats, surroundings: _Surroundings) -> dict[int, int]:
    """The swipe that each suspect made with another's ID, where that is likelier than its owner passing unseen."""
    pairs, borrowed = judged.scene.pairs, judged.assignment.borrowed * (judged.scene.pair_kind == SWIPE)
    spare = highest(pairs.sighting, totals(pairs.slot, valid, 0)[pairs.slot], len(judged.scene.sightings.holder)) < 0.5
    by_others = totals(pairs.slot, borrowed, 0) > 0.4
    edges = np.flatnonzero(
        np.isin(pairs.face, suspects) & spare[pairs.sighting] & by_others[pairs.slot] & (borrowed > 0.1)
    )
    swiped: dict[int, int] = {}
    taken: set[int] = set()
    for edge in edges[np.argsort(-borrowed[edges], kind="stable")]:
        face, sighting = int(pairs.face[edge]), int(pairs.sighting[edge])
        owner = judged.owners.person[judged.scene.sightings.holder[sighting]]
        if face not in swiped and sighting not in taken and not surroundings.shows(face, owner):
            swiped[face] = sighting
            taken.add(sighting)
    return swiped


def _in_step(seen: Observations, scene: Scene, entitled: Floats, staff: Bools) -> Bools:
    """Whether the log and the footage agree around each face. A stranger far from any swipe says nothing of that."""
    tracks, when, pairs = seen.evidence.tracks, seen.when, scene.pairs
    timely = np.flatnonzero((pairs.odds > 1) & (scene.pair_kind == SWIPE))
    faces = np.flatnonzero(seen.expected & (staff | (np.bincount(pairs.face[timely], minlength=len(tracks)) > 0)))
    unmet = np.flatnonzero(seen.watched & (when.kind == SWIPE) & ~np.isin(np.arange(len(when.zone)), pairs.sighting))
    time_s = np.append(tracks.start_s[faces], when.start_s[unmet])
    agrees = np.append(entitled[faces], np.zeros(len(unmet)))
    zones, in_step = len(seen.evidence.zones), np.ones(len(tracks), bool)
    checks = members(np.append(tracks.zone[faces], when.zone[unmet]), zones)
    for own, check in zip(members(tracks.zone, zones), checks, strict=True):
        check = check[np.argsort(time_s[check], kind="stable")]
        agreed, place = np.append(0, np.cumsum(agrees[check])), np.searchsorted(time_s[check], tracks.start_s[own])
        for far in (np.maximum(place - NEIGHBOURS, 0), np.minimum(place + NEIGHBOURS, len(check))):
            share = (abs(agreed[far] - agreed[place]) + PRIOR_AGREEING) / (abs(far - place) + PRIOR_AGREEING)
            in_step[own] &= share >= MIN_AGREEMENT
    return in_step

"""The faces and swipes near a suspect, which may excuse it."""

import numpy as np

from central.inference.arrays import NOBODY, Bools, Floats, Ints, members
from central.inference.assignment import Judged
from central.inference.observations import Observations
from central.inference.scene import SWIPE

# A person who swiped this long before or after is not accused: a track may break, or its owner stop to talk.
EXCUSED_FOR_S = 45.0
GROUP_S = 6.0


class Surroundings:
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
        near: Ints = own[start_s.searchsorted(time_s - reach_s) : start_s.searchsorted(time_s + reach_s)]
        return near

"""Decide when a person's track is due, whether they are anybody at all, and whether they came in."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from edge.video.settings import Camera
from edge.video.tracking.body_tracklet import BLINK_S
from edge.video.tracking.detector_adapters import DetectorAdapter
from edge.video.tracking.face_tracker import LOST_S, STILL_S
from edge.video.tracking.face_tracklet import FaceTracklet
from edge.video.tracking.motion_state import COAST_S
from edge.video.tracking.person_tracker import TrackedPerson
from edge.video.tracking.tracklet import Tracklet
from edge.video.tracking.trajectory import CountingLine, Waypoint, moves, until_cut_off
from models.descriptor import Describer
from models.quality import MIN_QUALITY

# With no line, someone in view for longer is reported as not entering and then followed in silence.
# Raising it catches tailgaters who wait longer, and lets them delay their zone's alerts by as much.
LINGER_S = 20.0
# Someone who stays in view is reported this long after crossing. Raising it sees more of their face, and alerts later.
SETTLE_S = 8.0
# Someone who has been back outside for this long owes another swipe. Raising it forgives longer steps back.
OUTSIDE_S = 1.0
# Someone who stays much smaller than others did not come to the door: it is a reflection, someone going by, or a
# glimpse of someone yet to come. Raising these shares drops more of those, and people who are hidden early.
MIN_FACE_NEARNESS = 0.35  # of the size that faces usually reach here
MIN_VANISHED_NEARNESS = 0.5  # of the largest person in view meanwhile, for a body that vanished or was only glimpsed
MIN_BODY_NEARNESS = 0.25  # the same for any other body
REMEMBERED_FACES, REMEMBERED_LOOKS = 16, 256
# Two faces on one body whose vectors' cosine is lower are two people, and the body was mistaken.
# The second holds if one came straight after the other, for then the face tracker has already told them apart.
# Raising them counts one person twice more often; lowering them counts two as one.
SAME_FACE, SAME_FACE_AT_ONCE = 0.25, 0.4


class PassageCounter:
    def __init__(self, camera: Camera, adapter: DetectorAdapter, describer: Describer) -> None:
        self._camera = camera
        self._adapter = adapter
        self._describer = describer
        self._face_sides: deque[float] = deque(maxlen=REMEMBERED_FACES)  # as shares of the picture's shorter side
        self._largest: deque[Waypoint] = deque(maxlen=REMEMBERED_LOOKS)  # each look's nearest person who may enter
        self._size = (0, 0)
        self._line: CountingLine | None = None
        self._now_s = -math.inf

    def may_report(self, person: TrackedPerson) -> bool:
        return self._camera.line is not None or not person.counted

    def update(self, people: Sequence[TrackedPerson], time_s: float, size: tuple[int, int]) -> list[Tracklet]:
        """What is due for those who are still in view after a look."""
        self._now_s = time_s
        self._size = size
        self._line = CountingLine.of(self._camera, size)
        if (line := self._line) is None:
            self._note_largest(people)
            return [each for person in people for each in self._after_lingering(person)]
        crossings_s = {
            person: line.crossed_s(person.steps, person.steps, from_arrival=person.arriving, to_departure=False)
            for person in people
        }
        self._note_largest([person for person in people if crossings_s[person]])
        return [each for person in people for each in self._after_crossing(person, line, crossings_s[person])]

    def close(self, people: Sequence[TrackedPerson]) -> list[Tracklet]:
        """What is due for those who have gone, or who were in view when the pictures stopped."""
        return [each for person in people for each in self._tracklets(person, gone=_is_missed(person, self._now_s))]

    def _note_largest(self, people: Sequence[TrackedPerson]) -> None:
        if seen := [person.steps[-1] for person in people if person.steps[-1].time_s == self._now_s]:
            self._largest.append(max(seen, key=lambda waypoint: waypoint.side))

    def _after_lingering(self, person: TrackedPerson) -> Iterator[Tracklet]:
        if not self._has_stayed(person):
            return
        if _travelled(person) and not person.counted:
            # Someone whose face passed, and whose back then stays in view, is judged by the face's passage.
            faces_s = [face.motion.last.time_s for faces in self._same_faces(person) for face in faces]
            until_s = max(faces_s, default=self._now_s)
            person.arriving &= self._now_s - until_s > LOST_S
            yield from self._tracklets(person, until_s=until_s + LOST_S)
            person.counted, person.arriving = True, False
        person.forget(self._now_s - STILL_S)

    def _after_crossing(self, person: TrackedPerson, line: CountingLine, crossed_s: float | None) -> Iterator[Tracklet]:
        steps = person.steps
        if crossed_s:
            lately = [each for each in steps if each.time_s > self._now_s - OUTSIDE_S]
            stepped_back = not _is_missed(person, self._now_s) and line.is_back_outside(lately)
            if self._now_s - crossed_s < SETTLE_S and not stepped_back:
                return
            yield from self._tracklets(person)
            person.counted, person.arriving = True, False
            person.forget(self._now_s)
        elif self._has_stayed(person):
            person.arriving &= not _travelled(person)
            person.forget(self._now_s - STILL_S)
            # Someone who waits on the line keeps the side that they came from.
            earlier = [each for each in steps if each.time_s < person.since_s and line.side_of(each)]
            person.steps[:0] = [replace(each, time_s=person.since_s) for each in earlier[-1:]]

    def _has_stayed(self, person: TrackedPerson) -> bool:
        """If so, their `since_s` must move on, or they would hold up their zone's alerts."""
        patience_s = LINGER_S if _travelled(person) and person.arriving else STILL_S
        return person.seen_s - person.since_s > patience_s

    def _tracklets(self, person: TrackedPerson, *, gone: bool = False, until_s: float = math.inf) -> Iterator[Tracklet]:
        """One as a rule; more if the body went from one face's owner to another's; none for clutter."""
        if not self.may_report(person):
            return
        groups = self._same_faces(person) or ([[]] if person.walked and person.doubling < 0 else [])
        changes_s = [faces[0].waypoints[0].time_s for faces in groups[1:]]
        for faces, span_s in zip(groups, pairwise([-math.inf, *changes_s, until_s]), strict=False):
            tracklet = self._tracklet(person, faces, span_s, gone)
            if (tracklet.crossed_s or not person.counted) and self._came_near(tracklet, faces, person, gone):
                yield tracklet

    def _same_faces(self, person: TrackedPerson) -> list[list[FaceTracklet]]:
        """The real faces, grouped by whose they are."""
        groups: list[list[FaceTracklet]] = []
        for face in sorted(person.faces, key=lambda face: face.motion.start_s):
            if not face.tentative and (face.travelled or person.walked) and self._adapter.accepts(face):
                if same := next((each for each in reversed(groups) if not self._differ(_best(each), face)), None):
                    same.append(face)
                else:
                    groups.append([face])
        return groups

    def _differ(self, earlier: FaceTracklet, later: FaceTracklet) -> bool:
        if len({view.time_s for view in earlier.views} & {view.time_s for view in later.views}) > 1:
            return True
        shots = [face.best_shots()[0] for face in (earlier, later)]
        if any(shot.worth < MIN_QUALITY or shot.covered for shot in shots):
            return False
        first, second = (self._describer.describe([shot.crop], [1.0]).vector for shot in shots)
        at_once = later.motion.start_s - earlier.motion.last.time_s < COAST_S
        return float(first @ second) < (SAME_FACE_AT_ONCE if at_once else SAME_FACE)

    def _tracklet(
        self, person: TrackedPerson, faces: Sequence[FaceTracklet], span_s: tuple[float, float], gone: bool
    ) -> Tracklet:
        heads = sorted((each for face in faces for each in face.waypoints), key=lambda each: each.time_s)
        steps = [each for each in person.steps if span_s[0] <= each.time_s < span_s[1]] or heads
        times_s = [max(each.time_s, person.since_s) for each in (*heads, *steps)]
        if not heads or _duration_s(heads) < _duration_s(steps) / 2:
            heads = until_cut_off(steps)
        if self._line:
            crossed_s = self._line.crossed_s(steps, heads, from_arrival=person.arriving, to_departure=gone)
            entering = crossed_s is not None
        else:
            crossed_s, entering = None, person.arriving and moves(heads, self._camera.entry)
        shots = _best(faces).best_shots() if faces else []
        views = [view for view in _best(faces).views if view.segment == shots[0].segment] if faces else []
        body_shot = max(
            person.body.shots if person.body else [],
            key=lambda shot: -abs(shot.time_s - crossed_s) if crossed_s else shot.worth,
            default=None,
        )
        return Tracklet(
            start_s=min(times_s),
            end_s=max(times_s),
            size=self._size,
            heads=heads,
            steps=steps,
            shots=shots,
            views=views,
            body_shot=body_shot,
            entering=entering,
            crossed_s=crossed_s,
        )

    def _came_near(self, tracklet: Tracklet, faces: Sequence[FaceTracklet], person: TrackedPerson, gone: bool) -> bool:
        if faces:
            side = max(each.side for face in faces for each in face.waypoints) / min(self._size)
            self._face_sides.append(side)
            upper_quartile = sorted(self._face_sides)[3 * (len(self._face_sides) - 1) // 4]
            if side >= MIN_FACE_NEARNESS * upper_quartile:
                return True
        if person.body is None or not person.walked:
            return False
        # Where people show faces, someone who was only glimpsed behind others will be counted by theirs.
        hidden = 2 * sum(each.obscured for each in tracklet.steps) > len(tracklet.steps)
        glimpsed = faces or (hidden and self._face_sides)
        least = MIN_VANISHED_NEARNESS if gone and (glimpsed or not person.body.leaving) else MIN_BODY_NEARNESS
        largest = max((each.side for each in self._largest if each.time_s >= tracklet.start_s), default=0.0)
        return max(each.side for each in tracklet.steps) >= least * largest


def _is_missed(person: TrackedPerson, time_s: float) -> bool:
    return time_s - person.seen_s > BLINK_S


def _travelled(person: TrackedPerson) -> bool:
    return person.walked or any(face.travelled for face in person.faces)


def _best(faces: Sequence[FaceTracklet]) -> FaceTracklet:
    return max(faces, key=lambda face: max(shot.worth for shot in face.shots))


def _duration_s(waypoints: Sequence[Waypoint]) -> float:
    return waypoints[-1].time_s - waypoints[0].time_s

"""Decide when a person's track is due, whether they are a person at all, and whether they came in."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import pairwise

from edge.video.settings import Camera
from edge.video.tracking.detector_adapters import DetectorAdapter
from edge.video.tracking.face_tracker import STILL_S
from edge.video.tracking.face_tracklet import FaceTracklet
from edge.video.tracking.person_tracker import TrackedPerson
from edge.video.tracking.tracklet import Tracklet
from edge.video.tracking.trajectory import DEAD_BAND_SIDES, CountingLine, Waypoint, moves
from models.descriptor import Describer
from models.quality import MIN_QUALITY

# With no line, someone in view for longer is reported as not entering and then followed in silence.
# Raising it catches tailgaters who wait longer, and lets them delay their zone's alerts by as much.
LINGER_S = 20.0
# Someone who stays in view is reported this long after crossing. Raising it sees more of their face, and alerts later.
SETTLE_S = 8.0
# Someone who has been back outside for this long owes another swipe.
OUTSIDE_S = 1.0
# Someone who stays under this share of the size that others reach here did not come to the door: it is a reflection,
# someone going by, or a glimpse of someone yet to come. Raising it drops more of those, and people hidden early.
MIN_FACE_NEARNESS, MIN_BODY_NEARNESS = 0.35, 0.5
REMEMBERED_SIZES = 16
MIN_EDGE_NEARNESS, MIN_STEPS = 0.25, 5
# Two faces on one body whose vectors' cosine is lower are two people, and the body was mistaken.
# Raising it counts one person twice more often; lowering it counts two as one.
SAME_FACE = 0.3


class PassageCounter:
    def __init__(self, camera: Camera, adapter: DetectorAdapter, describer: Describer) -> None:
        self._camera = camera
        self._adapter = adapter
        self._describer = describer
        self._largest: deque[tuple[float, float]] = deque(maxlen=256)
        self._face_sides: deque[float] = deque(maxlen=REMEMBERED_SIZES)  # as shares of the picture's shorter side

    def may_report(self, person: TrackedPerson) -> bool:
        return self._camera.line is not None or not person.counted

    def due(
        self, gone: Sequence[TrackedPerson], present: Sequence[TrackedPerson], time_s: float, size: tuple[int, int]
    ) -> list[Tracklet]:
        self._largest.append(
            (
                time_s,
                max(
                    (each.side for person in present for each in person.steps[-1:] if each.time_s == time_s),
                    default=0.0,
                ),
            )
        )
        found = [each for person in gone for each in self._tracklets(person, size)]
        return found + [each for person in present for each in self._while_in_view(person, time_s, size)]

    def _while_in_view(self, person: TrackedPerson, time_s: float, size: tuple[int, int]) -> list[Tracklet]:
        """What is due for someone who has not gone. Their `since_s` moves on, so that they hold up no alerts."""
        line = CountingLine.of(self._camera, *size)
        crossed_s = line and line.crossed_s(person.steps)
        if line and crossed_s:
            outside = all(
                line.depth(each) < -DEAD_BAND_SIDES for each in person.steps if each.time_s > time_s - OUTSIDE_S
            )
            if time_s - crossed_s < SETTLE_S and not (outside and person.steps[-1].time_s == time_s):
                return []
            due = self._tracklets(person, size)
            person.counted, person.arrived = True, False
            person.forget(time_s)
            return due
        travelled = person.walked or any(face.travelled for face in person.faces)
        if time_s - person.since_s <= (LINGER_S if travelled and person.arrived else STILL_S):
            return []
        due = []
        if travelled:
            person.arrived = False
            if not line:
                due, person.counted = self._tracklets(person, size), True
        person.forget(time_s - STILL_S)
        return due

    def _tracklets(self, person: TrackedPerson, size: tuple[int, int]) -> list[Tracklet]:
        """One tracklet, or more if the body went from one person to another, or none for clutter."""
        groups = self._same_faces(person)
        if not groups and not person.walked:
            return []
        changes_s = [group[0].waypoints[0].time_s for group in groups[1:]]
        spans = pairwise([-math.inf, *changes_s, math.inf])
        found = [self._tracklet(person, faces, span, size) for faces, span in zip(groups or [[]], spans, strict=True)]
        return [
            each
            for each, faces in zip(found, groups or [[]], strict=True)
            if (each.crossed_s or not person.counted) and self._came_near(each, faces, person)
        ]

    def _same_faces(self, person: TrackedPerson) -> list[list[FaceTracklet]]:
        """The real faces, grouped by whose they are."""
        groups: list[list[FaceTracklet]] = []
        for face in sorted(person.faces, key=lambda face: face.motion.start_s):
            if not face.tentative and (face.travelled or person.walked) and self._adapter.accepts(face):
                if groups and not self._differ(_best(groups[-1]), face):
                    groups[-1].append(face)
                else:
                    groups.append([face])
        return groups

    def _differ(self, earlier: FaceTracklet, later: FaceTracklet) -> bool:
        if len({view.time_s for view in earlier.views} & {view.time_s for view in later.views}) > 1:
            return True
        shots = [face.best_shots()[0] for face in (earlier, later)]
        if min(shot.worth for shot in shots) < MIN_QUALITY:
            return False
        first, second = (self._describer.describe([shot.crop], [1.0]).vector for shot in shots)
        return float(first @ second) < SAME_FACE

    def _tracklet(
        self, person: TrackedPerson, faces: Sequence[FaceTracklet], span: tuple[float, float], size: tuple[int, int]
    ) -> Tracklet:
        heads = sorted((each for face in faces for each in face.waypoints), key=lambda each: each.time_s)
        steps = [each for each in person.steps if span[0] <= each.time_s < span[1]] or heads
        times_s = [max(each.time_s, person.since_s) for each in (*heads, *steps)]
        if not heads or _duration_s(heads) < _duration_s(steps) / 2:
            heads = steps
        crossed_s = None
        if line := CountingLine.of(self._camera, *size):
            crossed_s = line.crossed_s(steps) or (line.crossed_unseen_s(steps) if person.arrived else None)
        body_shots = [shot for shot in person.body.shots if span[0] <= shot.time_s < span[1]] if person.body else []
        shots = _best(faces).best_shots() if faces else []
        return Tracklet(
            start_s=min(times_s),
            end_s=max(times_s),
            size=size,
            heads=heads,
            steps=steps,
            shots=shots,
            views=[view for view in _best(faces).views if view.segment == shots[0].segment] if faces else [],
            body_shot=max(
                body_shots, key=lambda shot: -abs(shot.time_s - crossed_s) if crossed_s else shot.worth, default=None
            ),
            entering=crossed_s is not None if line else person.arrived and moves(heads, self._camera.entry),
            crossed_s=crossed_s,
        )

    def _came_near(self, tracklet: Tracklet, faces: Sequence[FaceTracklet], person: TrackedPerson) -> bool:
        if faces:
            side = max(each.side for face in faces for each in face.waypoints) / min(tracklet.size)
            self._face_sides.append(side)
            if side >= MIN_FACE_NEARNESS * sorted(self._face_sides)[3 * (len(self._face_sides) - 1) // 4]:
                return True
        if not person.walked or len(tracklet.steps) < MIN_STEPS:
            return False
        assert person.body is not None
        largest = max(side for time_s, side in self._largest if time_s >= tracklet.start_s)
        vanished = not person.left and person.body.last.time_s < self._largest[-1][0] - 1
        return (
            max(each.side for each in tracklet.steps)
            >= (MIN_BODY_NEARNESS if vanished else MIN_EDGE_NEARNESS) * largest
        )


def _best(faces: Sequence[FaceTracklet]) -> FaceTracklet:
    return max(faces, key=lambda face: max(shot.worth for shot in face.shots))


def _duration_s(waypoints: Sequence[Waypoint]) -> float:
    return waypoints[-1].time_s - waypoints[0].time_s

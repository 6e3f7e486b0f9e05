"""Follow each person by their body, their face or both."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from edge.video.picture import Picture
from edge.video.tracking.body_scheduler import BodyDetection
from edge.video.tracking.body_tracklet import MAX_COST, BodyTracklet
from edge.video.tracking.detector_adapters import NeuralAdapter
from edge.video.tracking.face_tracker import LOST_S, FaceTracker, cheapest_pairs
from edge.video.tracking.face_tracklet import FaceTracklet
from edge.video.tracking.motion_state import Detection
from edge.video.tracking.trajectory import FACE_BELOW_TOP, Waypoint
from models.detection import Face, overlap

# How many looks in a row a face must be on a body to be its face. Raising it pairs more surely, and later.
MIN_PAIRINGS = 2
# How far a face may be from its place on a body: in the body's widths, in its own sides, and in the log of its size.
# Raising them pairs people who lean or wave, and risks giving a face to a neighbour.
ACROSS_WIDTHS, DOWN_SIDES, LOG_SIZE = 0.6, 0.9, 1.3
WEAK_BOX_COST = 0.3  # so that a face goes to the surer of two boxes
# A face at least this large, against the head that a box implies, is about as near as that box's body.
# Raising it counts more boxes around known faces as people; lowering it excuses someone faceless in front of them.
AS_NEAR = 0.7


@dataclass(eq=False)
class TrackedPerson:
    since_s: float  # when their next track would start
    faces: list[FaceTracklet] = field(default_factory=list)  # the latest last
    body: BodyTracklet | None = None
    doubling: int = 0  # votes that the body's box only repeats people whose faces are tracked, less votes against
    counted: bool = False  # a track has been given for them
    arriving: bool = True  # they have been followed from their first appearance, and have not stayed

    @property
    def walked(self) -> bool:
        return self.body is not None and self.body.travelled

    @property
    def seen_s(self) -> float:
        return max([self.steps[-1].time_s, *(face.motion.last.time_s for face in self.faces)])

    @property
    def steps(self) -> list[Waypoint]:
        """The body's waypoints, or else the face's."""
        if self.body and not (self.body.tentative and self.faces):
            return self.body.waypoints
        return self.faces[-1].waypoints

    def forget(self, until_s: float) -> None:
        """Let go of their way up to that time, though not of where they were last seen."""
        self.since_s = until_s
        for face in self.faces:
            face.waypoints = [each for each in face.waypoints if each.time_s >= until_s] or face.waypoints[-1:]
            face.views = [view for view in face.views if view.time_s >= until_s]
        recent = [face for face in self.faces if until_s - face.motion.last.time_s <= LOST_S]  # may be found again
        self.faces = recent or self.faces[-1:]
        if body := self.body:
            body.waypoints = [each for each in body.waypoints if each.time_s >= until_s] or body.waypoints[-1:]
            body.shots = [shot for shot in body.shots if shot.time_s >= until_s] or body.shots[-1:]


class PersonTracker:
    """Faces are tracked on their own, since they are the surer cue. A tracked face then takes its body with it."""

    def __init__(self) -> None:
        self.faces = FaceTracker()
        self.people: list[TrackedPerson] = []
        self._pairings: Counter[tuple[FaceTracklet, TrackedPerson]] = Counter()

    def update(self, picture: Picture, faces: Sequence[Face], bodies: Sequence[BodyDetection]) -> None:
        seen = self.faces.update([Detection.of(picture, face) for face in faces])
        for tracklet in seen:
            tracklet.note(picture, [face for face in faces if face is not tracklet.motion.last.face])
        self.people += [TrackedPerson(picture.time_s, [each]) for each in seen if each.motion.detections == 1]
        if not bodies:
            return
        heads = cheapest_pairs(bodies, seen, _head_cost, 1.0)
        owners = self._follow_bodies(picture, bodies, heads)
        _note_doubles(owners, seen)
        pairs = [(heads[detection], person) for detection, person in owners.items() if detection in heads]
        self._pairings = Counter({pair: self._pairings[pair] + 1 for pair in pairs})
        for (face, person), count in self._pairings.items():
            bearer = next(each for each in self.people if face in each.faces)
            if count >= MIN_PAIRINGS and bearer.body is None:
                self._merge(bearer, person)

    def expire(self, time_s: float) -> list[TrackedPerson]:
        """Remove and return those who have gone. An infinite time ends them all."""
        self.faces.expire(time_s)
        faceless = (each for each in self.people if not any(face in self.faces.tracklets for face in each.faces))
        gone = [person for person in faceless if person.body is None or person.body.is_over(time_s)]
        self.people = [person for person in self.people if person not in gone]
        return gone

    def _follow_bodies(
        self, picture: Picture, detections: Sequence[BodyDetection], heads: Mapping[BodyDetection, FaceTracklet]
    ) -> dict[BodyDetection, TrackedPerson]:
        """Give each detection to a person, old or new. A weak one that fits nobody is dropped."""
        people = {person.body: person for person in self.people if person.body}

        def cost(detection: BodyDetection, body: BodyTracklet) -> float:
            for face in people[body].faces:
                if face.motion.last.time_s == detection.time_s:
                    if detection in heads:
                        return -1.0 if heads[detection] is face else math.inf
                    if overlap(face.motion.last.face.box, detection.box) < 0.5:
                        return math.inf
            return body.cost(detection)

        bodies = cheapest_pairs(detections, list(people), cost, MAX_COST)
        for detection in detections:
            if detection in bodies:
                bodies[detection].extend(detection)
            elif not detection.weak:
                bodies[detection] = body = BodyTracklet(detection)
                people[body] = TrackedPerson(detection.time_s, body=body)
                self.people.append(people[body])
        for body in bodies.values():
            body.keep_shot(picture)
        return {detection: people[body] for detection, body in bodies.items()}

    def _merge(self, bodiless: TrackedPerson, person: TrackedPerson) -> None:
        self.people.remove(bodiless)
        person.faces += bodiless.faces
        person.since_s = min(person.since_s, bodiless.since_s)
        person.counted |= bodiless.counted
        person.arriving &= bodiless.arriving


def _note_doubles(owners: Mapping[BodyDetection, TrackedPerson], seen: Sequence[FaceTracklet]) -> None:
    """A box around two faces, or around one that has no other body, is likely to hold no further person."""
    embodied = [face for person in owners.values() for face in person.faces]
    for detection, person in owners.items():
        held = [face for face in seen if face not in person.faces and _holds(detection, face)]
        person.doubling += 1 if len(held) > 1 or any(face not in embodied for face in held) else -1


def _holds(body: BodyDetection, tracklet: FaceTracklet) -> bool:
    face = tracklet.motion.last.face
    sure = tracklet.top_scores[-1] >= NeuralAdapter.sure_score
    return sure and overlap(face.box, body.box) > 0.6 and face.side >= AS_NEAR * body.waypoint.side


def _head_cost(body: BodyDetection, tracklet: FaceTracklet) -> float:
    """Under 1 if the face is where this body's would be, and about as large."""
    face = tracklet.motion.last.face
    (x, y), (left, top, width, _) = face.centre, body.box
    across = (x - left - width / 2) / (ACROSS_WIDTHS * width)
    down = (y - top - FACE_BELOW_TOP * face.side) / (DOWN_SIDES * face.side)
    size = math.log(face.side / body.waypoint.side) / LOG_SIZE
    return math.hypot(across, down, size) + WEAK_BOX_COST * (1 - body.score)

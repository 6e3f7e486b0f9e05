"""Follow each person by their body, their face or both."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from edge.video.picture import Picture
from edge.video.tracking.association import cheapest_pairs
from edge.video.tracking.body_scheduler import SURE_SCORE, BodyDetection
from edge.video.tracking.body_tracklet import MAX_COST, BodyTracklet
from edge.video.tracking.face_tracker import LOST_S, TENTATIVE_S, FaceTracker
from edge.video.tracking.face_tracklet import FaceTracklet
from edge.video.tracking.motion_state import Detection
from edge.video.tracking.trajectory import Waypoint, head_side, travel
from models.detection import Face, overlap

# Sure detections that make a body. Raising it drops flickers of clutter, and people who run.
MIN_BODY_DETECTIONS = 4
# Movement, in head sides, that tells a body from a coat on a hook. Raising it drops people who are seen only briefly.
MIN_BODY_TRAVEL_SIDES = 1.0
# How long a body may be hidden by another. Raising it holds through longer occlusion, and delays that track as much.
HIDDEN_S = 2.5
# How often a face must be seen on a body to be its face. Raising it makes fewer wrong pairs, and pairs them later.
MIN_PAIRINGS = 2
# How long a body on its way out of the picture is looked for, and how long a weak box may continue any.
# Raising them bears more missed detections, and lets someone who has gone take the box of the next.
LEAVING_S, WEAK_S = 0.3, 0.3
# Added to the cost of a weak box, of a tentative body and of a leaving one, so that the others are served first.
WEAK_COST, TENTATIVE_COST, LEAVING_COST = 2.0, 2.0, 2.5


@dataclass(eq=False)
class TrackedPerson:
    since_s: float  # from when their next track would run
    faces: list[FaceTracklet] = field(default_factory=list)  # in the order in which they were found
    body: BodyTracklet | None = None
    walked: bool = False  # the body has travelled
    left: bool = False  # the body went out of the picture
    counted: bool = False  # a track has been given for them
    arrived: bool = True  # was followed from their first appearance

    @property
    def steps(self) -> list[Waypoint]:
        """The body's waypoints, or else the face's."""
        return (
            self.body.waypoints
            if self.body and not _tentative(self.body)
            else self.faces[-1].waypoints
            if self.faces
            else []
        )

    def forget(self, until_s: float) -> None:
        """Let go of their way up to that time, though not of where they were last seen."""
        self.since_s = until_s
        parts: list[FaceTracklet | BodyTracklet] = [*self.faces, self.body] if self.body else [*self.faces]
        for part in parts:
            part.waypoints = [each for each in part.waypoints if each.time_s >= until_s] or part.waypoints[-1:]
        for face in self.faces:
            face.views = [view for view in face.views if view.time_s >= until_s]
        if self.body:
            self.body.shots = [shot for shot in self.body.shots if shot.time_s >= until_s] or self.body.shots[-1:]
        self.faces = [face for face in self.faces if face.views or face is self.faces[-1]]


class PersonTracker:
    """Faces are tracked on their own, since they are the surer cue. A tracked face then keeps its body with it."""

    def __init__(self) -> None:
        self.faces = FaceTracker()
        self.people: list[TrackedPerson] = []
        self._pairings: Counter[tuple[FaceTracklet, TrackedPerson]] = Counter()

    def update(self, picture: Picture, faces: Sequence[Face], bodies: Sequence[BodyDetection]) -> None:
        seen = self.faces.update([Detection.of(picture, face) for face in faces])
        for tracklet in seen:
            tracklet.note(picture, [face for face in faces if face is not tracklet.motion.last.face])
            if tracklet.motion.detections == 1:
                self.people.append(TrackedPerson(picture.time_s, [tracklet]))
        heads = cheapest_pairs(bodies, seen, _head_cost, 1.0)
        owners = self._follow_bodies(bodies, heads, seen, (picture.width, picture.height))
        for person in owners.values():
            assert person.body is not None
            person.body.keep_shot(picture)
            if not _tentative(person.body):
                person.walked |= travel(person.body.waypoints[0], person.body.waypoints[-1]) >= MIN_BODY_TRAVEL_SIDES
        for person in self.people:
            if person.body and picture.time_s - person.body.last.time_s > LEAVING_S:
                person.left |= person.body.is_leaving(picture.width, picture.height)
        pairs = [(heads[detection], person) for detection, person in owners.items() if detection in heads]
        self._pairings = Counter({pair: self._pairings[pair] + 1 for pair in pairs})
        for (face, person), count in self._pairings.items():
            if count >= MIN_PAIRINGS and not self._bearer(face).body:
                self._merge(self._bearer(face), person)

    def expire(self, time_s: float) -> list[TrackedPerson]:
        """Remove and return those who have gone. An infinite time ends them all."""
        self.faces.expire(time_s)
        gone = [person for person in self.people if self._is_gone(person, time_s)]
        self.people = [person for person in self.people if person not in gone]
        return gone

    def _follow_bodies(
        self,
        bodies: Sequence[BodyDetection],
        heads: dict[BodyDetection, FaceTracklet],
        seen: Sequence[FaceTracklet],
        size: tuple[int, int],
    ) -> dict[BodyDetection, TrackedPerson]:
        leaving = {each for each in self.people if each.body and each.body.is_leaving(*size)}

        def cost(detection: BodyDetection, person: TrackedPerson) -> float:
            assert person.body is not None
            if person.faces and person.faces[-1] in seen:
                if detection in heads:
                    return -1.0 if heads[detection] is person.faces[-1] else math.inf
                if overlap(person.faces[-1].motion.last.face.box, detection.box) < 0.5:
                    return math.inf
            if detection.score < SURE_SCORE and detection.time_s - person.body.last.time_s > WEAK_S:
                return math.inf
            return (
                person.body.cost(detection)
                + LEAVING_COST * (person in leaving)
                + WEAK_COST * (detection.score < SURE_SCORE)
                + TENTATIVE_COST * _tentative(person.body)
            )

        owners = cheapest_pairs(bodies, [each for each in self.people if each.body and not each.left], cost, MAX_COST)
        for detection, person in owners.items():
            assert person.body is not None
            person.body.extend(detection)
        for detection in bodies:
            if detection not in owners and detection.score >= SURE_SCORE:
                owners[detection] = TrackedPerson(detection.time_s, body=BodyTracklet(detection))
                self.people.append(owners[detection])
        return owners

    def _bearer(self, face: FaceTracklet) -> TrackedPerson:
        return next(person for person in self.people if face in person.faces)

    def _merge(self, bodiless: TrackedPerson, person: TrackedPerson) -> None:
        self.people.remove(bodiless)
        person.faces += bodiless.faces
        person.since_s = min(person.since_s, bodiless.since_s)
        person.counted |= bodiless.counted
        person.arrived &= bodiless.arrived

    def _is_gone(self, person: TrackedPerson, time_s: float) -> bool:
        if any(face in self.faces.tracklets for face in person.faces):
            return False
        if person.body is None:
            return True
        patience_s = (
            TENTATIVE_S if _tentative(person.body) else HIDDEN_S if person.body.last.occlusion > 0.2 else LOST_S
        )
        return time_s - person.body.last.time_s > patience_s


def _tentative(body: BodyTracklet) -> bool:
    return body.sure_detections < MIN_BODY_DETECTIONS


def _head_cost(body: BodyDetection, tracklet: FaceTracklet) -> float:
    """Under 1 if the face is where this body's would be, and about as large."""
    face = tracklet.motion.last.face
    (x, y), (left, top, width, _) = face.centre, body.box
    across = (x - left - width / 2) / (0.6 * width)
    down = (y - top - 0.8 * face.side) / (0.9 * face.side)
    size = math.log(face.side / head_side(body.box)) / 1.3
    return math.hypot(across, down, size) + 0.3 * (1 - body.score)

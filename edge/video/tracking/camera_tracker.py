"""Track the people in one camera's pictures, and know the span of time for which the tracklets are complete."""

import math

from edge.video.picture import Picture
from edge.video.settings import Camera
from edge.video.tracking.counting import PassageCounter
from edge.video.tracking.detection_scheduler import DetectionScheduler
from edge.video.tracking.detector_adapters import adapter_for
from edge.video.tracking.face_tracklet import Shot, View
from edge.video.tracking.motion_state import Detection
from edge.video.tracking.person_tracker import PersonTracker
from edge.video.tracking.tracklet import Tracklet
from models.catalog import Models

# Raising it saves time, and loses faces that move fast or pass close to others.
LOOK_INTERVAL_S = 0.125
# How long after the last movement every frame is still decoded.
AWAKE_S = 0.6
# A longer gap between pictures could hide a person, so it ends the camera's span of coverage.
MAX_GAP_S = 2.5
# The same with people moving in view. Raising it risks finding them again as new people.
MAX_OCCUPIED_GAP_S = 1.2
# For this long after a gap that cut a tracklet short, anyone in the first second is taken to be that person.
CUT_MEMORY_S, REJOIN_S = 10.0, 1.0
# A face found again in another stream must be this near, in its sides, and this like what was tracked.
# Raising the one or lowering the other bears streams that are further out of step, and risks a neighbour's face.
RECUT_REACH_SIDES, RECUT_SIMILARITY = 0.6, 0.5


class CameraTracker:
    """`joined` says that the first picture continues another recording, where those in view were counted."""

    def __init__(self, camera: Camera, models: Models, *, joined: bool = False) -> None:
        self._mask = camera.mask
        self._adapter = adapter_for(models.detector)
        self._body_detector = models.body_detector
        self._tracker = PersonTracker()
        self._counter = PassageCounter(camera, self._adapter, models.describer)
        self._scheduler: DetectionScheduler | None = None
        self._joined = joined
        self._cut_s = -math.inf
        self.interval_s = LOOK_INTERVAL_S
        self.since_s = self.seen_s = self.blind_until_s = -math.inf

    @property
    def occupied(self) -> bool:
        return bool(self._tracker.people)

    @property
    def resting(self) -> bool:
        """Nothing moved lately, no face is followed, and any body in view is where it was."""
        if self._scheduler is None or self.seen_s - self._scheduler.moved_s <= AWAKE_S or self._tracker.faces.tracklets:
            return False
        return all(person.body and person.body.last.time_s == self.seen_s for person in self._tracker.people)

    @property
    def complete_s(self) -> float:
        """Every tracklet that starts from `since_s` to this time has been given."""
        return min([self.seen_s, *(each.since_s for each in self._tracker.people if self._counter.may_report(each))])

    def wants(self, time_s: float) -> bool:
        """The first picture of each interval, so that the mean rate of looks does not depend on the camera's."""
        due = abs(time_s - self.seen_s) > MAX_GAP_S or time_s // self.interval_s > self.seen_s // self.interval_s
        return due and time_s > self.blind_until_s

    def recognises(self, picture: Picture) -> bool:
        return self._scheduler is not None and self._scheduler.recognises(picture)

    def continues(self, picture: Picture) -> bool:
        """If not, call `finish` before `see`."""
        fits = self._scheduler is not None and self._scheduler.size == (picture.width, picture.height)
        moving = self.occupied and not self.resting
        return fits and 0 < picture.time_s - self.seen_s <= (MAX_OCCUPIED_GAP_S if moving else MAX_GAP_S)

    def see(self, picture: Picture) -> list[Tracklet]:
        """Look at a picture that is wanted, and give the tracklets that it ends."""
        time_s = picture.time_s
        if self._scheduler is None:
            self._scheduler = DetectionScheduler(picture, self._adapter, self._body_detector, self._mask)
            self.since_s = time_s
        self._tracker.update(picture, *self._scheduler.detect(picture, self._tracker.faces.expected(time_s)))
        if time_s - self.since_s < REJOIN_S:
            for person in self._tracker.people:
                person.counted = abs(self.since_s - self._cut_s) < CUT_MEMORY_S
                person.arriving = not (self._joined or person.counted)
        self.seen_s = time_s
        gone = self._tracker.expire(time_s)
        return self._counter.update(self._tracker.people, time_s, self._scheduler.size) + self._counter.close(gone)

    def finish(self) -> list[Tracklet]:
        """End every tracklet, because the pictures stop or jump."""
        self._scheduler = None
        cut = self._counter.close(self._tracker.expire(math.inf))
        if cut:
            self._cut_s = self.seen_s
        return cut

    def recut(self, view: View, large: Picture) -> Shot | None:
        """The same face from another stream's picture of about the same moment, if it is surely found there."""
        expected = view.face.placed(large.width / view.size[0])
        for face in self._adapter.confirm(large, expected):
            detection = Detection.of(large, face)
            near = math.dist(face.centre, expected.centre) < RECUT_REACH_SIDES * expected.side
            if near and detection.pattern @ view.pattern >= RECUT_SIMILARITY:
                return Shot.cut(large, View.of(large, detection, view.segment, view.crowding))
        return None

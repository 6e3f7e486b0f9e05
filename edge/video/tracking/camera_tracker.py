"""Track the people in one camera's pictures, and know the span of time for which the tracklets are complete."""

import math
from collections import deque
from collections.abc import Iterator

from edge.video.picture import Picture
from edge.video.settings import Camera
from edge.video.tracking.detection_scheduler import DetectionScheduler
from edge.video.tracking.detector_adapters import adapter_for
from edge.video.tracking.face_tracker import FaceTracker
from edge.video.tracking.motion_state import Detection
from edge.video.tracking.tracklet import Tracklet
from models.catalog import Models

# Raising it saves time, and loses faces that move fast or pass close to others.
LOOK_INTERVAL_S = 0.125
# How long after the last movement every frame is still decoded.
AWAKE_S = 0.6
# A longer gap between pictures could hide a person, so it ends the camera's span of coverage.
MAX_GAP_S = 2.5
# The same with faces in view. Raising it risks finding them again as new people.
MAX_OCCUPIED_GAP_S = 1.2
# For this long after a gap that cut a tracklet short, a face in the first second is taken to be theirs.
CUT_MEMORY_S, REJOIN_S = 10.0, 1.0
# A face that stays under this share of the size that others reach here did not come to the door: it is a reflection,
# someone going by, or a glimpse of someone yet to come. Raising it drops more of those, and people hidden early.
MIN_NEARNESS = 0.35
REMEMBERED_SIZES = 16


class CameraTracker:
    """`joined` says that the first picture continues another recording, where those in view were counted."""

    def __init__(self, camera: Camera, models: Models, *, joined: bool = False) -> None:
        self._camera = camera
        self._adapter = adapter_for(models.detector)
        self._tracker = FaceTracker()
        self._scheduler: DetectionScheduler | None = None
        self._joined = joined
        self._largest_sides: deque[float] = deque(maxlen=REMEMBERED_SIZES)
        self._cut_s = -math.inf
        self.interval_s = LOOK_INTERVAL_S
        self.since_s = self.seen_s = self.blind_until_s = -math.inf

    @property
    def resting(self) -> bool:
        return bool(self._scheduler and not self._tracker.tracklets and self.seen_s - self._scheduler.moved_s > AWAKE_S)

    @property
    def complete_s(self) -> float:
        """Every tracklet that starts from `since_s` to this time has been given."""
        return min(self.seen_s, self._tracker.open_since_s)

    def wants(self, time_s: float) -> bool:
        """The first picture of each interval, so that the mean rate of looks does not depend on the camera's."""
        due = abs(time_s - self.seen_s) > MAX_GAP_S or time_s // self.interval_s > self.seen_s // self.interval_s
        return due and time_s > self.blind_until_s

    def recognises(self, picture: Picture) -> bool:
        return self._scheduler is not None and self._scheduler.recognises(picture)

    def continues(self, picture: Picture) -> bool:
        """If not, call `finish` before `see`."""
        fits = self._scheduler is not None and self._scheduler.size == (picture.width, picture.height)
        return fits and 0 < picture.time_s - self.seen_s <= (
            MAX_OCCUPIED_GAP_S if self._tracker.tracklets else MAX_GAP_S
        )

    def see(self, picture: Picture) -> Iterator[Tracklet]:
        """Look at a picture that is wanted, and give the tracklets that it ends."""
        if self._scheduler is None:
            self._scheduler, self.since_s = (
                DetectionScheduler(picture, self._adapter, self._camera.mask),
                picture.time_s,
            )
        faces = self._scheduler.faces(picture, self._tracker.expected(picture.time_s))
        for tracklet in self._tracker.update([Detection.of(picture, face) for face in faces]):
            if tracklet.motion.detections == 1 and picture.time_s - self.since_s < REJOIN_S:
                tracklet.reported = abs(self.since_s - self._cut_s) < CUT_MEMORY_S
                tracklet.owes_swipe = not self._joined
            tracklet.note(picture, [face for face in faces if face is not tracklet.motion.last.face])
        self.seen_s = picture.time_s
        return filter(self._is_person, self._tracker.expire(picture.time_s))

    def finish(self) -> list[Tracklet]:
        """End every tracklet, because the pictures stop or jump."""
        cut = list(filter(self._is_person, self._tracker.expire(math.inf)))
        if cut:
            self._cut_s = self.seen_s
        self._scheduler = None
        return cut

    def _is_person(self, tracklet: Tracklet) -> bool:
        if not self._adapter.accepts(tracklet):
            return False
        self._largest_sides.append(tracklet.largest_side)
        return (
            self._largest_sides[-1]
            >= MIN_NEARNESS * sorted(self._largest_sides)[3 * (len(self._largest_sides) - 1) // 4]
        )

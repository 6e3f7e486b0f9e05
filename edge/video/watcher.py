"""One camera's pictures in, its passages and the span that it can vouch for out."""

import math
from collections import deque
from collections.abc import Iterator

from edge.video.finders import finder_for
from edge.video.lookout import Lookout
from edge.video.passage import Passage
from edge.video.picture import Picture
from edge.video.settings import Camera
from edge.video.tracker import Tracker
from edge.video.trail import Sighting
from models.detection import Detector

# Raising it saves time, and loses faces that move fast or pass close to others.
LOOK_INTERVAL_S = 0.125
# How long after the last movement every frame is still decoded.
WAKEFUL_S = 0.6
# A longer gap between pictures could hide a passage, so it ends the span that the camera vouches for.
MAX_GAP_S = 2.5
# The same with faces in view. Raising it risks finding them again as new people.
MAX_BLINK_S = 1.2
# For this long after a gap that cut someone's passage short, a face in the first second is taken to be theirs.
CUT_MEMORY_S, REJOIN_S = 10.0, 1.0
# A face that stays under this share of the size that others reach here did not come to the door: it is a reflection,
# someone going by, or a glimpse of someone yet to come. Raising it drops more of those, and people hidden early.
MIN_NEARNESS = 0.35
REMEMBERED_PASSAGES = 16


class Watcher:
    """`joined` says that the first picture continues another recording, where those in view were counted."""

    def __init__(self, camera: Camera, detector: Detector, *, joined: bool = False) -> None:
        self._camera, self._finder = camera, finder_for(detector)
        self._tracker = Tracker()
        self._lookout: Lookout | None = None
        self._joined = joined
        self._peaks: deque[float] = deque(maxlen=REMEMBERED_PASSAGES)
        self._cut_s = -math.inf
        self.interval_s = LOOK_INTERVAL_S
        self.since_s = self.seen_s = self.blind_until_s = -math.inf

    @property
    def resting(self) -> bool:
        return bool(self._lookout and not self._tracker.passages and self.seen_s - self._lookout.moved_s > WAKEFUL_S)

    @property
    def complete_s(self) -> float:
        """Every passage that starts from `since_s` to this time has been given."""
        return min(self.seen_s, self._tracker.open_since_s)

    def wants(self, time_s: float) -> bool:
        """The first picture of each interval, so that the mean rate of looks does not depend on the camera's."""
        due = abs(time_s - self.seen_s) > MAX_GAP_S or time_s // self.interval_s > self.seen_s // self.interval_s
        return due and time_s > self.blind_until_s

    def recognises(self, picture: Picture) -> bool:
        return self._lookout is not None and self._lookout.recognises(picture)

    def continues(self, picture: Picture) -> bool:
        """If not, call `finish` before `see`."""
        fits = self._lookout is not None and self._lookout.size == (picture.width, picture.height)
        return fits and 0 < picture.time_s - self.seen_s <= (MAX_BLINK_S if self._tracker.passages else MAX_GAP_S)

    def see(self, picture: Picture) -> Iterator[Passage]:
        """Look at a picture that is wanted, and give the passages that it ends."""
        if self._lookout is None:
            self._lookout, self.since_s = Lookout(picture, self._finder, self._camera.mask), picture.time_s
        faces = self._lookout.faces(picture, self._tracker.expected(picture.time_s))
        for passage in self._tracker.update([Sighting.of(picture, face) for face in faces]):
            if passage.trail.sightings == 1 and picture.time_s - self.since_s < REJOIN_S:
                passage.reported = abs(self.since_s - self._cut_s) < CUT_MEMORY_S
                passage.owes_swipe = not self._joined
            passage.note(picture, [face for face in faces if face is not passage.trail.last.face])
        self.seen_s = picture.time_s
        return filter(self._is_person, self._tracker.expire(picture.time_s))

    def finish(self) -> list[Passage]:
        """End every passage, because the pictures stop or jump."""
        cut = list(filter(self._is_person, self._tracker.expire(math.inf)))
        if cut:
            self._cut_s = self.seen_s
        self._lookout = None
        return cut

    def _is_person(self, passage: Passage) -> bool:
        if not self._finder.believes(passage):
            return False
        self._peaks.append(passage.peak_side)
        return self._peaks[-1] >= MIN_NEARNESS * sorted(self._peaks)[3 * (len(self._peaks) - 1) // 4]

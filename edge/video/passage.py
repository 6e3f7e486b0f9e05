"""What is kept of a face's way through the view, and the Track made of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.video.picture import Picture, around
from edge.video.settings import Camera, Entry
from edge.video.trail import Sighting, Trail
from models.alignment import CROP_PX, align
from models.arrays import Pixels
from models.catalog import Models
from models.detection import Box, Face, overlap
from models.quality import MIN_QUALITY, Quality, assess
from protocol.messages import MAX_THUMBNAIL_BYTES, VECTOR_DTYPE, Descriptor, Track, event_name

# Raising it gives the describer more choice, for 100 KB each while a track is open.
KEPT_PORTRAITS = 12
# Movement, in the face's own sides, that tells a person from a poster.
# Raising it bears more jitter of a still face's box, and drops people who are seen only briefly.
MIN_TRAVEL_SIDES = 0.5
# Growing by a factor of e counts as this much travel.
GROWTH_SIDES = 2.5
JPEG_QUALITIES = (85, 60, 30, 5)


@dataclass(frozen=True, eq=False)
class Portrait:
    time_s: float
    box: tuple[int, int, int, int]  # within the picture
    quality: Quality
    worth: float  # the overall quality, less for doubt, for neighbours and for the picture's edge
    surroundings: Pixels
    face: Face  # in `surroundings`

    def crop(self) -> Pixels:
        assert self.face.landmarks is not None
        return align(self.surroundings, self.face.landmarks)


class Passage:
    def __init__(self, first: Sighting) -> None:
        self.trail = Trail(first, first.pattern)
        self.portraits: list[Portrait] = []
        self.best_score = 0.0
        self.peak_side = 0.0
        self.travelled = False
        self.reported = False
        self.owes_swipe = True
        self._origin = self._place = _place(first.face)

    def note(self, picture: Picture, others: Sequence[Face]) -> None:
        """Take in the trail's latest sighting, which is from `picture`. `others` are the faces beside it."""
        face = self.trail.last.face
        self.best_score = max(self.best_score, face.score)
        self._place = (self._place + _place(face)) / 2
        self.peak_side = max(self.peak_side, math.exp(self._place[2]))
        self.travelled |= math.hypot(*self._way()) >= MIN_TRAVEL_SIDES
        if not self.reported:
            self._portray(picture, others)

    @property
    def best(self) -> Portrait:
        return max(self.portraits, key=lambda portrait: (portrait.worth, portrait.quality.span_px))

    def track(self, camera: Camera, models: Models, *, thumbnails: bool) -> Track:
        best = self.best
        return Track(
            name=event_name("t", camera.name, round(best.time_s * 1000), best.box),
            camera=camera.name,
            zone=camera.zone,
            start_s=self.trail.start_s,
            end_s=self.trail.last.time_s,
            time_s=best.time_s,
            box=best.box,
            quality=round(best.worth, 3),
            descriptor=self._descriptor(models),
            thumbnail=_jpeg(best.crop()) if thumbnails else b"",
            entering=self.owes_swipe and not self._against(camera.entry),
        )

    def _portray(self, picture: Picture, others: Sequence[Face]) -> None:
        face = self.trail.last.face
        assert face.landmarks is not None
        quality, box = assess(self.trail.last.patch, face.landmarks), _clipped(face.box, picture)
        crowding = max((overlap(around(face, 1.3), other.box) for other in others), default=0.0)
        worth = quality.overall * face.score * (1 - crowding) ** 2 * overlap(face.box, picture.whole) ** 2
        if len(self.portraits) == KEPT_PORTRAITS:
            worst = min(self.portraits, key=lambda portrait: portrait.worth)
            if worth < worst.worth:
                return
            self.portraits.remove(worst)
        window = picture.window(around(face, 1.8), min(1.0, 0.9 * CROP_PX / face.side), colour=True)
        self.portraits.append(Portrait(picture.time_s, box, quality, worth, window.image, window.to_window(face)))

    def _descriptor(self, models: Models) -> Descriptor | None:
        usable = [portrait for portrait in self.portraits if portrait.worth >= MIN_QUALITY]
        if not usable:
            return None
        look = models.describer.describe([each.crop() for each in usable], [each.worth for each in usable])
        return Descriptor(models.name, look.vector.astype(VECTOR_DTYPE).tobytes(), look.filter)

    def _way(self) -> tuple[float, float, float]:
        """Rightwards, downwards and closer since the start, in sides."""
        right, down, growth = (self._place - self._origin).tolist()
        side = math.exp((self._place[2] + self._origin[2]) / 2)
        return right / side, down / side, growth * GROWTH_SIDES

    def _against(self, entry: Entry) -> bool:
        right, down, closer = self._way()
        along = {"right": right, "left": -right, "down": down, "up": -down, "closer": closer, "farther": -closer}
        return entry != "any" and along[entry] < MIN_TRAVEL_SIDES / 2


def _place(face: Face) -> Pixels:
    return np.array([*face.centre, math.log(face.side)])


def _clipped(box: Box, picture: Picture) -> tuple[int, int, int, int]:
    left, right = (min(max(round(x), 0), picture.width) for x in (box[0], box[0] + box[2]))
    top, bottom = (min(max(round(y), 0), picture.height) for y in (box[1], box[1] + box[3]))
    return left, top, right - left, bottom - top


def _jpeg(crop: Pixels) -> bytes:
    encodings = (cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, quality])[1] for quality in JPEG_QUALITIES)
    return next(encoded.tobytes() for encoded in encodings if encoded.size <= MAX_THUMBNAIL_BYTES)

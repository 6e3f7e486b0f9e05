"""Build the Track event of a finished tracklet: its name, its descriptor and its thumbnail."""

import cv2
import numpy as np

from edge.video.picture import ORDINARY_LEVEL
from edge.video.settings import Camera
from edge.video.tracking.tracklet import Shot, Tracklet
from models.alignment import align
from models.arrays import Pixels
from models.catalog import Models
from models.landmarks import LandmarkFinder
from models.quality import MIN_QUALITY
from protocol.messages import MAX_THUMBNAIL_BYTES, VECTOR_DTYPE, Descriptor, Track, event_name

# The score at which refined landmarks replace the detector's. Raising it keeps rougher ones more often.
REFINED_SCORE = 0.98
JPEG_QUALITIES = (85, 60, 30, 5)


class TrackBuilder:
    def __init__(self, camera: Camera, models: Models, *, thumbnails: bool) -> None:
        self._camera = camera
        self._models = models
        self._thumbnails = thumbnails
        self._landmarks = LandmarkFinder()

    def build(self, tracklet: Tracklet) -> Track:
        shots = tracklet.best_shots()
        best = shots[0]
        return Track(
            name=event_name("t", self._camera.name, round(best.time_s * 1000), best.box),
            camera=self._camera.name,
            zone=self._camera.zone,
            start_s=tracklet.motion.start_s,
            end_s=tracklet.motion.last.time_s,
            time_s=best.time_s,
            box=best.box,
            quality=round(best.worth, 3),
            descriptor=self._descriptor(shots),
            thumbnail=_thumbnail(self._crop(best)) if self._thumbnails else b"",
            entering=tracklet.enters(self._camera.entry),
        )

    def _descriptor(self, shots: list[Shot]) -> Descriptor | None:
        usable = sorted((each for each in shots if each.worth >= MIN_QUALITY), key=lambda each: each.time_s)
        if not usable:
            return None
        look = self._models.describer.describe([self._crop(each) for each in usable], [each.worth for each in usable])
        return Descriptor(self._models.name, look.vector.astype(VECTOR_DTYPE).tobytes(), look.filter)

    def _crop(self, shot: Shot) -> Pixels:
        fit = self._landmarks.refine(shot.surroundings, shot.landmarks)
        return align(shot.surroundings, fit.landmarks if fit.score >= REFINED_SCORE else shot.landmarks)


def _thumbnail(crop: Pixels) -> bytes:
    """A backlit face has its shadows lifted, for a person has to recognise it."""
    gamma = np.clip(np.log(ORDINARY_LEVEL / 256) / np.log((crop.mean() + 0.5) / 256), 0.5, 1)
    lit = cv2.LUT(crop, np.rint(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8))
    encodings = (cv2.imencode(".jpg", lit, [cv2.IMWRITE_JPEG_QUALITY, quality])[1] for quality in JPEG_QUALITIES)
    return next(encoded.tobytes() for encoded in encodings if encoded.size <= MAX_THUMBNAIL_BYTES)

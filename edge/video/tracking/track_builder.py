"""Build the Track event of a finished tracklet: its name, its descriptor and its thumbnail."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.video.picture import ORDINARY_LEVEL
from edge.video.settings import Camera
from edge.video.tracking.face_tracklet import Shot
from edge.video.tracking.tracklet import Tracklet
from models.alignment import CROP_PX
from models.arrays import Pixels
from models.catalog import Models
from models.detection import clipped
from models.quality import MIN_QUALITY
from protocol.messages import MAX_THUMBNAIL_BYTES, VECTOR_DTYPE, Descriptor, FaceView, Track, event_name

JPEG_QUALITIES = (85, 60, 30, 5)


class TrackBuilder:
    def __init__(self, camera: Camera, models: Models, *, thumbnails: bool) -> None:
        self._camera = camera
        self._models = models
        self._thumbnails = thumbnails

    def build(self, tracklet: Tracklet, shots: Sequence[Shot] | None = None) -> Track:
        """`shots` of the same face, as from a larger stream, replace the tracklet's own."""
        camera, shots = self._camera, sorted(shots or tracklet.shots, key=lambda shot: -shot.worth)
        if shots:
            time_s, exact_box, image = shots[0].time_s, clipped(shots[0].face.box, *shots[0].size), shots[0].crop
        else:
            assert tracklet.body_shot is not None
            time_s, exact_box, image = tracklet.body_shot.time_s, tracklet.body_shot.box, tracklet.body_shot.image
        x, y, width, height = (round(value) for value in exact_box)
        time_s = min(max(time_s, tracklet.start_s), tracklet.end_s)
        first, last = (tracklet.heads[end].position(*tracklet.size) for end in (0, -1))
        return Track(
            name=event_name("t", camera.name, round(time_s * 1000), (x, y, width, height)),
            camera=camera.name,
            zone=camera.zone,
            start_s=tracklet.start_s,
            end_s=tracklet.end_s,
            time_s=time_s,
            box=(x, y, width, height),
            quality=round(shots[0].worth, 3) if shots else 0.0,
            descriptor=self._descriptor(shots),
            thumbnail=_thumbnail(image) if self._thumbnails else b"",
            entering=tracklet.entering,
            face=_face(shots),
            crossed_s=tracklet.crossed_s,
            path=(first, last) if camera.entry == "any" else None,
        )

    def _descriptor(self, shots: Sequence[Shot]) -> Descriptor | None:
        usable = sorted((each for each in shots if each.worth >= MIN_QUALITY), key=lambda each: each.time_s)
        if not usable:
            return None
        look = self._models.describer.describe([each.crop for each in usable], [each.worth for each in usable])
        return Descriptor(self._models.name, look.vector.astype(VECTOR_DTYPE).tobytes(), look.filter)


def _face(shots: Sequence[Shot]) -> FaceView:
    """Covered if most of the best shots are, so that a passing hand is no cover."""
    covers = [shot.covered for shot in shots[:3] if shot.worth >= MIN_QUALITY]
    return "none" if not shots else "covered" if 2 * sum(covers) > len(covers) else "clear"


def _thumbnail(image: Pixels) -> bytes:
    """A square. A backlit picture has its shadows lifted, for a person has to recognise it."""
    gamma = np.clip(np.log(ORDINARY_LEVEL / 256) / np.log((image.mean() + 0.5) / 256), 0.5, 1)
    lit = cv2.LUT(image, np.rint(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8))
    down, across = (CROP_PX - length for length in lit.shape[:2])
    margins = down // 2, down - down // 2, across // 2, across - across // 2
    square = cv2.copyMakeBorder(lit, *margins, cv2.BORDER_CONSTANT, value=[ORDINARY_LEVEL] * 3)
    encodings = (cv2.imencode(".jpg", square, [cv2.IMWRITE_JPEG_QUALITY, quality])[1] for quality in JPEG_QUALITIES)
    return next(encoded.tobytes() for encoded in encodings if encoded.size <= MAX_THUMBNAIL_BYTES)

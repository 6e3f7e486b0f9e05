"""The training photos, a folder a person, with landmarks model-labelled by YuNet."""

import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

import cv2
import numpy as np

from models.alignment import grey
from models.arrays import Floats, Pixels

MIRRORED_ORDER = [1, 0, 2, 4, 3]


@dataclass(frozen=True)
class Photo:
    person: str
    image: Pixels  # grey
    landmarks: Floats

    def mirrored(self) -> "Photo":
        landmarks = self.landmarks[MIRRORED_ORDER] * (-1, 1) + (self.image.shape[1] - 1, 0)
        return replace(self, image=cv2.flip(self.image, 1), landmarks=landmarks.astype(np.float32))


def read_photos(source: Path, yunet: Path) -> list[Photo]:
    """Read a folder or a tar archive. Photos in which YuNet finds no face are left out."""
    detector = cv2.FaceDetectorYN.create(str(yunet), "", (160, 160), 0.6)
    images = ((name, cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)) for name, data in _files(source))
    photos = (_label(name.parent.name, image, detector) for name, image in images if image is not None)
    return [photo for photo in photos if photo]


def _files(source: Path) -> Iterator[tuple[PurePath, bytes]]:
    if source.is_dir():
        yield from ((path, path.read_bytes()) for path in sorted(source.glob("*/*")))
        return
    with tarfile.open(source) as archive:
        yield from ((PurePath(member.name), file.read()) for member in archive if (file := archive.extractfile(member)))


def _label(person: str, image: Pixels, detector: cv2.FaceDetectorYN) -> Photo | None:
    """Averaging the labels of a photo and of its mirror image takes out some of the detector's jitter."""
    plain, flipped = (_central_landmarks(view, detector) for view in (image, cv2.flip(image, 1)))
    if plain is None or flipped is None:
        return None
    return Photo(person, grey(image), (plain + Photo(person, image, flipped).mirrored().landmarks) / 2)


def _central_landmarks(image: Pixels, detector: cv2.FaceDetectorYN) -> Floats | None:
    size = image.shape[1], image.shape[0]
    detector.setInputSize(size)
    rows = detector.detect(image)[1]
    if rows is None:
        return None
    faces: Floats = rows[:, 4:14].reshape(-1, 5, 2)
    return np.asarray(faces[np.linalg.norm(faces.mean(1) - np.divide(size, 2), axis=1).argmin()])

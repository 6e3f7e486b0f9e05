"""Finds the one face that a still image is of."""

from collections.abc import Iterator

import cv2
import numpy as np

from models.alignment import grey
from models.arrays import Pixels
from models.detection import Detector, Face
from models.landmarks import Fit, LandmarkFinder

# The image is searched at these sizes in turn. Raising the last finds smaller faces, at the square of the cost.
SEARCH_SIDES_PX = (64, 160, 400, 1000)
# Scores needed of a face that the user vouches for, that a detector found, and that nothing else supports.
# Raising any loses dark and turned faces, and keeps out more that are not faces.
VOUCHED, DETECTED, SURE = 0.05, 0.5, 0.98
# A face's cascade box as a multiple of a ready-made crop's side: crops run from whole heads to brow-to-lip.
CROP_ZOOMS = (0.9, 1.3, 0.65)


def central_face(image: Pixels, detector: Detector, finder: LandmarkFinder) -> Fit | None:
    """The face nearest the middle of the image."""
    middle, found = np.array(image.shape[1::-1]) / 2, []
    for fits in _searches(image, detector, finder):
        found += [(float(np.linalg.norm(fit.landmarks.mean(0) - middle)), fit) for fit in fits]
        if any(distance < np.ptp(fit.landmarks, axis=0).max() for distance, fit in found):
            break  # this face covers the middle, so no other can be nearer
    return min(found, key=lambda pair: pair[0])[1] if found else None


def cropped_face(image: Pixels, finder: LandmarkFinder) -> Fit | None:
    """The face that fills an image, however tightly."""
    size, fits, image = np.array(image.shape[1::-1]), [], grey(image)
    for zoom in CROP_ZOOMS:
        fits.append(finder.find(image, (*(size * (1 - zoom) / 2), *(size * zoom))))
        if fits[-1].score >= SURE:
            break
    fit = finder.refine(image, max(fits, key=lambda fit: fit.score).landmarks)
    return fit if fit.score >= VOUCHED else None


def _searches(image: Pixels, detector: Detector, finder: LandmarkFinder) -> Iterator[list[Fit]]:
    """Large faces first, in small copies. Last, the image as one face: detectors miss those cut off all round."""
    height, width = image.shape[:2]
    for shrink in sorted({max(max(height, width) / side_px, 1) for side_px in SEARCH_SIDES_PX}, reverse=True):
        size = max(round(width / shrink), 1), max(round(height / shrink), 1)
        faces = detector.detect(cv2.resize(image, size, interpolation=cv2.INTER_AREA))
        fits = (_fitted(image, face.placed(shrink), finder) for face in faces)
        yield [fit for fit in fits if fit.score >= DETECTED]
    if (whole := cropped_face(image, finder)) and whole.score >= SURE:
        yield [whole]


def _fitted(image: Pixels, face: Face, finder: LandmarkFinder) -> Fit:
    if face.landmarks is None:
        return finder.find(image, face.box)
    fit = finder.refine(image, face.landmarks)
    return fit if fit.score >= SURE else Fit(face.landmarks, face.score)

"""Finds the one face that a still image is of."""

import cv2
import numpy as np

from models.alignment import grey
from models.arrays import Pixels
from models.detection import Detector
from models.landmarks import Fit, LandmarkFinder

# Raising it finds smaller faces in large photos, at a cost that grows with its square.
SEARCH_SIDES_PX = (128, 320, 800)
SURE = 0.9
# A face's cascade box as a multiple of a ready-made crop's side: crops run from whole heads to brow-to-lip.
CROP_ZOOMS = (0.9, 1.3, 0.65)


def central_face(image: Pixels, detector: Detector, finder: LandmarkFinder) -> Fit | None:
    """The face nearest the middle. Large faces are looked for first, in a small copy."""
    middle = np.array(image.shape[1::-1]) / 2
    for side_px in SEARCH_SIDES_PX:
        shrink = max(max(image.shape) / side_px, 1)
        small = cv2.resize(image, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        faces = [face.placed(shrink) for face in detector.detect(small)]
        fits = [finder.find(image, f.box) if f.landmarks is None else Fit(f.landmarks, f.score) for f in faces]
        if fits := [fit for fit in fits if fit.score >= 0.5]:
            return min(fits, key=lambda fit: float(np.linalg.norm(fit.landmarks.mean(0) - middle)))
        if shrink == 1:
            break
    fit = cropped_face(image, finder)
    return fit if fit.score >= SURE else None


def cropped_face(image: Pixels, finder: LandmarkFinder) -> Fit:
    """The landmarks of a face that fills its image, however tightly."""
    height, width = image.shape[:2]
    fits, image = [], grey(image)
    for zoom in CROP_ZOOMS:
        fits.append(finder.find(image, (width * (1 - zoom) / 2, height * (1 - zoom) / 2, width * zoom, height * zoom)))
        if fits[-1].score >= SURE:
            break
    return max(fits, key=lambda fit: fit.score)

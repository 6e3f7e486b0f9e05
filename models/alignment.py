"""Five-point alignment. Landmarks are (5, 2) x and y: two eyes, the nose's tip, two mouth corners, left first."""

from collections.abc import Sequence

import cv2
import numpy as np

from models.arrays import Floats, Pixels

CROP_PX = 112
# Where SFace and the embedders trained like it expect the landmarks in a crop.
TEMPLATE = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]], np.float32
)


def similarity(source: Floats, target: Floats) -> Floats:
    """The (2, 3) turn, scaling and shift that takes points `source` nearest to `target`, by least squares."""
    before, after = source @ (1, 1j), target @ (1, 1j)
    centre = before.sum() / len(before)
    turn = np.vdot(before - centre, after) / max(np.vdot(before - centre, before - centre).real, 1e-9)
    shift = after.sum() / len(after) - turn * centre
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]], np.float32)


def moved(points: Floats, transform: Floats) -> Floats:
    return np.asarray(points @ transform[:, :2].T + transform[:, 2], np.float32)


def warp(image: Pixels, transform: Floats, side_px: int) -> Pixels:
    """Cut a square out of `image`. A large source is sampled finely and averaged down, so that it does not alias."""
    fineness = int(np.clip(0.25 + 1 / max(np.hypot(*transform[0, :2]), 1e-3), 1, 4))
    fine = transform * fineness
    fine[:, 2] += (fineness - 1) / 2
    square = cv2.warpAffine(image, fine, (side_px * fineness,) * 2, borderMode=cv2.BORDER_REPLICATE)
    return square if fineness == 1 else cv2.resize(square, (side_px, side_px), interpolation=cv2.INTER_AREA)


def align(image: Pixels, landmarks: Floats) -> Pixels:
    """The face as a (112, 112) crop, grey or BGR as `image` is."""
    return warp(image, similarity(landmarks, TEMPLATE), CROP_PX)


def grey(image: Pixels) -> Pixels:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def frontalness(landmarks: Floats) -> float:
    """1 when the nose is midway across the face, falling to 0 once it is well outside the eyes."""
    nose_x = moved(landmarks, similarity(landmarks, TEMPLATE))[2, 0]
    return float(max(0.0, 1 - abs(nose_x - TEMPLATE[2, 0]) / 24))


def grey_squares(images: Sequence[Pixels], side_px: int) -> Pixels:
    """(images, side, side) grey pixels."""
    return np.stack([cv2.resize(grey(image), (side_px, side_px), interpolation=cv2.INTER_AREA) for image in images])


def inner_faces(crops: Sequence[Pixels], side_px: int) -> Pixels:
    """The grey middle of each aligned crop, brow to chin, with little hair or background."""
    return grey_squares([crop[16:, 8:-8] for crop in crops], side_px)

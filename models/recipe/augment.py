"""Makes press photos look like what a door camera sees: turned, side-lit, small, dark and noisy."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from models.alignment import CROP_PX, TEMPLATE, moved, similarity
from models.arrays import Floats, Pixels
from models.recipe.photos import Photo

_PLACES = np.stack(np.meshgrid(*[np.linspace(-1, 1, 8, dtype=np.float32)] * 2), -1)


def jittered(landmarks: Floats, spread: float, random: Generator) -> Floats:
    """Shift, turn and scale landmarks together. `spread` is the shift's deviation as a share of a crop's side."""
    turn = np.exp(complex(*random.normal(0, 2.2 * spread, 2)))
    centre = TEMPLATE.mean(0)
    points = (TEMPLATE - centre) @ np.array([[turn.real, turn.imag], [-turn.imag, turn.real]])
    return moved(points + centre + random.normal(0, spread * CROP_PX, 2), similarity(TEMPLATE, landmarks))


def turned(photo: Photo, random: Generator) -> Photo:
    """Nod and turn the head a little, taking the face for a dome with a nose on it."""
    height, width = photo.image.shape
    points = np.stack(np.meshgrid(np.arange(0, width, 4) + 1.5, np.arange(0, height, 4) + 1.5), -1)
    swing = random.normal(0, (0.16, 0.12))
    shift = cv2.resize((_depth_px(points, photo)[..., None] * swing).astype(np.float32), (width, height))
    source = np.indices((width, height), np.float32).T - shift
    landmarks = photo.landmarks
    for _ in range(3):
        landmarks = photo.landmarks + _depth_px(landmarks, photo)[:, None] * swing
    image = cv2.remap(photo.image, source, np.empty(0), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return replace(photo, image=image, landmarks=landmarks.astype(np.float32))


def _depth_px(points: Floats, photo: Photo) -> Floats:
    size_px = np.linalg.norm(photo.landmarks[:2].mean(0) - photo.landmarks[3:].mean(0))
    dome = (((points - photo.landmarks.mean(0)) / (size_px, 1.7 * size_px)) ** 2).sum(-1)
    nose = (((points - photo.landmarks[2]) / (0.25 * size_px, 0.4 * size_px)) ** 2).sum(-1)
    return np.asarray(size_px * (np.exp(-dome * dome) + 0.3 * np.exp(-nose) - 1))


def tightly_cropped(photo: Photo, random: Generator) -> Photo:
    """Cut the photo off close around the face, as a frame's edge or a ready-made crop does."""
    margins = random.uniform(0.2, 1.3, (2, 2)) * np.ptp(photo.landmarks[:, 1])
    left, top = np.maximum(photo.landmarks.min(0) - margins[0], 0).astype(int)
    right, bottom = (photo.landmarks.max(0) + margins[1]).astype(int)
    return replace(photo, image=photo.image[top:bottom, left:right], landmarks=photo.landmarks - (left, top))


def rebacked(crop: Pixels, landmarks: Floats, random: Generator) -> Pixels:
    """Put the head in an aligned crop before other walls. A head lies to the side that its nose points away from."""
    nose_x = moved(landmarks, similarity(landmarks, TEMPLATE))[2, 0]
    down, across = np.indices(crop.shape) - np.reshape((55, 56 - 1.2 * (nose_x - 56)), (2, 1, 1))
    outside = np.clip(15 * (np.hypot(across / random.uniform(38, 48), down / random.uniform(54, 66)) - 1), 0, 1)
    blend = int(random.choice([cv2.INTER_NEAREST, cv2.INTER_LINEAR]))
    walls = cv2.resize(random.uniform(0, 255, random.integers(1, (4, 5))), crop.shape, interpolation=blend)
    return np.asarray(crop + outside * (walls - crop), np.uint8)


def degraded(image: Pixels, random: Generator) -> Pixels:
    """Relight, blur and add noise to a grey image, each by a random amount."""
    size = image.shape[::-1]
    light = np.tanh(_PLACES @ random.normal(0, 2, 2)) * random.uniform(0, 0.9) + random.normal(0, 0.12, (8, 8))
    lit = (image / np.float32(255)) ** random.uniform(0.6, 1.6) * cv2.resize(np.exp(light, dtype=np.float32), size)
    shrink = min(1.0, np.exp(random.uniform(-1.3, 0.2)))
    small = cv2.resize(lit * random.uniform(60, 260), None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    noisy = small + random.standard_normal(small.shape, np.float32) * random.uniform(0, 2.5)
    return cv2.resize(noisy.clip(0, 255).astype(np.uint8), size)

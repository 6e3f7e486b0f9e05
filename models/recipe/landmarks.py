"""Trains one landmark network, with Adam, on views that are off by a given spread."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator

from models.alignment import moved, similarity, warp
from models.arrays import Floats, Pixels
from models.landmarks import VIEW_PX, VIEW_TEMPLATE, activations, view_features
from models.recipe.augment import degraded, jittered, tightly_cropped, turned
from models.recipe.photos import Photo

HIDDEN = (160, 96)
BATCH = 256
VIEWS_A_VARIANT = 4


def train_landmarks(photos: Sequence[Photo], spread: float, random: Generator, rounds: int = 10) -> dict[str, Floats]:
    """`rounds` is how many differently spoiled variants of each photo are made."""
    features, targets = [], []
    for photo in list(photos) * rounds:
        views, wanted = zip(*_examples(photo, spread, random), strict=True)
        features.append(view_features(np.stack(views)).astype(np.float16))
        targets.extend(wanted)
    return _fit(np.concatenate(features), np.array(targets, np.float32), random)


def _examples(photo: Photo, spread: float, random: Generator) -> Iterator[tuple[Pixels, Floats]]:
    """Yield views with their (11,) targets: several of the face and one that is no face."""
    photo = turned(photo.mirrored() if random.random() < 0.5 else photo, random)
    image = degraded(photo.image, random)
    yield _no_face(image, photo.landmarks, random), np.zeros(11)
    photo = Photo(photo.person, image, photo.landmarks)
    photo = tightly_cropped(photo, random) if random.random() < 0.3 else photo
    for _ in range(VIEWS_A_VARIANT):
        to_view = similarity(jittered(photo.landmarks, spread, random), VIEW_TEMPLATE)
        yield warp(photo.image, to_view, VIEW_PX), np.append(moved(photo.landmarks, to_view) - VIEW_TEMPLATE, 1)


def _no_face(image: Pixels, landmarks: Floats, random: Generator) -> Pixels:
    """Hair, collars and background from around the face, or the face lying on its side or its head."""
    centre, turn = landmarks.mean(0), np.exp(1j * random.uniform(0, 2 * np.pi))
    if random.random() < 0.25:
        quarter = cv2.getRotationMatrix2D(centre.tolist(), random.uniform(70, 290), 1)
        return warp(image, similarity(moved(landmarks, quarter), VIEW_TEMPLATE), VIEW_PX)
    away = np.array([turn.real, turn.imag]) * np.ptp(landmarks[:, 1]) * random.uniform(0.7, 1.6)
    guess = jittered((landmarks - centre) * random.uniform(0.25, 1) + centre + away, 0.1, random)
    return warp(image, similarity(guess, VIEW_TEMPLATE), VIEW_PX)


def _fit(features: Floats, targets: Floats, random: Generator, epochs: int = 14) -> dict[str, Floats]:
    network = _untrained((features.shape[1], *HIDDEN, targets.shape[1]), random)
    means, squares = ({key: np.zeros_like(value) for key, value in network.items()} for _ in range(2))
    steps = epochs * len(features) // BATCH
    for step in range(steps):
        rate = 2e-3 * min((step + 1) / 200, 1 - step / steps)
        batch = random.integers(len(features), size=BATCH)
        for key, gradient in _gradients(network, features[batch].astype(np.float32), targets[batch]).items():
            means[key] += 0.1 * (gradient - means[key])
            squares[key] += 0.01 * (gradient * gradient + 1e-16 - squares[key])
            network[key] -= rate * (means[key] / np.sqrt(squares[key]) + 0.1 * network[key])
    return network


def _untrained(widths: Sequence[int], random: Generator) -> dict[str, Floats]:
    network = {}
    for number, (inputs, outputs) in enumerate(pairwise(widths)):
        network[f"weights{number}"] = random.standard_normal((inputs, outputs), np.float32) * (2 / inputs) ** 0.5
        network[f"bias{number}"] = np.zeros(outputs, np.float32)
    return network


def _gradients(network: dict[str, Floats], features: Floats, targets: Floats) -> dict[str, Floats]:
    """Huber loss on the landmarks of faces, logistic loss on the score."""
    *layers, output = activations(network, features)
    error = np.clip(output - targets, -0.5, 0.5) * targets[:, 10:]
    error[:, 10] = 2 * (0.5 + 0.5 * np.tanh(output[:, 10] / 2) - targets[:, 10].clip(0.002, 0.998))
    gradients = {}
    for number, layer in reversed(list(enumerate(layers))):
        gradients[f"weights{number}"], gradients[f"bias{number}"] = layer.T @ error, error.sum(0)
        if number:
            error = (error @ network[f"weights{number}"].T) * (layer > 0)
    return gradients

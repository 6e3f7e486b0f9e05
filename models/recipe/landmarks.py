"""Trains one landmark network, with Adam, on views that are off by a given spread."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator

from models.alignment import moved, similarity, warp
from models.arrays import Floats, Pixels
from models.landmarks import VIEW_PX, VIEW_TEMPLATE, activations, step, view_features
from models.recipe.augment import degraded, jittered, tightly_cropped, turned
from models.recipe.photos import Photo

HIDDEN = (160, 96)
BATCH = 256
VARIANTS_A_PHOTO = 7
Network = dict[str, Floats]


def train_landmarks(
    photos: Sequence[Photo], spread: float, random: Generator, before: Network | None = None
) -> Network:
    """`before` is the network that runs ahead of this one, and so makes anything look as much like a face as it can."""
    features, targets = [], []
    for photo in list(photos) * VARIANTS_A_PHOTO:
        variant = turned(photo.mirrored() if random.random() < 0.5 else photo, random)
        variant = replace(variant, image=degraded(variant.image, random))
        views, wanted = zip(*_faces(variant, spread, random), *_no_faces(variant, before, random), strict=True)
        features.append(view_features(np.stack(views)).astype(np.float16))
        targets.append(wanted)
    return fit_network(np.concatenate(features), np.concatenate(targets, dtype=np.float32), random)


def _faces(photo: Photo, spread: float, random: Generator) -> Iterator[tuple[Pixels, Floats]]:
    """Views with their (11,) targets."""
    photo = tightly_cropped(photo, random) if random.random() < 0.3 else photo
    for _ in range(4):
        to_view = similarity(jittered(photo.landmarks, spread, random), VIEW_TEMPLATE)
        yield warp(photo.image, to_view, VIEW_PX), np.append(moved(photo.landmarks, to_view) - VIEW_TEMPLATE, 1)


def _no_faces(photo: Photo, before: Network | None, random: Generator) -> Iterator[tuple[Pixels, Floats]]:
    """Hair, collars and background from around a face that is upside down or on its side, and plain blotches."""
    blotches = cv2.resize(random.integers(256, size=random.integers(3, 30, 2), dtype=np.uint8), photo.image.shape)
    for image in (
        degraded(blotches, random),
        *(np.rot90(photo.image, int(random.integers(1, 4))).copy() for _ in range(2)),
    ):
        guess = (photo.landmarks - photo.landmarks.mean(0)) * random.uniform(0.25, 1.1)
        guess = guess + random.uniform(0.1, 0.9, 2) * image.shape[::-1]
        if before:
            guess = step(before, image, step(before, image, guess).landmarks).landmarks
        yield warp(image, similarity(guess, VIEW_TEMPLATE), VIEW_PX), np.zeros(11)


def fit_network(features: Floats, targets: Floats, random: Generator, epochs: int = 14) -> Network:
    network = _untrained((features.shape[1], *HIDDEN, targets.shape[1]), random)
    means, squares = ({key: np.zeros_like(value) for key, value in network.items()} for _ in range(2))
    steps = epochs * len(features) // BATCH
    for done in range(steps):
        rate = 2e-3 * min((done + 1) / 200, 1 - done / steps)
        batch = random.integers(len(features), size=BATCH)
        for key, gradient in _gradients(network, features[batch].astype(np.float32), targets[batch]).items():
            means[key] += 0.1 * (gradient - means[key])
            squares[key] += 0.01 * (gradient * gradient + 1e-16 - squares[key])
            network[key] -= rate * (means[key] / np.sqrt(squares[key]) + 0.1 * network[key])
    return network


def _untrained(widths: Sequence[int], random: Generator) -> Network:
    network = {}
    for number, (inputs, outputs) in enumerate(pairwise(widths)):
        network[f"weights{number}"] = random.standard_normal((inputs, outputs), np.float32) * (2 / inputs) ** 0.5
        network[f"bias{number}"] = np.zeros(outputs, np.float32)
    return network


def _gradients(network: Network, features: Floats, targets: Floats) -> Network:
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

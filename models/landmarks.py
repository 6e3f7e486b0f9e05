"""Five landmarks and a face score for a rough box, from two small networks over orientation channels.

Each looks at the face as the current guess aligns it and says where the landmarks lie in that view.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from models.alignment import CROP_PX, TEMPLATE, moved, similarity, warp
from models.alignment import grey as to_grey
from models.arrays import Floats, Pixels
from models.orientation import orientation_channels
from models.shipped import shipped

VIEW_PX = 50
VIEW_TEMPLATE = (TEMPLATE - (0, 8)).astype(np.float32) * (VIEW_PX / CROP_PX)
CELLS = 12
# Where the landmarks usually lie in a frontal cascade's box, as shares of its side.
BOX_TEMPLATE = (TEMPLATE - (9, 15)).astype(np.float32) / 94


@dataclass(frozen=True)
class Fit:
    landmarks: Floats  # (5, 2) in the image's pixels
    score: float  # near 1 for a face that the landmarks fit, near 0 for anything else


class LandmarkFinder:
    def __init__(self) -> None:
        self._coarse, self._fine = shipped("landmarks-coarse"), shipped("landmarks-fine")

    def find(self, image: Pixels, box: Sequence[float]) -> Fit:
        """Start from a detector's (x, y, width, height), which may be off by a fifth of its side."""
        x, y, width, height = box
        side = (width + height) / 2
        guess = (BOX_TEMPLATE - 0.5) * side + (x + width / 2, y + height / 2)
        return self.refine(image, step(self._coarse, image, guess).landmarks)

    def refine(self, image: Pixels, landmarks: Floats) -> Fit:
        """Start from landmarks that are nearly right, such as the previous frame's."""
        return step(self._fine, image, step(self._coarse, image, landmarks).landmarks)


def view_features(views: Pixels) -> Floats:
    """(views, 50, 50) grey pixels as the networks' (views, 1152) input."""
    return orientation_channels(views, CELLS).reshape(len(views), -1) - 0.25


def activations(network: Mapping[str, Floats], features: Floats) -> list[Floats]:
    """The input and each layer's output. The last is (views, 11): offsets from VIEW_TEMPLATE, and the score's logit."""
    layers, depth = [features], len(network) // 2
    for number in range(depth):
        output = layers[-1] @ network[f"weights{number}"] + network[f"bias{number}"]
        layers.append(output if number == depth - 1 else np.maximum(output, 0))
    return layers


def step(network: Mapping[str, Floats], image: Pixels, guess: Floats) -> Fit:
    to_view = similarity(guess, VIEW_TEMPLATE)
    view = to_grey(warp(image, to_view, VIEW_PX))
    output = activations(network, view_features(view[None]))[-1][0]
    landmarks = moved(VIEW_TEMPLATE + output[:10].reshape(5, 2), cv2.invertAffineTransform(to_view))
    return Fit(landmarks, float(0.5 + 0.5 * np.tanh(output[10] / 2)))

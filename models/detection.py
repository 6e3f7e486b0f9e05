"""What the face and body detectors give and take."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from models.arrays import Floats, Pixels

Box = tuple[float, float, float, float]  # x, y, width, height; may reach past the image's edge


@dataclass(frozen=True, eq=False)
class Face:
    box: Box
    score: float  # 0 to 1
    # (5, 2): the eyes, the nose tip and the mouth's corners, image-left first. None if the detector finds none.
    landmarks: Floats | None = None

    @property
    def centre(self) -> tuple[float, float]:
        x, y, width, height = self.box
        return x + width / 2, y + height / 2

    @property
    def side(self) -> float:
        """The side of a square of the box's area."""
        return float((self.box[2] * self.box[3]) ** 0.5)

    def placed(self, scale: float, left: float = 0.0, top: float = 0.0) -> "Face":
        """The same face in a picture `scale` times larger, in which this one's corner is at (left, top)."""
        x, y, width, height = (value * scale for value in self.box)
        landmarks = None if self.landmarks is None else (self.landmarks * scale + (left, top)).astype(np.float32)
        return Face((x + left, y + top, width, height), self.score, landmarks)


@dataclass(frozen=True, eq=False)
class Body:
    box: Box  # of the part that is in view
    score: float  # 0 to 1

    def scaled(self, scale: float) -> "Body":
        x, y, width, height = (value * scale for value in self.box)
        return Body((x, y, width, height), self.score)


class BodyDetector(Protocol):
    def detect(self, image: Pixels) -> list[Body]:
        """Every person in the image, the surest first."""


class Detector(Protocol):
    def detect(self, image: Pixels) -> list[Face]:
        """Every face in the image, the surest first."""


def overlap(box: Box, other: Box) -> float:
    """The share of `box` that `other` covers."""
    width = min(box[0] + box[2], other[0] + other[2]) - max(box[0], other[0])
    height = min(box[1] + box[3], other[1] + other[3]) - max(box[1], other[1])
    return max(width, 0) * max(height, 0) / (box[2] * box[3])


def clipped(box: Box, width: int, height: int) -> Box:
    """The part of `box` that lies in an image of that size."""
    left, right = (min(max(x, 0), width) for x in (box[0], box[0] + box[2]))
    top, bottom = (min(max(y, 0), height) for y in (box[1], box[1] + box[3]))
    return left, top, right - left, bottom - top

"""A decoded frame, upright and in its true shape, from which small windows are cut without converting the whole."""

from dataclasses import dataclass
from functools import cached_property

import av
import cv2
import numpy as np

from models.arrays import Pixels
from models.detection import Box, Face

PLANAR_FORMATS = {f"yuv{full}{layout}p" for full in ("", "j") for layout in (420, 422, 444)}
FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG
# ITU-R BT.601: rows give B, G and R from Y, U and V.
TO_BGR = np.array([[1, 1.772, 0], [1, -0.344136, -0.714136], [1, 0, 1.402]])
FROM_FULL = np.column_stack([TO_BGR, -TO_BGR @ (0, 128, 128)])
_STRETCHED = TO_BGR * (255 / 219, 255 / 224, 255 / 224)
FROM_LIMITED = np.column_stack([_STRETCHED, -_STRETCHED @ (16, 128, 128)])
ORDINARY_LEVEL, MAX_GAIN = 100, 4
# Pixels that are nearer to square than this share are taken to be square.
MIN_STRETCH = 0.03


@dataclass(frozen=True, eq=False)
class Window:
    """Part of a picture, scaled by `zoom`. Its corner is at (left, top) in the picture."""

    image: Pixels
    zoom: float
    left: float
    top: float

    def to_picture(self, face: Face) -> Face:
        return face.placed(1 / self.zoom, self.left, self.top)

    def to_window(self, face: Face) -> Face:
        return face.placed(self.zoom, -self.left * self.zoom, -self.top * self.zoom)


class Picture:
    """`pixel_aspect` is a stored pixel's width over its height. `shape`, the upright picture's, overrides it.

    Sizes and boxes are in square pixels: the side that was squeezed is stretched back.
    """

    def __init__(
        self,
        frame: av.VideoFrame,
        time_s: float,
        clockwise: int = 0,
        pixel_aspect: float = 1.0,
        shape: float | None = None,
    ) -> None:
        self.time_s = time_s
        self._frame = frame
        self._turns = round(-clockwise / 90) % 4
        columns, rows = self._stored = (frame.height, frame.width) if self._turns % 2 else (frame.width, frame.height)
        stretch = shape * rows / columns if shape else pixel_aspect ** (-1 if self._turns % 2 else 1)
        stretch = stretch if abs(stretch - 1) > MIN_STRETCH else 1
        self.width = round(columns * max(1, stretch))
        self.height = round(rows / min(1, stretch))
        self.lines = min(self.width, self.height)

    @property
    def whole(self) -> Box:
        return 0, 0, self.width, self.height

    def window(self, box: Box, zoom: float, *, colour: bool = False) -> Window:
        """The part of `box` that lies in the picture: BGR if `colour`, else luma. Never empty."""
        columns, rows = self._stored
        wide, tall = self.width / columns, self.height / rows
        left, right = _even_span(box[0] / wide, box[2] / wide, columns)
        top, bottom = _even_span(box[1] / tall, box[3] / tall, rows)
        size = max(1, round((right - left) * wide * zoom)), max(1, round((bottom - top) * tall * zoom))
        parts = []
        for plane in self._planes[: 3 if colour else 1]:
            down, across = round(rows / plane.shape[0]), round(columns / plane.shape[1])
            parts.append(_scaled(plane[top // down : -(-bottom // down), left // across : -(-right // across)], size))
        image = cv2.transform(cv2.merge(parts), self._to_bgr) if colour else parts[0]
        return Window(image, zoom, left * wide, top * tall)

    @cached_property
    def _planar(self) -> av.VideoFrame:
        if self._frame.format.name in PLANAR_FORMATS:
            return self._frame
        return self._frame.reformat(format="yuv420p", dst_color_range=FULL_RANGE, threads=1)

    @cached_property
    def _planes(self) -> list[Pixels]:
        """Views of Y, U and V, each (height, width) at its own resolution."""
        return [
            np.rot90(
                np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), 0, (plane.line_size, 1)),
                self._turns,
            )
            for plane in self._planar.planes
        ]

    @property
    def _to_bgr(self) -> Pixels:
        return FROM_FULL if self._planar.color_range == FULL_RANGE else FROM_LIMITED


def around(face: Face, sides: float) -> Box:
    """A square, `sides` times the face's side, about its centre."""
    (x, y), side = face.centre, face.side * sides
    return x - side / 2, y - side / 2, side, side


def brightened(image: Pixels) -> Pixels:
    """A dark image, such as a backlit face, brought up towards an ordinary level."""
    return cv2.convertScaleAbs(image, alpha=float(np.clip(ORDINARY_LEVEL / (image.mean() + 1), 1, MAX_GAIN)))


def _even_span(start: float, length: float, limit: int) -> tuple[int, int]:
    """Even, so that the half-size colour planes are cut at the same place."""
    first = max(0, min(int(start), limit - 2)) & ~1
    return first, min(limit, max(first + 2, int(start + length + 1) & ~1))


def _scaled(plane: Pixels, size: tuple[int, int]) -> Pixels:
    """Shrinking samples at twice the size and then halves, at a fraction of the cost of true averaging."""
    if plane.shape[1] < 2 * size[0] and plane.shape[0] < 2 * size[1]:
        return cv2.resize(plane, size)
    return cv2.resize(cv2.resize(plane, (2 * size[0], 2 * size[1])), size, interpolation=cv2.INTER_AREA)

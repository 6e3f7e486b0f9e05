"""Stage a door camera's clip: people with ORL faces walk out of a drawn doorway towards the lens."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import OutputContainer
from cv2.typing import MatLike
from numpy.typing import NDArray

from demo import orl

Size = tuple[int, int]  # width, height
SIZE = (640, 360)
FAR_HEAD, NEAR_HEAD = 0.22, 0.36  # a head's height, as a share of the frame's
STEPS_PER_S = 1.8
COATS = ((112, 72, 44), (58, 62, 128), (70, 96, 62), (66, 60, 58), (120, 110, 96))  # BGR


@dataclass(frozen=True)
class Walk:
    """One passage. Lanes 0.22 or more apart keep heads from overlapping."""

    person: int  # an index into orl.people()
    start_s: float  # from the start of the clip
    photo: int = 0  # which of the person's ten
    lane: float = 0.5  # where the face ends up, as a share of the frame's width
    duration_s: float = 2.0

    @property
    def end_s(self) -> float:
        return self.start_s + self.duration_s

    def head(self, time_s: float, size: Size = SIZE) -> tuple[float, float, float]:
        """The head's centre x, centre y and height, in pixels."""
        along = (time_s - self.start_s) / self.duration_s
        height = 1 / ((1 - along) / FAR_HEAD + along / NEAR_HEAD)  # a steady pace, in perspective
        stride = math.pi * STEPS_PER_S * (time_s - self.start_s)
        x = 0.5 + (self.lane - 0.5) * (0.75 + 0.25 * along) + 0.004 * math.sin(stride)
        y = 0.12 + height + 0.008 * abs(math.cos(stride))
        return x * size[0], y * size[1], height * size[1]


def render_clip(
    path: Path,
    walks: Sequence[Walk],
    duration_s: float,
    *,
    size: Size = SIZE,
    rate: int = 10,
    key_interval_s: float = 1.0,
    codec: str = "libx264",
    light: float = 1.0,
) -> Path:
    """Encode the walks at `rate` frames a second. `light` scales the door's brightness."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = add_video(container, codec, size, rate, key_interval_s)
        empty = _planes(draw_frame((), 0, size, light))
        for index in range(round(duration_s * rate)):
            present = _present(walks, index / rate)
            planes = _planes(draw_frame(present, index / rate, size, light)) if present else empty
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(stream.encode())
    return path


def add_video(
    container: OutputContainer, codec: str, size: Size, rate: int, key_interval_s: float, **options: str
) -> av.VideoStream:
    stream = container.add_stream(codec, rate, {"preset": "ultrafast", "crf": "21", "threads": "1", **options})
    assert isinstance(stream, av.VideoStream)
    stream.width, stream.height, stream.pix_fmt = *size, "yuv420p"
    stream.codec_context.gop_size = round(key_interval_s * rate)
    return stream


def draw_frame(walks: Sequence[Walk], time_s: float, size: Size = SIZE, light: float = 1.0) -> MatLike:
    """The BGR picture (height, width, 3) at one moment. Nearer people hide farther ones."""
    frame = _doorway(size).copy()
    for walk in sorted(_present(walks, time_s), key=lambda walk: walk.head(time_s)[2]):
        _draw_person(frame, walk, time_s, size)
    return frame if light == 1 else cv2.convertScaleAbs(frame, alpha=light)


def _present(walks: Sequence[Walk], time_s: float) -> list[Walk]:
    return [walk for walk in walks if walk.start_s <= time_s < walk.end_s]


def _planes(frame: MatLike) -> NDArray[np.uint8]:
    return np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420), np.uint8)


@cache
def _doorway(size: Size) -> MatLike:
    width, height = size
    frame: MatLike = (np.linspace(1.0, 0.8, height)[:, None, None] * np.full((width, 3), (196, 204, 208))).astype(
        np.uint8
    )
    for corners, colour in (
        ((0.0, 0.9, 1.0, 1.0), (112, 118, 124)),  # floor
        ((0.16, 0.06, 0.84, 0.9), (64, 84, 110)),  # door frame
        ((0.18, 0.09, 0.82, 0.9), (74, 70, 66)),  # the corridor behind
        ((0.88, 0.48, 0.91, 0.57), (48, 48, 48)),  # badge reader
        ((0.89, 0.495, 0.9, 0.51), (90, 200, 90)),
    ):
        left, top, right, bottom = np.multiply(corners, size * 2).astype(int)
        frame[top:bottom, left:right] = colour
    return frame


def _draw_person(frame: MatLike, walk: Walk, time_s: float, size: Size) -> None:
    x, y, height = walk.head(time_s, size)
    shoulders = (round(x), round(y + 1.9 * height)), (round(0.72 * height), round(1.5 * height))
    cv2.ellipse(frame, *shoulders, 0, 0, 360, COATS[(walk.person + walk.photo) % len(COATS)], cv2.FILLED, cv2.LINE_AA)
    left, top = max(0, round(x - 0.5 * height)), max(0, round(y - 0.6 * height))
    window = frame[top : round(y + 0.6 * height), left : round(x + 0.5 * height)]
    centre = (orl.PHOTO_WIDTH / 2, orl.PHOTO_HEIGHT / 2)
    pose = cv2.getRotationMatrix2D(centre, 2.5 * math.sin(3 * time_s), height / orl.PHOTO_HEIGHT)
    pose = pose + np.array([[0, 0, x - left - centre[0]], [0, 0, y - top - centre[1]]])
    photo, cover = (
        cv2.warpAffine(layer, pose, window.shape[1::-1])
        for layer in (orl.people()[walk.person][walk.photo], _outline())
    )
    window[:] = cv2.blendLinear(cv2.cvtColor(photo, cv2.COLOR_GRAY2BGR), window, cover, 1 - cover)


@cache
def _outline() -> MatLike:
    """How much of each pixel of a photo (112, 92) is head, from 0 to 1."""
    y, x = np.ogrid[-1 : 1 : orl.PHOTO_HEIGHT * 1j, -1 : 1 : orl.PHOTO_WIDTH * 1j]
    return np.clip(4 * (1 - np.abs(x) ** 2.6 - np.abs(y) ** 2.6), 0, 1).astype(np.float32)

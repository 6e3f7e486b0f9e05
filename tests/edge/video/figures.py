"""Scenes of coloured figures, and a body detector that finds them by their colour."""

from dataclasses import dataclass, replace

import av
import cv2
import numpy as np

from demo import orl
from edge.source import Batch
from edge.video.picture import Picture
from edge.video.pipeline import Pipeline
from models.detection import Body
from tests.edge.video.footage import START_S, builtin, camera

WIDTH, HEIGHT, RATE = 480, 360, 8
COLOURS = [(30, 30, 200), (30, 180, 30), (200, 40, 30), (20, 190, 190)]


@dataclass(frozen=True)
class Figure:
    """`stops` are (time, x of the feet, y of the feet, height), the last three in shares of the picture."""

    stops: list[tuple[float, float, float, float]]
    colour: int = 0
    faces: tuple[tuple[float, float, int], ...] = ()  # from when and until when which ORL person's face shows

    def box(self, time_s):
        times_s, *columns = zip(*self.stops, strict=True)
        if not times_s[0] <= time_s <= times_s[-1]:
            return None
        x, y, height = (np.interp(time_s, times_s, column) for column in columns)
        width = 0.36 * height * HEIGHT
        return [round(value) for value in (x * WIDTH - width / 2, (y - height) * HEIGHT, width, height * HEIGHT)]


def across(start_s, colour=0, *, y=0.8, rightwards=True):
    """From edge to edge in four seconds."""
    return Figure([(start_s, 1 - rightwards, y, 0.4), (start_s + 4, float(rightwards), y, 0.4)], colour)


def draw(figures, time_s):
    picture = np.full((HEIGHT, WIDTH, 3), 150, np.uint8)
    shown = [(box, figure) for figure in figures if (box := figure.box(time_s))]
    for (x, y, width, height), figure in sorted(shown, key=lambda pair: pair[0][1] + pair[0][3]):
        cv2.rectangle(picture, (x, y, width, height), COLOURS[figure.colour], -1)
        for stripe in range(y + height // 4, y + height - 12, 24):
            cv2.rectangle(picture, (x + 4, stripe, width - 8, 10), (245, 245, 245), -1)
        for since_s, until_s, person in figure.faces:
            if since_s <= time_s < until_s:
                head = cv2.resize(orl.people()[person][0], (round(0.42 * width), round(0.5 * width)))
                left = x + (width - head.shape[1]) // 2
                picture[y + 2 : y + 2 + head.shape[0], left : left + head.shape[1]] = head[..., None]
    return picture


class ColourDetector:
    def __init__(self):
        self.searches = 0

    def detect(self, image):
        self.searches += 1
        masks = (cv2.inRange(image, np.subtract(colour, 30), np.add(colour, 30)) for colour in COLOURS)
        return [Body(cv2.boundingRect(mask), 0.9) for mask in masks if cv2.countNonZero(mask) > 30]


def with_bodies():
    return replace(builtin(), body_detector=ColourDetector())


def frames(figures, duration_s):
    return [(index / RATE, draw(figures, index / RATE)) for index in range(round(duration_s * RATE))]


def count(scene, models=None, **settings):
    """One batch for each frame, as a live camera gives them."""
    pipeline, batches = Pipeline(camera("unused", **settings), models or with_bodies(), thumbnails=True), []
    for time_s, image in scene:
        events = list(pipeline.watch([Picture(av.VideoFrame.from_ndarray(image, "bgr24"), START_S + time_s)]))
        batches.append(Batch([*events, *pipeline.coverage()]))
    return [*batches, Batch(list(pipeline.finish()))]

"""The baseline for the edge: how a video recorder looks for people. It neither tracks nor recognises."""

from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from models.arrays import Pixels
from models.runtime import open_session

SAMPLES_PER_S = 5
SKETCH_LINES = 100
CHANGE_LEVELS, CHANGED_PIXELS, FORGETTING = 30, 10, 0.01
SMALLEST_REGION_PX, YOLOX_PX = 64, 416


def decode(clip: Path) -> Iterator[av.VideoFrame]:
    with av.open(clip) as container:
        container.streams.video[0].codec_context.thread_count = 1
        yield from container.decode(video=0)


def record(clip: Path, yunet_file: Path, yolox_file: Path | None) -> None:
    """Run OpenCV's YuNet at full size wherever something moves, and YOLOX at its published size."""
    yolox = open_session(yolox_file.read_bytes()) if yolox_file else None
    yunet = cv2.FaceDetectorYN.create(str(yunet_file), "", (SMALLEST_REGION_PX, SMALLEST_REGION_PX))
    for region in moving_regions(clip):
        yunet.setInputSize((region.shape[1], region.shape[0]))
        yunet.detect(region)
        if yolox:
            yolox.run(None, {yolox.get_inputs()[0].name: cv2.dnn.blobFromImage(region, size=(YOLOX_PX, YOLOX_PX))})


def moving_regions(clip: Path) -> Iterator[Pixels]:
    """Five times a second, the BGR rectangle around all that differs from a running mean."""
    mean, last_sample = None, None
    for frame in decode(clip):
        if (sample := int(frame.time * SAMPLES_PER_S + 1e-6)) == last_sample:
            continue
        sketch, last_sample = _sketch(frame), sample
        mean = sketch if mean is None else mean + FORGETTING * (sketch - mean)
        rows, columns = (axis * frame.height // SKETCH_LINES for axis in np.nonzero(abs(sketch - mean) > CHANGE_LEVELS))
        if rows.size >= CHANGED_PIXELS:
            yield frame.to_ndarray(format="bgr24")[_span(rows), _span(columns)]


def _sketch(frame: av.VideoFrame) -> Pixels:
    luma = (frame if frame.format.is_planar else frame.reformat(format="gray")).planes[0]
    pixels: Pixels = np.ndarray((luma.height, luma.width), np.uint8, memoryview(luma), 0, (luma.line_size, 1))
    zoom = SKETCH_LINES / frame.height
    return cv2.blur(cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST), (3, 3)).astype("f4")


def _span(places: Pixels) -> slice:
    return slice(places.min(), max(places.max(), places.min() + SMALLEST_REGION_PX))

"""A folder of still frames as one recording."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from itertools import groupby
from pathlib import Path

import av
import cv2
import numpy as np

from edge.video.picture import Picture
from edge.video.pipeline import Pipeline
from edge.video.recordings.names import named_time_s

FRAME_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".pgm", ".ppm"}
ASSUMED_FPS = 15


@dataclass(frozen=True)
class StillFrame:
    path: Path
    offset_s: float


def timed_frames(
    paths: Sequence[Path], fps: float | None, timezone: tzinfo
) -> tuple[float | None, tuple[StillFrame, ...]]:
    """The start, if the names give one, and each frame's offset. Frames that name one second share it evenly."""
    named = [(time_s, path) for path in paths if (time_s := named_time_s(path.stem, timezone))]
    start_s = min(time_s for time_s, _ in named) if named else None
    if start_s is None or len(named) < len(paths) or all(time_s == start_s for time_s, _ in named):
        return start_s, tuple(StillFrame(path, index / (fps or ASSUMED_FPS)) for index, path in enumerate(paths))
    frames = []
    for time_s, pairs in groupby(sorted(named, key=lambda pair: pair[0]), key=lambda pair: pair[0]):
        sharing = [path for _, path in pairs]
        frames += [StillFrame(path, time_s - start_s + index / len(sharing)) for index, path in enumerate(sharing)]
    return start_s, tuple(frames)


def read_frames(frames: Sequence[StillFrame], start_s: float, pipeline: Pipeline) -> Iterator[Picture]:
    """Those that the pipeline wants. One that cannot be read is counted and left out."""
    for frame in frames:
        if pipeline.tracker.wants(start_s + frame.offset_s):
            try:
                pixels = cv2.imdecode(np.fromfile(frame.path, np.uint8), cv2.IMREAD_COLOR)
            except (OSError, cv2.error):
                pixels = None
            if pixels is None:
                pipeline.counts["damaged_frames"] += 1
            else:
                image = av.VideoFrame.from_ndarray(np.asarray(pixels, np.uint8), "bgr24")
                yield Picture(image, start_s + frame.offset_s, pipeline.camera.rotate)

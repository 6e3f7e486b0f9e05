"""A folder of still frames as one recording."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import av
import cv2
import numpy as np

from edge.video.picture import Picture
from edge.video.pipeline import Pipeline
from edge.video.recordings.names import PathTimes
from edge.video.recordings.recording import Recording, StillFrame

FRAME_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".pgm", ".ppm"}
ASSUMED_FPS = 15


def frame_recordings(paths: Sequence[Path], times: PathTimes, fps: float | None) -> list[Recording]:
    """One for each folder. Its start is known only if the frames' names give it."""
    folders: dict[Path, list[Path]] = {}
    for path in paths:
        folders.setdefault(path.parent, []).append(path)
    return [_recording(folder, frames, times, fps) for folder, frames in folders.items()]


def _recording(folder: Path, paths: Sequence[Path], times: PathTimes, fps: float | None) -> Recording:
    """Frames that name one second share it evenly."""
    starts = [(start, path) for path in paths if (start := times.start(path))]
    if doubts := [f"{path}: {start.doubt}" for start, path in starts if start.doubt]:
        return Recording(folder, problem=doubts[0])
    named = sorted(((start.times_s[0], path) for start, path in starts), key=lambda pair: pair[0])
    start_s = named[0][0] if named else 0.0
    if len(named) < len(paths) or named[-1][0] == start_s:
        frames = [StillFrame(path, index / (fps or ASSUMED_FPS)) for index, path in enumerate(paths)]
    else:
        frames = []
        for time_s, pairs in groupby(named, key=lambda pair: pair[0]):
            sharing = [path for _, path in pairs]
            frames += [StillFrame(path, time_s - start_s + index / len(sharing)) for index, path in enumerate(sharing)]
    caution = (
        f"{folder}: the frames' names give no times, so {ASSUMED_FPS} a second was assumed. Set the camera's `fps`."
    )
    return Recording(
        folder, start_s, frames[-1].offset_s, frames=tuple(frames), caution=None if named or fps else caution
    )


def read_frames(recording: Recording, pipeline: Pipeline) -> Iterator[Picture]:
    """Those that the pipeline wants. One that cannot be read is counted and left out."""
    for frame in recording.frames:
        time_s = recording.start_s + frame.offset_s
        if pipeline.tracker.wants(time_s) and time_s < recording.until_s:
            try:
                pixels = cv2.imdecode(np.fromfile(frame.path, np.uint8), cv2.IMREAD_COLOR)
            except (OSError, cv2.error):
                pixels = None
            if pixels is None:
                pipeline.counts["damaged_frames"] += 1
            else:
                image = av.VideoFrame.from_ndarray(np.asarray(pixels, np.uint8), "bgr24")
                yield Picture(image, time_s, pipeline.camera.rotate, shape=pipeline.camera.shape)

"""Watch a camera briefly, as if it had no mask and no line, to learn where people walk. Nothing is sent."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from itertools import chain

import cv2
import numpy as np
from msgspec.structs import replace

from edge.video.live.camera import LiveCamera
from edge.video.picture import Picture
from edge.video.pipeline import Pipeline
from edge.video.recordings.listing import find_recordings
from edge.video.recordings.playback import play
from edge.video.settings import Camera
from edge.video.tracking.tracklet import Tracklet
from edge.video.tracking.trajectory import Waypoint
from models.catalog import Models
from protocol.errors import InputError
from protocol.messages import Event, Track


class Survey(Pipeline):
    def __init__(self, camera: Camera, models: Models) -> None:
        super().__init__(replace(camera, mask=(), line=None), models, thumbnails=False)
        self.tracklets: list[Tracklet] = []
        self.picture: Picture | None = None  # the latest with nobody in it, or else the first
        self.scale = 1.0  # from the tracked stream to the one that faces are described from
        self.problem: str | None = None  # the last that the source reported

    def watch(self, pictures: Iterable[Picture]) -> Iterator[Event]:
        for picture in pictures:
            yield from super().watch([picture])
            if self.picture is None or (self.tracker.resting and not self.tracker.occupied):
                self.picture = picture

    def track(self, tracklet: Tracklet) -> Track:
        self.tracklets.append(tracklet)
        self.scale = self.large.scale(tracklet) if self.large else 1.0
        return super().track(tracklet)


def survey_camera(camera: Camera, timezone: tzinfo, models: Models, seconds: float, enough: int) -> Survey:
    """Stops early once `enough` people have passed outside the mask. Raises InputError if there is no picture."""
    survey, stop, deadline_s = Survey(camera, models), threading.Event(), time.monotonic() + seconds
    if camera.live:
        batches = LiveCamera(survey).batches(stop, {})
    else:
        batches = chain.from_iterable(play(each, survey) for each in find_recordings(camera, timezone))
    for batch in batches:
        survey.problem = batch.problem or survey.problem
        unreachable = camera.live and survey.problem and not survey.counts["frames"]
        passed = sum(bool(unmasked(each.heads, each.size, camera)) for each in survey.tracklets)
        if unreachable or time.monotonic() > deadline_s or passed >= enough:
            stop.set()
            if not camera.live:
                break
    if survey.picture is None:
        fault = f"Camera {camera.name!r} gave no picture in {seconds:g} s. Check its `source`."
        raise InputError(survey.problem or fault)
    return survey


def unmasked(waypoints: Sequence[Waypoint], size: tuple[int, int], camera: Camera) -> list[Waypoint]:
    """Those at which the camera's mask would hide neither the head nor the middle of the body."""
    polygons = [(np.array(polygon) * size).astype(np.float32) for polygon in camera.mask]

    def is_masked(point: complex) -> bool:
        return any(cv2.pointPolygonTest(each, (point.real, point.imag), False) >= 0 for each in polygons)

    heads_clear = (each for each in waypoints if not is_masked(each.head))
    return [each for each in heads_clear if not (each.feet_seen and is_masked((each.head + each.feet) / 2))]

"""A [[camera]] table as a Source for the agent."""

import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import tzinfo
from typing import Literal

from edge.source import Batch, Source
from edge.video.live import LiveCamera
from edge.video.on_signal import OnSignalPipeline
from edge.video.pipeline import Pipeline
from edge.video.recordings import Recording, find_recordings, watch_recording
from edge.video.settings import Camera
from edge.video.swipes import Swipes
from models.catalog import Models
from protocol.errors import InputError
from protocol.health import SourceHealth
from protocol.messages import Track


def open_camera(
    camera: Camera, timezone: tzinfo, models: Models, *, thumbnails: bool, swipes: Swipes | None = None
) -> Source:
    """Does not wait for a live camera. `models` must serve this camera alone."""
    if not camera.live:
        return RecordedCamera(camera, find_recordings(camera, timezone), models, thumbnails=thumbnails)
    if camera.capture == "always":
        return LiveCamera(Pipeline(camera, models, thumbnails=thumbnails))
    if swipes is None:
        raise InputError(f"Camera {camera.name!r}: on-signal needs a live reader for zone {camera.zone!r} on this box.")
    return LiveCamera(OnSignalPipeline(camera, models, swipes, thumbnails=thumbnails))


class RecordedCamera:
    """A finished recording is bookmarked. An interrupted or grown one is watched again, and gives the same names."""

    endless = False

    def __init__(self, camera: Camera, recordings: list[Recording], models: Models, *, thumbnails: bool) -> None:
        self._camera, self._recordings, self._models, self._thumbnails = camera, recordings, models, thumbnails
        self._state: Literal["starting", "running", "ended"] = "starting"
        self._problem = ""
        self._counts: Counter[str] = Counter()

    def batches(self, stop: threading.Event, bookmarks: Mapping[str, str]) -> Iterator[Batch]:
        self._state = "running"
        for recording in self._recordings:
            key, value = (
                f"camera {self._camera.name} {recording.path.name!a} {recording.start_s}",
                f"{recording.duration_s}",
            )
            if bookmarks.get(key) == value:
                continue
            for batch in watch_recording(recording, self._camera, self._models, thumbnails=self._thumbnails):
                if stop.is_set():
                    return
                self._counts["tracks"] += sum(isinstance(event, Track) for event in batch.events)
                self._problem = batch.problem or self._problem
                yield batch
            self._counts["recordings"] += 1
            if not recording.problem:
                yield Batch(bookmark=(key, value))
        self._state = "ended"

    def health(self) -> SourceHealth:
        name, counts = self._camera.name, dict(self._counts)
        return SourceHealth(name=name, role="camera", state=self._state, problem=self._problem, counts=counts)

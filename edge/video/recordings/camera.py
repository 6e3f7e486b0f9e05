"""A camera's recordings as a Source."""

import math
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import tzinfo
from typing import Literal

from edge.source import Batch
from edge.video.recordings.listing import find_recordings
from edge.video.recordings.playback import watch_recording
from edge.video.recordings.recording import Recording
from edge.video.recordings.timeline import chained
from edge.video.settings import Camera
from models.catalog import Models
from protocol.health import SourceHealth
from protocol.messages import Track


class RecordedCamera:
    """A finished recording is bookmarked. An interrupted or grown one is watched again, and gives the same names."""

    endless = False

    def __init__(self, camera: Camera, timezone: tzinfo, models: Models, *, thumbnails: bool) -> None:
        self._camera = camera
        self._timezone = timezone
        self._models = models
        self._thumbnails = thumbnails
        self._state: Literal["starting", "running", "ended"] = "starting"
        self._problem = ""
        self._counts: Counter[str] = Counter()

    def batches(self, stop: threading.Event, bookmarks: Mapping[str, str]) -> Iterator[Batch]:
        found = find_recordings(self._camera, self._timezone)
        self._state = "running"
        for recording in chained([each for each in found if self._bookmark(each) not in bookmarks.items()]):
            for batch in watch_recording(recording, self._camera, self._models, thumbnails=self._thumbnails):
                if stop.is_set():
                    return
                self._counts["tracks"] += sum(isinstance(event, Track) for event in batch.events)
                self._problem = batch.problem or self._problem
                yield batch
            self._counts["recordings"] += len(recording.parts)
            yield from (Batch(bookmark=self._bookmark(part)) for part in recording.parts if not part.problem)
        self._state = "ended"

    def health(self) -> SourceHealth:
        return SourceHealth(
            name=self._camera.name,
            role="camera",
            zones=(self._camera.zone,),
            counts_bodies=self._models.body_detector is not None,
            continuous=False,
            state=self._state,
            problem=self._problem,
            counts=dict(self._counts),
        )

    def _bookmark(self, recording: Recording) -> tuple[str, str]:
        """A small recording may be watched in several stretches, each with an end of its own."""
        stretch = f" until {recording.until_s}" if recording.until_s < math.inf else ""
        return (
            f"camera {self._camera.name} {recording.path.name!a} {recording.start_s}{stretch}",
            f"{recording.duration_s}",
        )

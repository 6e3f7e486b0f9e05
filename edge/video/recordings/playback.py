"""Play recordings through a pipeline."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Literal

from edge.source import Batch
from edge.video.decoding import time_of
from edge.video.pipeline import Pipeline
from edge.video.recordings.files import open_video, timed_packets
from edge.video.recordings.frames import read_frames
from edge.video.recordings.listing import Recording
from edge.video.settings import Camera
from models.catalog import Models
from protocol.errors import InputError
from protocol.health import SourceHealth
from protocol.messages import Event, Track

# Seconds of video between reports of progress and coverage.
REPORT_INTERVAL_S = 5.0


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


def watch_recording(
    recording: Recording,
    camera: Camera,
    models: Models,
    *,
    thumbnails: bool,
    progress: Callable[[float], None] | None = None,
) -> Iterator[Batch]:
    """`progress` is told of seconds of video as they are done. A fault ends with one problem and loses no event."""
    pipeline = Pipeline(camera, models, thumbnails=thumbnails, joined=recording.joined)
    return play(recording, pipeline, progress)


def play(recording: Recording, pipeline: Pipeline, progress: Callable[[float], None] | None = None) -> Iterator[Batch]:
    problem, done_s = recording.problem, 0.0
    try:
        for time_s, events in () if problem else _steps(recording, pipeline):
            if (step_s := time_s - recording.start_s - done_s) >= REPORT_INTERVAL_S:
                events += pipeline.coverage()
                done_s += step_s
                if progress:
                    progress(step_s)
            if events:
                yield Batch(events)
    except InputError as error:
        problem = str(error)
    yield Batch(list(pipeline.finish()), problem=problem or _damage(recording, pipeline) or recording.caution)
    if progress:
        progress(max(0.0, recording.duration_s - done_s))


def _steps(recording: Recording, pipeline: Pipeline) -> Iterator[tuple[float, list[Event]]]:
    if recording.frames:
        for picture in read_frames(recording.frames, recording.start_s, pipeline):
            yield picture.time_s, list(pipeline.watch([picture]))
        return
    with open_video(recording.path) as container:
        pipeline.begin(container.streams.video[0].codec_context)
        for packet in timed_packets(recording.path, container, recording.start_s):
            yield time_of(packet), list(pipeline.feed(packet))


def _damage(recording: Recording, pipeline: Pipeline) -> str | None:
    if pipeline.tracker.seen_s < 0:
        return f"{recording.path}: truncated or damaged: not one frame could be decoded. Copy it again."
    if count := pipeline.counts["damaged_frames"]:
        return f"{recording.path}: damaged or truncated in {count} place(s), which were left out. Copy it again."
    return None

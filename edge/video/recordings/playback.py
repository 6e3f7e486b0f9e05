"""Play recordings through a pipeline."""

import heapq
import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Literal

from edge.source import Batch
from edge.video.pipeline import Pipeline
from edge.video.recordings.files import open_video, timed_packets
from edge.video.recordings.frames import read_frames
from edge.video.recordings.recording import Recording
from edge.video.settings import Camera
from edge.video.stream import Packet, VideoStream, time_of
from edge.video.sub_stream.selector import StreamSelector
from models.catalog import Models
from protocol.errors import InputError
from protocol.health import SourceHealth
from protocol.messages import Event, Track

# Seconds of video between reports of progress and coverage.
REPORT_INTERVAL_S = 5.0
# Seeking starts this much early, as some containers land after the time asked for.
SEEK_MARGIN_S = 5.0

log = logging.getLogger(__name__)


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
            key = f"camera {self._camera.name} {recording.path.name!a} {max(recording.start_s, recording.since_s)}"
            value = f"{recording.duration_s}"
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
        return SourceHealth(
            name=self._camera.name,
            role="camera",
            zones=(self._camera.zone,),
            counts_bodies=self._models.body_detector is not None,
            state=self._state,
            problem=self._problem,
            counts=dict(self._counts),
        )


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
    try:
        yield from play(recording, pipeline, progress)
    except Exception as error:  # one recording must not stop the others
        log.debug("Watching %s failed.", recording.path, exc_info=True)
        yield Batch(problem=f"{recording.path}: watching it failed ({error!r}), so the rest of it was left out.")


def play(recording: Recording, pipeline: Pipeline, progress: Callable[[float], None] | None = None) -> Iterator[Batch]:
    if recording.problem:
        yield Batch(problem=recording.problem)
        return
    pipeline.recording = recording.name, recording.start_s
    problems: list[str] = []
    done_s = 0.0
    for time_s, events in _steps(recording, pipeline, problems):
        if (step_s := time_s - recording.start_s - done_s) >= REPORT_INTERVAL_S:
            events += pipeline.coverage()
            done_s += step_s
            if progress:
                progress(step_s)
        if events:
            yield Batch(events)
    events = list(pipeline.finish())
    if pipeline.large and pipeline.large.problem:
        problems.append(f"{recording.path}: {pipeline.large.problem}.")
    yield Batch(events, problem=" ".join(problems) or _damage(recording, pipeline) or recording.caution)
    if progress:
        progress(max(0.0, recording.duration_s - done_s))


def _steps(recording: Recording, pipeline: Pipeline, problems: list[str]) -> Iterator[tuple[float, list[Event]]]:
    """The time reached and the events so far, again and again. Faults in the files are added to `problems`."""
    since_s = max(recording.start_s, recording.since_s)
    pipeline.tracker.blind_until_s = since_s - 0.001
    if recording.frames:
        for picture in read_frames(recording, pipeline):
            yield picture.time_s, list(pipeline.watch([picture]))
        return
    camera, selector = pipeline.camera, StreamSelector(pipeline)
    own = ((stream, packet, bool(recording.small)) for stream, packet in _read(recording, camera, since_s, problems))
    small = (
        (stream, packet, False)
        for each in recording.small
        for stream, packet in _read(replace(each, until_s=recording.end_s), camera, since_s, problems)
    )
    for stream, packet, large in heapq.merge(own, small, key=lambda item: time_of(item[1])):
        yield time_of(packet), list(selector.feed(stream, packet, large=large))
    yield since_s, list(selector.catch_up())


def _read(
    recording: Recording, camera: Camera, since_s: float, problems: list[str]
) -> Iterator[tuple[VideoStream, Packet]]:
    try:
        with open_video(recording.path) as container:
            stream = VideoStream(container.streams.video[0], camera)
            skip_s = since_s - recording.start_s - SEEK_MARGIN_S
            for packet in timed_packets(recording.path, container, recording.start_s, skip_s):
                if time_of(packet) >= recording.until_s:
                    return
                yield stream, packet
    except InputError as error:
        problems.append(str(error))


def _damage(recording: Recording, pipeline: Pipeline) -> str | None:
    if pipeline.tracker.seen_s < 0:
        return f"{recording.path}: truncated or damaged: not one frame could be decoded. Copy it again."
    if count := pipeline.counts["damaged_frames"]:
        return f"{recording.path}: damaged or truncated in {count} place(s), where people may be missed. Copy it again."
    return None

"""Play recordings through a pipeline."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from edge.source import Batch
from edge.video.pipeline import Pipeline
from edge.video.recordings.files import open_video, timed_packets
from edge.video.recordings.frames import read_frames
from edge.video.recordings.recording import Recording
from edge.video.recordings.timeline import ROUNDING_S
from edge.video.settings import Camera
from edge.video.stream import Packet, VideoStream, time_of
from edge.video.sub_stream.selector import StreamSelector
from models.catalog import Models
from protocol.errors import InputError
from protocol.messages import Event

# Seconds of video between reports of progress and coverage.
REPORT_INTERVAL_S = 5.0
# Seeking starts this much early, as some containers land after the time asked for.
SEEK_MARGIN_S = 5.0
TimeReport = Callable[[float], None]  # takes the time reached


def watch_recording(
    recording: Recording, camera: Camera, models: Models, *, thumbnails: bool, progress: TimeReport = lambda _: None
) -> Iterator[Batch]:
    """Watch it and its sequels. An exception loses the rest of one file, and gives a problem."""
    parts = recording.parts
    while parts:
        pipeline = Pipeline(camera, models, thumbnails=thumbnails, joined=parts[0].joined)
        try:
            yield from play(replace(parts[0], sequels=parts[1:]), pipeline, progress)
            return
        except Exception as error:  # noqa: BLE001
            failed, *rest = parts[max(0, len(pipeline.files) - 1) :]
            parts = tuple(rest)
            yield Batch(problem=f"{failed.path}: watching it failed ({error!r}), so the rest of it was left out.")


def play(recording: Recording, pipeline: Pipeline, progress: TimeReport = lambda _: None) -> Iterator[Batch]:
    """A fault in a file gives one problem, and loses no event from before it."""
    if recording.problem:
        yield Batch(problem=recording.problem)
        return
    selector, reported_s = StreamSelector(pipeline), recording.start_s
    for part in _abutting(recording.parts):
        pipeline.files.append((part.name, part.start_s))
        problems: list[str] = []
        for time_s, events in _steps(part, pipeline, selector, problems):
            if time_s - reported_s >= REPORT_INTERVAL_S:
                events += pipeline.coverage()
                progress(reported_s := time_s)
            if events:
                yield Batch(events)
        if problem := " ".join(problems) or part.caution:
            yield Batch(problem=problem)
    events = list(pipeline.finish())
    mismatch = selector.large.problem if selector.large else ""
    yield Batch(events, problem=f"{recording.path}: {mismatch}." if mismatch else None)


def _abutting(parts: tuple[Recording, ...]) -> Iterator[Recording]:
    """Names give whole seconds, so one that starts about where the last ended is taken to start just there."""
    end_s = 0.0
    for part in parts:
        if abs(end_s - part.start_s) <= ROUNDING_S:
            small = tuple(replace(each, start_s=end_s) if each.start_s == part.start_s else each for each in part.small)
            part = replace(part, start_s=end_s, small=small)
        end_s = part.end_s
        yield part


def _steps(
    part: Recording, pipeline: Pipeline, selector: StreamSelector, problems: list[str]
) -> Iterator[tuple[float, list[Event]]]:
    """The time reached and the events since, again and again. Faults in the files are added to `problems`."""
    tracker, damaged = pipeline.tracker, pipeline.counts["damaged_frames"]
    tracker.blind_until_s = part.watched_from_s - 0.001
    if part.frames:
        for picture in read_frames(part, pipeline):
            yield picture.time_s, list(pipeline.watch([picture]))
    else:
        own = _read([part], part, pipeline, problems, large=bool(part.small))
        small = _read(part.small, part, pipeline, problems, large=False)
        for time_s, stream, packet, large in heapq.merge(own, small, key=lambda item: item[0]):
            yield time_s, list(selector.feed(stream, packet, large=large))
        yield part.start_s, list(selector.catch_up())
    if problems:
        return
    if tracker.seen_s < part.start_s - ROUNDING_S:
        problems.append(f"{part.path}: truncated or damaged: not one frame could be decoded. Copy it again.")
    elif count := pipeline.counts["damaged_frames"] - damaged:
        problems.append(
            f"{part.path}: damaged or truncated in {count} place(s), where people may be missed. Copy it again."
        )


def _read(
    files: Sequence[Recording], part: Recording, pipeline: Pipeline, problems: list[str], *, large: bool
) -> Iterator[tuple[float, VideoStream, Packet, bool]]:
    """The packets that these files have of the part's time."""
    for file in files:
        since_s = max(file.watched_from_s, part.watched_from_s)
        until_s = part.until_s if file is part else part.end_s
        if file.since_s > file.start_s:
            pipeline.tracker.blind_until_s = max(pipeline.tracker.blind_until_s, pipeline.tracker.seen_s)
        try:
            with open_video(file.path) as container:
                stream = VideoStream(container.streams.video[0], pipeline.camera)
                for packet in timed_packets(file.path, container, file.start_s, since_s - file.start_s - SEEK_MARGIN_S):
                    if time_of(packet) >= until_s:
                        break
                    yield time_of(packet), stream, packet, large
        except InputError as error:
            problems.append(str(error))

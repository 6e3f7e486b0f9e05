"""List a camera's recordings, and watch one."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from itertools import accumulate, pairwise
from pathlib import Path

from edge.source import Batch
from edge.video.decoding import time_of
from edge.video.files import duration_s, open_video, timed_packets
from edge.video.frames import ASSUMED_FPS, FRAME_SUFFIXES, Frame, read_frames, timed_frames
from edge.video.pipeline import Pipeline
from edge.video.settings import Camera
from edge.video.starts import created_s, named_time_s, natural_order, unix_s
from edge.video.watcher import MAX_GAP_S
from models.catalog import Models
from protocol.errors import InputError
from protocol.messages import Event

VIDEO_SUFFIX = re.compile(
    r"\.(mp4|m4v|mov|3gp|mkv|webm|avi|m?ts|m2ts|mpe?g|ps|flv|wmv|asf|ogv|gif|dav|mxf|h?26[45]|hevc|mjpe?g)",
    re.IGNORECASE,
)
NO_START = (
    "when it starts is unknown. Put the date and time in its name, as in 2026-11-02_08-00-00, "
    "or give the camera start = 2026-11-02T08:00:00 in site.toml."
)
# Seconds of video between reports of progress and coverage.
REPORT_INTERVAL_S = 5.0


@dataclass(frozen=True)
class Recording:
    path: Path
    start_s: float = 0.0
    duration_s: float = 0.0
    frames: tuple[Frame, ...] = ()  # if `path` is a folder of frames
    joined: bool = False  # starts where another ends
    problem: str | None = None  # why it cannot be watched
    caution: str | None = None


def find_recordings(camera: Camera, timezone: tzinfo) -> list[Recording]:
    """In order of time. A bad one among good ones is listed with its problem."""
    if camera.live:
        raise InputError(f"Camera {camera.name!r} is live. Watch it with `doorsight edge`, or name its recordings.")
    if camera.capture == "on-signal":
        raise InputError(f'Camera {camera.name!r}: on-signal needs a live camera. For recordings, capture = "always".')
    found = _list(Path(camera.source), camera, timezone)
    good = _from_start([each for each in found if not each.problem], camera, timezone)
    found = [each for each in found if each.problem] + [_dated(each) for each in good]
    if all(each.problem for each in found):
        others = f" None of the folder's {len(found)} recordings can be used." if len(found) > 1 else ""
        raise InputError(f"{found[0].problem}{others}")
    found.sort(key=lambda each: each.start_s)
    return found[:1] + [
        replace(later, joined=abs(earlier.start_s + earlier.duration_s - later.start_s) < MAX_GAP_S)
        for earlier, later in pairwise(found)
    ]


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
    if pipeline.watcher.seen_s < 0:
        return f"{recording.path}: truncated or damaged: not one frame could be decoded. Copy it again."
    if count := pipeline.counts["damaged_frames"]:
        return f"{recording.path}: damaged or truncated in {count} place(s), which were left out. Copy it again."
    return None


def _list(source: Path, camera: Camera, timezone: tzinfo) -> list[Recording]:
    if not source.is_dir():
        return [_video(source, timezone)]
    visible = (path for path in source.rglob("[!.]*") if "/." not in f"/{path.relative_to(source)}")
    paths = sorted((path for path in visible if not path.is_dir()), key=natural_order)
    if videos := [path for path in paths if VIDEO_SUFFIX.fullmatch(path.suffix)]:
        return [_video(path, timezone) for path in videos]
    folders: dict[Path, list[Path]] = {}
    for path in paths:
        if path.suffix.lower() in FRAME_SUFFIXES:
            folders.setdefault(path.parent, []).append(path)
    if not folders:
        raise InputError(f"{source}: the folder holds no videos or frames. Check the camera's `source`.")
    return [_frames(folder, frames, camera, timezone) for folder, frames in folders.items()]


def _video(path: Path, timezone: tzinfo) -> Recording:
    try:
        with open_video(path) as container:
            start_s = named_time_s(path.stem, timezone) or created_s(container.metadata)
            return Recording(path, start_s or 0.0, duration_s(container))
    except InputError as error:
        return Recording(path, problem=str(error))


def _frames(folder: Path, paths: Sequence[Path], camera: Camera, timezone: tzinfo) -> Recording:
    start_s, frames = timed_frames(paths, camera.fps, timezone)
    caution = (
        f"{folder}: the frames' names give no times, so {ASSUMED_FPS} a second was assumed. Set the camera's `fps`."
    )
    return Recording(
        folder,
        start_s or named_time_s(folder.name, timezone) or 0.0,
        frames[-1].offset_s,
        frames,
        caution=None if start_s or camera.fps else caution,
    )


def _from_start(recordings: list[Recording], camera: Camera, timezone: tzinfo) -> list[Recording]:
    """The camera's `start` is the first recording's. Dated ones keep their spacing; others follow end to end."""
    if camera.start is None or not recordings:
        return recordings
    start_s = unix_s(camera.start, timezone)
    if len({each.start_s for each in recordings} - {0.0}) == len(recordings):
        first_s = min(each.start_s for each in recordings)
        return [replace(each, start_s=each.start_s - first_s + start_s) for each in recordings]
    starts_s = accumulate((each.duration_s for each in recordings), initial=start_s)
    return [replace(each, start_s=time_s) for each, time_s in zip(recordings, starts_s, strict=False)]


def _dated(recording: Recording) -> Recording:
    return recording if recording.start_s > 0 else replace(recording, problem=f"{recording.path}: {NO_START}")

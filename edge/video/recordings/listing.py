"""List a camera's recordings, each with the time at which it starts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from itertools import accumulate, pairwise
from pathlib import Path

from edge.video.recordings.files import duration_s, open_video
from edge.video.recordings.frames import ASSUMED_FPS, FRAME_SUFFIXES, StillFrame, timed_frames
from edge.video.recordings.names import created_s, named_time_s, natural_order, unix_s
from edge.video.settings import Camera
from edge.video.tracking.camera_tracker import MAX_GAP_S
from protocol.errors import InputError

VIDEO_SUFFIX = re.compile(
    r"\.(mp4|m4v|mov|3gp|mkv|webm|avi|m?ts|m2ts|mpe?g|ps|flv|wmv|asf|ogv|gif|dav|mxf|h?26[45]|hevc|mjpe?g)",
    re.IGNORECASE,
)
NO_START = (
    "when it starts is unknown. Put the date and time in its name, as in 2026-11-02_08-00-00, "
    "or give the camera start = 2026-11-02T08:00:00 in site.toml."
)


@dataclass(frozen=True)
class Recording:
    path: Path
    start_s: float = 0.0
    duration_s: float = 0.0
    frames: tuple[StillFrame, ...] = ()  # if `path` is a folder of frames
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

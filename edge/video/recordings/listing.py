"""List a camera's recordings, each with the time at which it starts."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import tzinfo
from functools import partial
from pathlib import Path

from edge.video.recordings.files import probe
from edge.video.recordings.frames import FRAME_SUFFIXES, frame_recordings
from edge.video.recordings.names import PathTimes, natural_order
from edge.video.recordings.recording import Recording
from edge.video.recordings.starts import dated
from edge.video.recordings.timeline import linked, paired, without_overlaps
from edge.video.settings import Camera
from protocol.errors import InputError
from protocol.video import MAX_FILE_BYTES

VIDEO_SUFFIX = re.compile(
    r"\.(mp4|m4v|mov|3gp|mkv|webm|avi|m?ts|m2ts|mpe?g|ps|flv|wmv|asf|ogv|gif|dav|mxf|h?26[45]|hevc|mjpe?g)",
    re.IGNORECASE,
)
Prober = Callable[[Sequence[Path]], Iterable[Recording]]


def find_recordings(camera: Camera, timezone: tzinfo, probe_all: Prober | None = None) -> list[Recording]:
    """In order of time, after the bad ones among them, which have their problem."""
    if camera.live:
        raise InputError(f"Camera {camera.name!r} is live. Watch it with `doorsight edge`, or name its recordings.")
    if camera.capture == "on-signal":
        raise InputError(f'Camera {camera.name!r}: on-signal needs a live camera. For recordings, capture = "always".')
    listed = partial(_list, camera=camera, timezone=timezone, probe_all=probe_all or partial(map, probe))
    found = listed(camera.source, camera.sub_source)
    good = [each for each in found if not each.problem]
    if camera.sub_source:
        small = listed(camera.sub_source, camera.source)
        good = paired(good, [each for each in small if not each.problem])
        found += small
    bad = [each for each in found if each.problem]
    if not good:
        others = f" None of the folder's {len(found)} recordings can be used." if len(found) > 1 else ""
        raise InputError(f"{bad[0].problem}{others}")
    return bad + linked(good)


def _list(source: str, other: str | None, camera: Camera, timezone: tzinfo, probe_all: Prober) -> list[Recording]:
    """The recordings of one setting, less those that the `other` picks out from among them."""
    root, paths = _files(source)
    if other and (others := set(_files(other)[1])) < set(paths):
        paths = [path for path in paths if path not in others]
    videos = [path for path in paths if path == root or VIDEO_SUFFIX.fullmatch(path.suffix)]
    frames = [] if videos else [path for path in paths if path.suffix.lower() in FRAME_SUFFIXES]
    if not videos and not frames:
        problem = f"{source}: no videos or frames are there. Check the camera's `source` and who may read it."
        return [Recording(root, problem=problem)]
    times = PathTimes(videos or frames, camera.timezone, timezone, camera.day_order)
    found = list(probe_all(videos)) if videos else frame_recordings(frames, times, camera.fps)
    readable = [replace(each, name=_name(each.path, root)) for each in found if not each.problem]
    found = [each for each in found if each.problem] + dated(readable, times, camera, timezone)
    return [each for each in found if each.problem] + without_overlaps([each for each in found if not each.problem])


def _files(source: str) -> tuple[Path, list[Path]]:
    """The file or folder that a source names, or that its pattern starts from, and the files in natural order."""
    root = Path(source)
    try:
        if root.is_dir():
            return root, _sorted(_within(root))
        if root.exists() or not re.search(r"[*?[]", source):
            return root, [root]
        root = next(folder for folder in root.parents if folder.is_dir())
        matches = (path for path in root.glob(str(Path(source).relative_to(root))) if _visible(path, root))
        return root, _sorted(file for path in matches for file in (_within(path) if path.is_dir() else [path]))
    except (OSError, ValueError) as error:
        raise InputError(f"{source}: {getattr(error, 'strerror', error)}. Check the camera's `source`.") from error


def _within(folder: Path) -> Iterator[Path]:
    return (path for path in folder.rglob("*") if _visible(path, folder) and not path.is_dir())


def _visible(path: Path, folder: Path) -> bool:
    """Synology keeps previews in @eaDir."""
    return not any(part.startswith((".", "@eaDir")) for part in path.relative_to(folder).parts)


def _sorted(paths: Iterable[Path]) -> list[Path]:
    return sorted(set(paths), key=natural_order)


def _name(path: Path, root: Path) -> str:
    return str(path.relative_to(root.parent)).encode(errors="replace")[-MAX_FILE_BYTES:].decode(errors="ignore")

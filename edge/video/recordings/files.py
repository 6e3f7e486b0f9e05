"""Open a video file and read its packets, with a plain word for each way in which that fails."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

import av
from av.container import InputContainer

from edge.video.recordings.names import FIRST_PLAUSIBLE_YEAR
from edge.video.recordings.recording import Recording
from edge.video.stream import Packet, stamp
from protocol.errors import InputError

# FFmpeg also opens playlists, which name other files and URLs, and shows text files as video.
CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,gif,ogg,dhav,mxf,nut,ivf,yuv4mpegpipe,h264,hevc,mjpeg,m4v,apng"
# A file whose packets end this much before its declared length was cut short.
MISSING_S = 1.0
# Time stamps that go back by more than this have started afresh. Reordered frames go back by less.
RESET_S = 1.0
GIF_TRAILER = b";"
NO_INDEX = "the video is truncated: its index is missing. Copy it again once the recorder has closed it."
NOT_VIDEO = "not a video file, or its start is damaged. Give a video such as MP4, MKV, AVI or GIF."


@contextmanager
def open_video(path: Path, *, for_times: bool = False) -> Iterator[InputContainer]:
    """FFmpeg decodes a file's first frames as it opens it. `for_times` spares an MP4 that, since its index has them."""
    is_mp4 = _head(path).endswith(b"ftyp")
    options = {"format_whitelist": CONTAINERS} | ({"codec_whitelist": "none"} if is_mp4 and for_times else {})
    try:
        container = av.open(f"file:{path}", options=options, metadata_errors="replace")
    except av.FFmpegError as error:
        raise InputError(f"{path}: {NO_INDEX if is_mp4 else NOT_VIDEO}") from error
    with container:
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise InputError(f"{path}: the file holds no video that can be decoded. Export it as H.264 in MP4.")
        if container.format.flags & cast(int, av.format.Flags.no_timestamps.value):
            raise InputError(f"{path}: a bare stream has no time stamps. Export it as MP4 or MKV.")
        yield container


def probe(path: Path) -> Recording:
    """What a file declares about itself. Its start is left to be decided."""
    try:
        with open_video(path, for_times=True) as container:
            return Recording(path, duration_s=duration_s(container), created_s=_created_s(container))
    except InputError as error:
        return Recording(path, problem=str(error))


def duration_s(container: InputContainer) -> float:
    """As declared; 0 if it is not. Matroska declares only when its last stream ends, counted from zero."""
    stream = container.streams.video[0]
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    declared, start = container.duration or 0, max(0, container.start_time or 0)
    return (declared - start if declared > start and "matroska" in container.format.name else declared) / av.time_base


def timed_packets(path: Path, container: InputContainer, start_s: float, skip_s: float = 0) -> Iterator[Packet]:
    """The video's packets stamped with Unix time, from a key frame before `skip_s` into it.

    After the last, raises InputError if the file was cut short or its time stamps started afresh.
    """
    stream = container.streams.video[0]
    clock, sound_s = FileClock(stream), 0.0
    try:
        if skip_s > 0 and stream.time_base and stream.start_time is not None:
            container.seek(stream.start_time + int(skip_s / stream.time_base), stream=stream)
        for packet in container.demux([stream, *container.streams.audio]):
            if packet.size and packet.stream_index == stream.index:
                stamp(packet, start_s + clock.offset_s(packet))
                yield packet
            elif packet.pts is not None:
                sound_s = float(packet.pts * packet.time_base) - (container.start_time or 0) / av.time_base
    except av.FFmpegError as error:
        raise InputError(
            f"{path}: damaged after {clock.end_s:.1f} s; the part before was used. Copy it again."
        ) from error
    _check_whole(path, container, clock, sound_s)


class FileClock:
    """Turns one stream's time stamps into seconds from its start. Where they start afresh, the video just goes on."""

    def __init__(self, stream: av.VideoStream) -> None:
        self.end_s = 0.0
        self.reset_s: float | None = None  # where they first did
        self._tick_s = float(stream.time_base or 0)
        self._origin_s = None if stream.start_time is None else stream.start_time * self._tick_s
        self._decoded_s = -math.inf

    def offset_s(self, packet: Packet) -> float:
        ticks = packet.dts if packet.pts is None else packet.pts
        if ticks is None:
            offset_s = self.end_s
        else:
            shown_s = ticks * self._tick_s
            decoded_s = shown_s if packet.dts is None else packet.dts * self._tick_s
            if decoded_s < self._decoded_s - RESET_S and packet.is_keyframe:
                self.reset_s = self.reset_s or self.end_s
                self._origin_s = None
            if self._origin_s is None:
                self._origin_s = shown_s - self.end_s
            self._decoded_s = decoded_s if packet.is_keyframe else max(self._decoded_s, decoded_s)
            offset_s = shown_s - self._origin_s
        self.end_s = max(self.end_s, offset_s + (packet.duration or 0) * self._tick_s)
        return offset_s


def _check_whole(path: Path, container: InputContainer, clock: FileClock, sound_s: float) -> None:
    if clock.reset_s is not None:
        raise InputError(
            f"{path}: its time stamps start afresh at {clock.reset_s:.1f} s. What follows was taken to come at once; "
            "if the recorder paused there, split the file and name each part for its start."
        )
    if container.format.name == "gif" and not _ends_with(path, GIF_TRAILER):
        raise InputError(f"{path}: truncated at {clock.end_s:.1f} s; that part was used. Copy it again.")
    if max(clock.end_s, sound_s) < (declared_s := duration_s(container)) - MISSING_S:
        raise InputError(
            f"{path}: truncated at {clock.end_s:.1f} s of {declared_s:.1f} s; that part was used. Copy it again."
        )


def _created_s(container: InputContainer) -> float | None:
    try:
        moment = datetime.fromisoformat(container.metadata.get("creation_time", ""))
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment.year >= FIRST_PLAUSIBLE_YEAR else None


def _ends_with(path: Path, ending: bytes) -> bool:
    with path.open("rb") as file:
        file.seek(-len(ending), os.SEEK_END)
        return file.read() == ending


def _head(path: Path) -> bytes:
    """The first eight bytes, which in an MP4 end with "ftyp"."""
    try:
        with path.open("rb") as file:
            head = file.read(8)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the camera's `source` and who may read it.") from error
    if not head:
        raise InputError(f"{path}: the file is empty. Copy the recording again.")
    return head

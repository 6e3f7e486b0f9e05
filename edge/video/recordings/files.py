"""Open a video file and read its packets, with a plain word for each way in which that fails."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import av
from av.container import InputContainer

from edge.video.decoding import Packet, stamp
from protocol.errors import InputError

# FFmpeg also opens playlists, which name other files and URLs, and shows text files as video.
CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,gif,ogg,dhav,mxf,nut,ivf,yuv4mpegpipe,h264,hevc,mjpeg,m4v,apng"
# A file whose packets end this much before its declared length was cut short.
MISSING_S = 1.0
GIF_TRAILER = b";"
NO_INDEX = "the video is truncated: its index is missing. Copy it again once the recorder has closed it."
NOT_VIDEO = "not a video file, or its start is damaged. Give a video such as MP4, MKV, AVI or GIF."


@contextmanager
def open_video(path: Path) -> Iterator[InputContainer]:
    head = _head(path)
    try:
        container = av.open(f"file:{path}", options={"format_whitelist": CONTAINERS}, metadata_errors="replace")
    except av.FFmpegError as error:
        raise InputError(f"{path}: {NO_INDEX if head.endswith(b'ftyp') else NOT_VIDEO}") from error
    with container:
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise InputError(f"{path}: the file holds no video that can be decoded. Export it as H.264 in MP4.")
        if container.format.flags & cast(int, av.format.Flags.no_timestamps.value):
            raise InputError(f"{path}: a bare stream has no time stamps. Export it as MP4 or MKV.")
        yield container


def duration_s(container: InputContainer) -> float:
    """As declared; 0 if it is not."""
    stream = container.streams.video[0]
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / av.time_base


def timed_packets(path: Path, container: InputContainer, start_s: float) -> Iterator[Packet]:
    """The video's packets stamped with Unix time. After the last, raises InputError if the file was cut short."""
    stream = container.streams.video[0]
    tick_s, origin, end_s = float(stream.time_base or 0), stream.start_time, 0.0
    try:
        for packet in container.demux(stream):
            if packet.size:
                ticks = packet.dts if packet.pts is None else packet.pts
                origin = ticks if origin is None else origin
                offset_s = end_s if ticks is None or origin is None else (ticks - origin) * tick_s
                end_s = max(end_s, offset_s + (packet.duration or 0) * tick_s)
                stamp(packet, start_s + offset_s)
                yield packet
    except av.FFmpegError as error:
        raise InputError(f"{path}: damaged after {end_s:.1f} s; the part before was used. Copy it again.") from error
    if container.format.name == "gif" and not _ends_with(path, GIF_TRAILER):
        raise InputError(f"{path}: truncated at {end_s:.1f} s; that part was used. Copy it again.")
    if end_s < duration_s(container) - MISSING_S:
        raise InputError(
            f"{path}: truncated at {end_s:.1f} s of {duration_s(container):.1f} s; that part was used. Copy it again."
        )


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

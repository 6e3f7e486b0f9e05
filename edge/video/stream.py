"""A file's or a connection's video: its codec, its packets' times, and how its frames become upright pictures."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeAlias, cast

import av
from av.codec.context import Flags

from edge.video.picture import Picture
from edge.video.settings import Camera

Packet: TypeAlias = "av.Packet[Any]"
TICKS_PER_S = 1_000_000
# From this many lines on, deblocking is left out: it is a fifth of decoding, and descriptors hardly gain from it.
UNFILTERED_LINES = 720
# Recorders' "N" or "Lite" sizes, such as 1080N, which keep every second column and seldom say so.
HALF_WIDTH_SIZES = {(640, 720), (944, 1080), (960, 1080), (960, 1088), (1280, 1440), (1296, 1944), (1920, 2160)}


def stamp(packet: Packet, time_s: float) -> None:
    """Replace the packet's time stamp by Unix time, which its frame then inherits."""
    packet.pts, packet.dts = round(time_s * TICKS_PER_S), None


def time_of(stamped: "Packet | av.VideoFrame") -> float:
    return (stamped.pts or 0) / TICKS_PER_S


class VideoStream:
    """Made once for each file or connection, before its first packet is decoded. It outlives the container."""

    def __init__(self, stream: av.VideoStream, camera: Camera) -> None:
        self._lines = min(stream.codec_context.width, stream.codec_context.height)
        self.codec = _configured(stream.codec_context, self._lines)
        self.same_view: VideoStream | None = None  # a larger stream, whose shape this one must have
        # These containers time packets in the order of decoding, which B-frames make another than that of showing.
        self.misordered = self.codec.has_b_frames and stream.container.format.name in ("avi", "mpeg")
        self._camera = camera
        self._shape = camera.shape
        self._declared_clockwise = 0
        declared = stream.sample_aspect_ratio
        self._container_aspect = declared if declared != self.codec.sample_aspect_ratio else None

    def picture(self, frame: av.VideoFrame) -> Picture:
        if frame.rotation or frame.key_frame:  # a stream may declare it on key frames only
            self._declared_clockwise = -frame.rotation
        clockwise = self._declared_clockwise + self._camera.rotate
        return Picture(frame, time_of(frame), clockwise, self._pixel_aspect(frame.width, frame.height), self._shape)

    def decode_apart(self, packets: Sequence[Packet]) -> Picture | None:
        """The last packet's picture, if undamaged. The first is a key frame. `codec` is left where it is."""
        codec = self._second_codec
        frames = (frame for packet in (*packets, None) for frame in codec.decode(packet))
        try:
            frame = next((each for each in frames if each.pts == packets[-1].pts or each.is_corrupt), None)
        except av.FFmpegError:
            frame = None
        if codec.is_open:
            codec.flush_buffers()
        return self.picture(frame) if frame and not frame.is_corrupt else None

    @cached_property
    def _second_codec(self) -> av.VideoCodecContext:
        codec = cast(av.VideoCodecContext, av.CodecContext.create(self.codec.codec, "r"))
        codec.extradata = self.codec.extradata
        codec.codec_tag = self.codec.codec_tag
        return _configured(codec, self._lines)

    def _pixel_aspect(self, width: int, height: int) -> float:
        if (large := self.same_view) and large.codec.height:
            size = large.codec.width, large.codec.height
            return large._pixel_aspect(*size) * size[0] / size[1] * height / width
        declared = self._container_aspect or self.codec.sample_aspect_ratio
        if declared and 1 / 4 <= declared <= 4:
            return float(declared)
        return 2.0 if (width, height) in HALF_WIDTH_SIZES else 1.0


def _configured(codec: av.VideoCodecContext, lines: int) -> av.VideoCodecContext:
    codec.thread_count = 1
    if lines >= UNFILTERED_LINES:
        codec.options = {"skip_loop_filter": "all"}
    if codec.name == "hevc":  # which otherwise drops the frames after a lost one, and says nothing
        codec.flags |= Flags.output_corrupt
    return codec

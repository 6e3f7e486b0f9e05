"""Decode only what needs looking at.

While nothing moves, packets are held and only key frames are decoded. If a key frame shows the same scene, the
packets before it are dropped; if not, they are decoded after all, so a passage is seen from its first frame.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Protocol, TypeAlias, cast

import av

from edge.video.picture import Picture

Packet: TypeAlias = "av.Packet[Any]"
TICKS_PER_S = 1_000_000
# The longest stretch that may go unseen. Raising it saves decoding where key frames are rarer, and risks a passage.
MAX_UNSEEN_S = 1.05
# A packet this many times larger than any of the last still stretch is decoded even between like key frames.
# Raising it saves decoding noise, and risks a passage shorter than MAX_UNSEEN_S.
BURST_RATIO = 2.0


class PictureConsumer(Protocol):
    @property
    def resting(self) -> bool:
        """Nothing moved lately and no face is in view."""

    def wants(self, time_s: float) -> bool: ...

    def recognises(self, picture: Picture) -> bool:
        """The picture shows the scene as it was last seen."""


def stamp(packet: Packet, time_s: float) -> None:
    """Replace the packet's time stamp by Unix time, which its frame then inherits."""
    packet.pts, packet.dts = round(time_s * TICKS_PER_S), None


def time_of(stamped: "Packet | av.VideoFrame") -> float:
    return (stamped.pts or 0) / TICKS_PER_S


class Decoder:
    """Gives pictures in order of time. After damage it gives none until the next key frame."""

    def __init__(
        self, codec: av.VideoCodecContext, clockwise: int, consumer: PictureConsumer, counts: Counter[str]
    ) -> None:
        self._codec, self._consumer, self._counts = codec, consumer, counts
        self._key_codec = cast(av.VideoCodecContext, av.CodecContext.create(codec.codec, "r"))
        self._key_codec.extradata, self._key_codec.codec_tag = codec.extradata, codec.codec_tag
        self._key_codec.thread_count = codec.thread_count = 1
        self._clockwise, self._declared = clockwise, 0
        self._held: list[Packet] = []
        self._seen_s = 0.0
        self._still_bytes = 0.0
        self._needs_key = True

    def feed(self, packet: Packet) -> Iterator[Picture]:
        self._counts["frames"] += 1
        self._counts["key_frames"] += packet.is_keyframe
        if self._codec.codec.intra_only:
            if self._consumer.wants(time_of(packet)):
                yield from self._decode(packet)
        elif not self._consumer.resting or abs(time_of(packet) - self._seen_s) > MAX_UNSEEN_S:
            self._held.append(packet)
            yield from self._catch_up()
        elif packet.is_keyframe and (picture := self._unchanged(packet)):
            self.drop()
            self._held, self._seen_s = [packet], picture.time_s
            yield picture
        else:
            self._held.append(packet)
            if packet.is_keyframe:
                yield from self._catch_up()

    def drain(self) -> Iterator[Picture]:
        """At the end of the input."""
        yield from self._catch_up()
        yield from self._decode(None)
        self.drop()

    def drop(self) -> None:
        """Forget what is held, because packets are about to be left out."""
        self._held, self._needs_key = [], True
        if self._codec.is_open:
            self._codec.flush_buffers()

    def _unchanged(self, key: Packet) -> Picture | None:
        """The key frame's picture, if nothing suggests that anyone passed since the last one seen."""
        largest = max((packet.size for packet in self._held if not packet.is_keyframe), default=0)
        limit = BURST_RATIO * self._still_bytes
        self._still_bytes = min(largest, limit or largest) or self._still_bytes
        if largest > limit:
            return None
        try:
            frames = self._key_codec.decode(key) + self._key_codec.decode(None)
        except av.FFmpegError:
            frames = []
        if self._key_codec.is_open:
            self._key_codec.flush_buffers()
        pictures = [self._upright(frame) for frame in frames if not frame.is_corrupt]
        return pictures[0] if pictures and self._consumer.recognises(pictures[0]) else None

    def _catch_up(self) -> Iterator[Picture]:
        packets, self._held = self._held, []
        for packet in packets:
            self._seen_s = time_of(packet)
            yield from self._decode(packet)

    def _decode(self, packet: "Packet | None") -> Iterator[Picture]:
        if self._needs_key and not (packet and (packet.is_keyframe or self._codec.codec.intra_only)):
            return
        self._needs_key = False
        try:
            frames = self._codec.decode(packet)
            damaged = any(frame.is_corrupt for frame in frames)
        except av.FFmpegError:
            damaged = True
        if damaged:
            self._counts["damaged_frames"] += 1
            self.drop()
            return
        for frame in frames:
            if frame.rotation or frame.key_frame:  # a stream may declare it on key frames only
                self._declared = -frame.rotation
            yield self._upright(frame)

    def _upright(self, frame: av.VideoFrame) -> Picture:
        return Picture(frame, time_of(frame), self._declared + self._clockwise)

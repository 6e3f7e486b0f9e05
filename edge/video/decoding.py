"""Decode only what needs looking at.

While nothing moves, packets are held and only key frames are decoded. If a key frame shows the same scene, the
packets before it are dropped; if not, they are decoded after all, so a passage is seen from its first frame.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Protocol

import av

from edge.video.frame_numbers import FrameNumbers
from edge.video.picture import Picture
from edge.video.stream import Packet, VideoStream, time_of

# The longest stretch that may go unseen. Raising it saves decoding where key frames are rarer, and risks a passage.
MAX_UNSEEN_S = 1.05
# A packet this many times larger than any of the last still stretch is decoded even between like key frames.
# Raising it saves decoding noise, and risks a passage shorter than MAX_UNSEEN_S.
BURST_RATIO = 2.0
# The most frames that a decoder is taken to hold back for reordering.
REORDER_DEPTH = 4


class PictureConsumer(Protocol):
    @property
    def resting(self) -> bool:
        """Nothing moved lately and no face is in view."""

    def wants(self, time_s: float) -> bool: ...

    def recognises(self, picture: Picture) -> bool:
        """The picture shows the scene as it was last seen."""


class Decoder:
    """Gives pictures in order of time. After damage it gives none until the next key frame."""

    def __init__(self, stream: VideoStream, consumer: PictureConsumer, counts: Counter[str]) -> None:
        self._stream = stream
        self._codec = stream.codec
        self._consumer = consumer
        self._counts = counts
        self._numbers = FrameNumbers(self._codec.extradata or b"") if self._codec.name == "h264" else None
        self._held: list[Packet] = []
        self._unshown: list[int] = []  # the time stamps of the frames that the codec holds back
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
        self._held = []
        self._unshown = []
        self._needs_key = True
        if self._codec.is_open:
            self._codec.flush_buffers()

    def _unchanged(self, key: Packet) -> Picture | None:
        """The key frame's picture, if nothing suggests that anyone passed since the last one seen."""
        largest = max((packet.size for packet in self._held if not packet.is_keyframe), default=0)
        limit = BURST_RATIO * self._still_bytes
        self._still_bytes = min(largest, limit or largest) or self._still_bytes
        if largest > limit:
            return None
        picture = self._stream.decode_apart([key])
        return picture if picture and self._consumer.recognises(picture) else None

    def _catch_up(self) -> Iterator[Picture]:
        packets, self._held = self._held, []
        for packet in packets:
            self._seen_s = time_of(packet)
            yield from self._decode(packet)

    def _decode(self, packet: "Packet | None") -> Iterator[Picture]:
        if self._needs_key and not (packet and (packet.is_keyframe or self._codec.codec.intra_only)):
            return
        self._needs_key = False
        if packet and self._numbers and self._numbers.follows_loss(packet):
            self._counts["damaged_frames"] += 1  # H.264 bears that well enough to go on
        try:
            frames = self._codec.decode(packet)
            damaged = any(frame.is_corrupt for frame in frames)
        except av.FFmpegError:
            damaged = True
        if damaged:
            self._counts["damaged_frames"] += 1
            self.drop()
            return
        if self._stream.misordered:
            self._retime(packet, frames)
        yield from map(self._stream.picture, frames)

    def _retime(self, packet: "Packet | None", frames: list[av.VideoFrame]) -> None:
        """Frames come out in the order of showing, so each takes the earliest time stamp that is still unused."""
        stamps = sorted([*self._unshown, packet.pts or 0] if packet else self._unshown)
        for frame, pts in zip(frames, stamps, strict=False):
            frame.pts = pts
        self._unshown = stamps[len(frames) :][-REORDER_DEPTH:]
